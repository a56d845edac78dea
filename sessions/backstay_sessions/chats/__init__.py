"""Sessions for clients that send no idempotency key, only ids of their own for chats and messages.

What a post means follows from what is stored, and is decided under the session's lock. So the
second of two equal posts finds the work of the first, and attaches to it.
"""
