"""One search for any kind of text, in any script: BM25, fused with nearest neighbours.

It knows spaces, groups and items, and no feature. See docs/reference/search.md.

- `spaces`, `indexing` and `removal` change the index, and `queries` searches it.
- `ranking` has the scoring, and ranks a few texts with no tables.
- `tokens` and `terms` decide which words match, and `postings` how they are stored.
- `words` is apart from these. It serves the filter `q` of the list of sessions.
- `web` is apart too. It has the outside services that search the web.
"""
