"""Quotation marks that people put around a value."""


def unquoted(text: str) -> str:
    """Removes one pair of quotation marks from around a text."""
    return text[1:-1] if len(text) > 1 and text[0] + text[-1] in ('""', "''", "“”") else text
