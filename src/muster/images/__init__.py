"""Images, as pure data: what goes into one, its fingerprint, and its versions."""
