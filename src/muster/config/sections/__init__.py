"""The schema, one file per subject. A field's docstring is its entry in the JSON Schema."""
