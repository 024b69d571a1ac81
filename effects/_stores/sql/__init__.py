"""What SQLite and PostgreSQL share: the tables, and the statements that read and write them."""
