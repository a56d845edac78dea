"""How what a tool retrieved becomes an answer's citations.

A built-in tool with `cites` returns `sources.Source`s. As its run ends, each gets the session's
next number. A model writes that number as a mark such as `[1]`, which `marks` finds.
`engine.citing` reads the marked sources back from the transcript, and `quotes` chooses what to
quote of a long one.
"""
