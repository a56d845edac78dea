"""The HTTP surface. It holds no SQL and no business rules."""
