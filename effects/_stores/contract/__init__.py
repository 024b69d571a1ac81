"""What every store must do, as checks that need no test framework."""
