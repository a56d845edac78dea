"""The quality of search, and how its cost grows. See docs/reference/search.md."""
