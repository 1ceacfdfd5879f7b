"""`make bench`: interleaved benchmarks of the broker and alternative tools on the same Chromium."""
