"""Other tools' files to config.yml."""
