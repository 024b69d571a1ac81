"""What the user supposes about models, tools, people and the load."""
