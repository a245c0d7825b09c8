"""The errors that users can cause, and mend."""


class InputError(Exception):
    """Something that the user gave cannot be used. The message is one line and names the cause."""


class UnreadableImageError(InputError):
    """One frame is damaged. The frames around it may be fine, so callers skip and count it."""


def printable(line: str) -> str:
    """Names from a recording may hold line breaks or terminal codes; show them as text."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)
