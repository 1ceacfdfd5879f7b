"""Chromium-specific code. No other package sends DevTools commands."""
