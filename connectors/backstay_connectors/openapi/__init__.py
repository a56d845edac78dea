"""REST APIs, whose OpenAPI documents give the tools. Start at `documents` and `calls`."""
