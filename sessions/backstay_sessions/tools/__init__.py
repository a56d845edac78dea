"""Tools: what a tenant offers, and the record of each run."""
