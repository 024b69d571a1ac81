"""The frozen values that the kernel and its host both speak of."""
