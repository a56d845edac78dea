"""Calls that cost money: what to hold before one, and what to charge after it.

`calls.py` meters any priced call that has no job, and `search_embeddings.py` the embeddings that
search needs. The other modules quote, send and price a request to a model.
"""
