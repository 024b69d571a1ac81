"""The support desk of `greenroom demo`."""
