"""The local builder, and what every build shares: its program, its log and its folder."""
