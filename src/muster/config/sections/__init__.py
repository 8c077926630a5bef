"""The engine's part of the schema. A field's docstring is its entry in the JSON Schema."""
