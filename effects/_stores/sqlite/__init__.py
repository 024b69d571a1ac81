"""The default durable store: one file, with a write-ahead log and full sync."""
