"""Storing chats and files that were made elsewhere. `backstay import` sends them in batches.

An import calls no model, charges nothing and raises no webhook. Every id is derived from the one
that the source had, so a batch can be sent any number of times, and nothing records what was sent.
"""
