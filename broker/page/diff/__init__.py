"""Compare a page with the approved design or with an earlier revision."""
