"""Every format is independent of encoding details, key order and case, and rejects misspelled keys."""

import re
import unicodedata
from copy import deepcopy

import pytest

import raskoll_env as rk
from tests.support.file_formats import FILE_FORMATS, SAMPLE_RULES

# Keys whose string values are case-sensitive.
VERBATIM_KEYS = {"format", "key", "dice", "whim", "stream", "rules", "fumble", "algorithm"}
# Tables whose keys are data, or are derived and never read.
DATA_TABLES = {"vary", "goals", "places", "details", "features", "training", "row_order"}
TABLES_OF_ROWS = {"archetypes", "factions", "weapons", "upgrades", "stars", "tracks", "scenarios"}
_SLOW_FORMATS = re.compile("(race|skirmish|campaign) (save|replay)")


@pytest.fixture
def read_document(tmp_path):
    def read_variant(name, document, transform_text=lambda text: text):
        file_format = FILE_FORMATS[name]
        (path := tmp_path / file_format.file).write_bytes(transform_text(file_format.text(document)).encode())
        return file_format.read(path)

    return read_variant


def transform_json(
    json_value, transform_scalar=lambda value, key: value, transform_table=lambda table: table, key=None
):
    if isinstance(json_value, dict):
        return transform_table(
            {
                key: transform_json(child_value, transform_scalar, transform_table, key)
                for key, child_value in json_value.items()
            }
        )
    if isinstance(json_value, list):
        return [transform_json(child_value, transform_scalar, transform_table, key) for child_value in json_value]
    return transform_scalar(json_value, key)


def to_title_case(name):
    return name.replace("_", " ").title()


@pytest.mark.parametrize("name", FILE_FORMATS)
@pytest.mark.parametrize(
    "transform_text",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: unicodedata.normalize("NFD", text),
    ],
    ids=["on Windows", "with accents apart"],
)
def test_bom_crlf_and_nfd_do_not_change_result(read_document, name, transform_text):
    sample_document = FILE_FORMATS[name].sample()
    assert read_document(name, sample_document, transform_text) == read_document(name, sample_document)


@pytest.mark.parametrize("name", FILE_FORMATS)
def test_integral_floats_and_integers_are_equivalent(read_document, name):
    def swap_number_type(json_value, _):
        if isinstance(json_value, float) and json_value.is_integer():
            return int(json_value)
        return float(json_value) if type(json_value) is int else json_value

    sample_document = FILE_FORMATS[name].sample()
    assert read_document(name, transform_json(sample_document, swap_number_type)) == read_document(
        name, sample_document
    )


@pytest.mark.parametrize("name", [name for name in FILE_FORMATS if re.search("save|replay", name)])
def test_sorted_json_keys_do_not_change_result(read_document, name):
    sample_document = FILE_FORMATS[name].sample()
    sorted_sample = transform_json(sample_document, transform_table=lambda json_table: dict(sorted(json_table.items())))
    assert read_document(name, sorted_sample) == read_document(name, sample_document)


@pytest.mark.parametrize("name", [name for name in FILE_FORMATS if not re.search("replay|policy", name)])
def test_title_case_keys_and_names_are_accepted(read_document, name):
    def title_case_scalar(json_value, key):
        return to_title_case(json_value) if isinstance(json_value, str) and key not in VERBATIM_KEYS else json_value

    sample_document = FILE_FORMATS[name].sample()
    title_cased = transform_json(
        sample_document,
        title_case_scalar,
        lambda json_table: {to_title_case(key): json_table[key] for key in json_table},
    )
    assert read_document(name, title_cased) == read_document(name, sample_document)


def iterate_key_paths(json_value, path=()):
    """Yield the path of each key, in the first item of each list and the first row of each table."""
    if isinstance(json_value, list):
        table_indices = [index for index, item in enumerate(json_value) if isinstance(item, dict | list)]
        yield from iterate_key_paths(json_value[table_indices[-1]], (*path, table_indices[-1])) if table_indices else ()
    elif isinstance(json_value, dict) and not DATA_TABLES.intersection(path):
        has_rows = bool(path) and path[-1] in TABLES_OF_ROWS
        for key in list(json_value)[:1] if has_rows else json_value:
            yield from () if has_rows else [(*path, key)]
            yield from iterate_key_paths(json_value[key], (*path, key))


# Burnt Earth's saved games and replays are slow, and have no keys beyond those of its rules and positions.
@pytest.mark.parametrize("name", [name for name in FILE_FORMATS if not _SLOW_FORMATS.match(name)])
def test_misspelled_key_error_names_file_and_suggestion(read_document, name):
    sample_document = FILE_FORMATS[name].sample()
    for *parent_path, key in iterate_key_paths(sample_document):
        target_table = document = deepcopy(sample_document)
        for path_key in parent_path:
            target_table = target_table[path_key]
        target_table[misspelled_key := key + key[-1]] = target_table.pop(key)
        expected_message = f"unknown \\w+ '{misspelled_key}'; did you mean '{key}'"
        if "replay" in name and {"rules", "position"}.intersection(parent_path):
            expected_message = "altered"  # replays accept any keys here, so only the checksum fails
        with pytest.raises(ValueError, match=f"{FILE_FORMATS[name].file}: .*{expected_message}"):
            read_document(name, document)


def test_title_case_action_names_are_accepted(game_name):
    game = rk.Game(game_name, SAMPLE_RULES.get(game_name))
    names = game.ruleset.action_names
    assert [game.action_id(to_title_case(name)) for name in names] == list(range(len(names)))


def test_paths_expand_home_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    (game := rk.Game("league")).save("~/game.json")
    assert rk.Game.load("~/game.json") == rk.Game.load(tmp_path / "game.json") == game
