"""Browser-backed fact source. Only this package imports Playwright, and only `chromium/` uses CDP."""
