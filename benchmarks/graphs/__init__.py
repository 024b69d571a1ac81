"""The programs that workflows.py times. Each prints the CPU seconds of one run."""
