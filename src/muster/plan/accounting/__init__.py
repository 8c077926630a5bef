"""Accounts, their members and QOS: what is declared, what the database has, and the steps between."""
