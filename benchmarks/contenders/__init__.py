"""How to start each server that is measured, and how to take a turn on it."""
