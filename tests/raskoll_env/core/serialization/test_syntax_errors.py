"""A syntax error shows the invalid line, and names characters that are hard to see."""

import pytest

import raskoll_env as rk
from tests.support.file_formats import FILE_FORMATS


def get_error_message(path, text, read_file):
    path.write_bytes(text.encode())
    with pytest.raises(ValueError, match=path.name) as exception_info:
        read_file(path)
    return str(exception_info.value)


@pytest.mark.parametrize(
    ("line", "expected_hint"),
    [
        ("mode = laps", 'put text in "straight double quotes"'),
        ("mode = \u201claps\u201d", "column 8 has a curly quote (U+201C)"),
        ('mode = "laps\u201d', "column 13 has a curly quote (U+201D)"),
        ('mode =\u00a0"laps"', "column 7 has an invisible character, NO-BREAK SPACE (U+00A0)"),
        ('mo\u200bde = "laps"', "column 3 has an invisible character, ZERO WIDTH SPACE (U+200B)"),
        ("budget = \u22121", "column 10 has the non-ASCII character MINUS SIGN (U+2212)"),
        ("laps = 4", "Cannot overwrite a value"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_toml_error_shows_line_and_hint(tmp_path, line, expected_hint, newline):
    text = newline.join(["laps = 3", line, "players = 2"])
    message = get_error_message(tmp_path / "rules.toml", text, lambda path: rk.load_rules("race", path))
    assert "line 2" in message
    assert f"`{line}`" in message
    assert expected_hint in message


def test_lone_carriage_return_is_named(tmp_path):
    message = get_error_message(tmp_path / "a.toml", "laps = 3\rbudget = 2", lambda path: rk.load_rules("race", path))
    assert "column 9 has a lone carriage return" in message


def test_error_at_end_of_document_shows_last_line(tmp_path):
    message = get_error_message(
        tmp_path / "a.toml", "laps = 3\nloadout = [\n\n", lambda path: rk.load_rules("race", path)
    )
    assert "`loadout = [`" in message


def test_long_line_is_cut_around_error_and_control_characters_are_removed(tmp_path):
    text = '{"padding": "' + "é" * 5000 + '", "seed": oops\x1b' + " " * 5000 + "}"
    message = get_error_message(tmp_path / "game.json", text, rk.Game.load)
    assert '"seed": oops' in message
    assert message.isprintable()
    assert len(message) < 400 + len(str(tmp_path))


@pytest.mark.parametrize("name", ["race rules", "track", "study", "league save", "league replay", "results", "policy"])
def test_every_format_shows_invalid_line(tmp_path, name):
    file_name, _, read_file = FILE_FORMATS[name]
    line = "name = \u201cmine\u201d" if file_name.endswith(".toml") else "{\u201cformat\u201d: 1}"
    message = get_error_message(tmp_path / file_name, f"\n{line}\n", read_file)
    assert f"`{line}`" in message
    assert "curly quote" in message
