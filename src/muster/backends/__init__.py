"""Public names. The code is in `muster.clouds`."""
