"""The one exception that means "the user can fix this"."""


class InputError(ValueError):
    """Bad data, settings or files. The message names the cause and the remedy."""
