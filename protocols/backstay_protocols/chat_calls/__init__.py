"""What the chat protocols that store nothing have in common. Start at `attempts.serve_chat`.

A protocol reads its body into a `requests.ChatRequest`, with the help of `history` and `files`. It
writes the reply through a `writers.Writer`. `reasoning` lets its clients carry a model's reasoning
from one request to the next.
"""
