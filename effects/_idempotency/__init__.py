"""Idempotency keys, which let a repeated call replay its first outcome."""
