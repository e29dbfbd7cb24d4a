"""Makes text from files, pages and queries harmless on a terminal."""

REPLACEMENT = "\ufffd"
_CONTROL_PICTURES = 0x2400
_LINE_SEPARATORS = (0x2028, 0x2029)
# Embeddings, overrides and isolates reorder whatever follows them on the line.
_DIRECTION_CONTROLS = (*range(0x202A, 0x202F), *range(0x2066, 0x206A))

_CONTROLS = {code: chr(_CONTROL_PICTURES + code) for code in range(0x20)} | dict.fromkeys(
    (*range(0x7F, 0xA0), *_LINE_SEPARATORS, *_DIRECTION_CONTROLS), REPLACEMENT
)
_UNPRINTABLE = _CONTROLS | dict.fromkeys(range(0xD800, 0xE000), REPLACEMENT)


def printable(text: str, *, for_program: bool = False) -> str:
    """Put a visible stand-in for each control character, so that positions in the text stay the same.

    `for_program` keeps the undecodable bytes of a file name, without which it could not be opened.
    """
    if text.isprintable():
        return text
    return text.translate(_CONTROLS if for_program else _UNPRINTABLE)
