"""Calls that store nothing: one request to a model of any kind, billed, with no session or job."""
