"""The commands that work on a store alone. Each loads the runtime only once it is run."""
