"""Anthropic's Messages API, as a billed call that stores nothing. Start at `routes`.

`bodies` reads what every request needs, and `file_blocks` finds its files. Then the alias decides:

- If its provider speaks this protocol, `native` passes the body on, less what `hidden_costs`
  refuses, and `native_writers` passes the answer back.
- Otherwise `options` and `history` translate the body, and `writers` writes the answer.

`signatures` lets thinking come back in a later request. `events` and `errors` are the wire format.
"""
