"""The steps that fit a conversation to a target, whatever its wire format."""
