"""What an agent may call: policies, mounted capabilities and skills."""
