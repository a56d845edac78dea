"""The steps of a document's job, in one module for each stage.

    reading -> scanning -> indexing -> embedding -> done

Each module has a `plan`, which gives the next step, or moves the revision on and gives None.
The whole document is read before the first priced call, so one that is at fault costs nothing.
"""
