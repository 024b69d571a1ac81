"""Messages between sessions. Each is a run in the queue of the session that receives it."""
