"""The ledger: grants, holds and append-only entries, in millionths of a currency."""
