"""Programs that run on hosts, with the standard library of Python 3.9 and the host agent alone."""
