"""Messages for TOML and JSON syntax errors that show the invalid line."""

import re
import unicodedata

_POSITION_PATTERN = re.compile(r"line (\d+),? column (\d+)")  # as `tomllib` and `pydantic_core` write it
_CONTEXT_LENGTH = 60  # characters shown on each side of the error
_CURLY_QUOTES = "\u2018\u2019\u201a\u201c\u201d\u201e"


def describe_syntax_error(message: str, text: str, *, counts_bytes: bool = False) -> str:
    """Return a parser's `message`, followed by the invalid line of `text` and its likely cause.

    `counts_bytes` states that the column in `message` counts UTF-8 bytes instead of characters.
    """
    text_lines = text.split("\n")
    if position := _POSITION_PATTERN.search(message):
        error_line, error_index = text_lines[min(int(position[1]), len(text_lines)) - 1], max(int(position[2]) - 1, 0)
    else:  # the error is at the end of the document
        error_line = text.rstrip().rpartition("\n")[2]
        error_index = len(error_line)
    if counts_bytes:
        error_index = len(error_line.encode()[:error_index].decode(errors="ignore"))
    start_index, end_index = max(error_index - _CONTEXT_LENGTH, 0), error_index + _CONTEXT_LENGTH
    error_line = error_line.removesuffix("\r")
    if not error_line.strip(" \t"):
        return message
    # Terminals would execute control characters.
    excerpt = "".join(
        " " if unicodedata.category(character) == "Cc" else character for character in error_line[start_index:end_index]
    )
    description = f"{message} in `{'...' * (start_index > 0)}{excerpt}{'...' * (end_index < len(error_line))}`"
    if hint := _find_character_hint(error_line, error_index, range(start_index, min(end_index, len(error_line)))):
        return f"{description}; {hint}"
    if message.startswith("Invalid value") and error_line[error_index : error_index + 1].isalpha():
        return f'{description}; put text in "straight double quotes", and write true and false in lowercase'
    return description


def _find_character_hint(error_line: str, error_index: int, character_indices: range) -> str | None:
    """Describe the suspicious character among `character_indices` of `error_line` that is nearest to `error_index`."""
    for index in sorted(character_indices, key=lambda index: abs(index - error_index)):
        character = error_line[index]
        code_point, name = f"U+{ord(character):04X}", unicodedata.name(character, "a control code")
        if character in _CURLY_QUOTES:
            return f'column {index + 1} has a curly quote ({code_point}); replace it with a straight one (")'
        if character == "\r":
            return f"column {index + 1} has a lone carriage return; save the file with LF or CRLF line endings"
        if not character.isprintable() and character != "\t":
            return f"column {index + 1} has an invisible character, {name} ({code_point}); delete it"
        if index == error_index and not (character.isascii() or character.isalpha()):
            return f"column {index + 1} has the non-ASCII character {name} ({code_point})"
    return None
