"""Providers, priced aliases, and the wire protocols that models speak."""
