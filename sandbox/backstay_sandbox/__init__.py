"""Engines that run untrusted Python, away from every secret."""
