"""config.yml: its schema, its reader and its messages."""
