"""What a tool may ask the harness to do, in place of doing it."""
