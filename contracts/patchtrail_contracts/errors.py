"""Errors that every part may raise and that reach the user as they are."""


class BadInput(Exception):
    """Bad input or set-up. The message is one sentence that names the cause and the cure; the CLI exits 2."""


class NotFound(BadInput):
    """No such run, artifact or memory entry."""


class Refused(BadInput):
    """The run is not in a state that allows this."""


class Unavailable(Exception):
    """A part of the stack cannot be reached just now. Trying again later is right."""
