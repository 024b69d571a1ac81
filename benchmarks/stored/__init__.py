"""The parts of storage.py. Each `measure` prints its figures and says if they are on target."""
