"""Reads, searches and changes the files of one folder, and nothing outside it."""
