"""What each view needs from the store. These are operations on a core, and change nothing."""
