"""The ledger: a hash chain of what tools were about to do, and what came of it."""
