"""Text from a profile, made safe to show."""


def printable(text: str) -> str:
    """One line that cannot move a terminal's cursor, change its colours or turn the direction of writing."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
