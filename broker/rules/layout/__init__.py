"""The rules that find colliding and overflowing content."""
