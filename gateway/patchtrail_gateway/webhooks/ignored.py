"""How the handling of a webhook ends when there is nothing to do."""


class Ignored(Exception):
    """The webhook needs no action. The message says why."""
