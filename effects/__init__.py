"""Part of Greenroom."""
