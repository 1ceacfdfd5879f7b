"""Rules for what a page shows in place of its content: raw values, broken images and loading indicators."""
