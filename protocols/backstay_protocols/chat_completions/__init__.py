"""OpenAI's Chat Completions, as a billed call that stores nothing. Start at `routes`.

`bodies` reads what every request needs. `native` passes it on to a provider that speaks this
protocol, and `options` and `messages` translate it for any other. `writers` writes the answer, with
the fields that `vendor_fields` has kept of a provider's own chunks.
"""
