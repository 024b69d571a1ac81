"""The store for several machines: a schema in a PostgreSQL database, through psycopg."""
