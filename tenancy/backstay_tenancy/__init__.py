"""The tenant boundary: transactions, migrations, keys, users, secrets, egress and errors."""
