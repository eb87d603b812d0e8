"""The one error that the command line shows without a traceback."""


class InputError(Exception):
    """Something that the user can put right; the message names the file or setting, and the cause."""


def describe(error: BaseException) -> str:
    """Say in one line what someone else's code raised."""
    return ": ".join([type(error).__name__, *str(error).strip().splitlines()[:1]])
