"""Sub-agents with `remote` isolation, which run on another worker under their tree's lease."""
