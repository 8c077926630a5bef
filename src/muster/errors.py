"""The errors that reach users as a message, never as a traceback."""


class MusterError(Exception):
    """The work failed or was refused. The message says why, and what to do next."""

    exit_code = 1


class InputError(MusterError):
    """A file or argument is wrong, and nothing was touched."""

    exit_code = 2
