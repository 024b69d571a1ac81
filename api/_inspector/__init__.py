"""The inspector. `reading` asks the store, `views` draw what it found, and `static` shows that."""
