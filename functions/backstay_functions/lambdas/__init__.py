"""The AWS Lambda handlers, one module each, so that each imports only what it needs."""
