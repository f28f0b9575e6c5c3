"""The one exception that users meet."""


class EarbenchError(ValueError):
    """Something a user can mend. The message names the cause, and is shown without a traceback."""
