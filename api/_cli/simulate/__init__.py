"""`greenroom simulate`. Only `command` loads with the other commands, and it needs no simulator."""
