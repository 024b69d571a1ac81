"""The executors that come with Greenroom, one package for each part of the world."""
