"""The benchmark's one exception."""


class BenchError(Exception):
    """A failure whose message is enough for the user, without a traceback."""
