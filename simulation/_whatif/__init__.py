"""How an agent behaves under a load: its time, its cost and its queues."""
