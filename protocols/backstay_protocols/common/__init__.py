"""What the protocols share.

- `calls` answers a request with a call that stores nothing. Start at `serve_call`.
- `errors` ties an error to the field that caused it, and writes errors as OpenAI does.
- `users` finds the user that a request names.
"""
