"""Showing users' text safely."""


def printable(text: object) -> str:
    """Users' text with its control characters spelt out, so that a terminal obeys none."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in str(text))
