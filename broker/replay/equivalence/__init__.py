"""Exhaustive proof, over a finite input space, that the compact and full views give the same decision."""
