"""Node arrays against config.yml, whoever drives them."""
