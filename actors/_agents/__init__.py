"""What an agent is, and what it becomes in one runtime."""
