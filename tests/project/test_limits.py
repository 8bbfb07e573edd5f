"""The code enforces each limit in docs/reference/limits.md, within bounded time and memory."""

import json
import re
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

import psutil
import pytest
import tomlkit

import raskoll_env as rk
from raskoll_agents import load
from raskoll_agents.policies.npz_io import read_arrays
from raskoll_agents.training.config import PpoHyperparameters
from raskoll_env.burnt_earth.tracks.schema import read_track
from raskoll_env.core.abilities.terms import MAX_ABILITIES
from raskoll_env.core.rules.ruleset import get_ruleset
from raskoll_env.core.rules.variants import expand_variants
from raskoll_env.core.runtime.engine import compute_slot_bytes
from raskoll_env.core.serialization.replay_format import FORMAT_VERSION, compute_checksum
from raskoll_env.core.validation.models import validate_model
from raskoll_experiments.benchmark.results import load_results
from raskoll_experiments.cli.app import app
from raskoll_experiments.replay.timing import check_length
from raskoll_experiments.tuning.study_schema import read_study
from tests.support.resource_limits import requires_linux, run_in_limited_process

LIMITS_PAGE_PATH = (Path(__file__).parents[2] / "docs/reference/limits.md").read_text("utf-8")
BYTES_PER_KB, BYTES_PER_MB = 1000, 1_000_000
EXCESS_FACTOR = 20


class Limit(NamedTuple):
    """One row of the documented table."""

    subject: str
    quantity: str
    maximum: int
    submit: Callable[[int], object]  # submits an input in which the quantity has this value


def write_file(name, text):
    Path(name).write_text(text)
    return Path(name)


def with_rule_key(game, name, build_value=lambda count: count):
    return lambda item_count: rk.load_rules(game, {name: build_value(item_count)})


def with_table_rows(game, table_name):
    def submit_input(item_count):
        rulebook_rows = rk.load_rules(game).model_dump()[table_name]
        added_rows = {
            f"row_{item_count}": next(iter(rulebook_rows.values()))
            for item_count in range(item_count - len(rulebook_rows))
        }
        rk.load_rules(game, {table_name: added_rows})

    return submit_input


def repeat_item(repeated_item):
    return lambda item_count: [repeated_item] * item_count


def with_file_size(read_input, name="file"):
    def submit_input(item_count):
        with Path(name).open("wb") as output_stream:
            output_stream.truncate(item_count)
        read_input(Path(name))

    return submit_input


def with_command_line(format_command):
    return lambda item_count: app(format_command(item_count).split(), standalone_mode=False)


def with_study_keys(build_keys):
    required_keys = {"game": "league", "vary": {"max_rounds": [1, 2]}, "goals": {"draw_rate": 0.1}}
    return lambda item_count: read_study(
        write_file("study.toml", tomlkit.dumps(required_keys | build_keys(item_count)))
    )


def build_numbered_keys(item_count, key_value):
    return {f"k{item_count}": key_value for item_count in range(item_count)}


def load_use_limits(item_count):
    """The count is clamped to two limits in each of `MAX_ABILITIES` rows, since more rows raise another error."""
    item_count = min(item_count, 2 * MAX_ABILITIES)
    abilities = {
        f"ability_{index}": {"uses_per_game": 1, "uses_per_round": int(index + 1 < item_count)}
        for index in range(0, item_count, 2)
    }
    rk.load_rules("league", {"abilities": abilities})


def load_base_chain(item_count):
    for index in range(item_count):
        write_file(f"{index}.toml", f'base = "{index + 1}.toml"' * (index + 1 < item_count))
    rk.load_rules("league", "0.toml")


def build_document(format_name, format_version, **keys):
    document = {"format": f"raskoll-{format_name}", "format_version": format_version, **keys}
    return document | {"checksum": compute_checksum(document)} if format_name == "replay" else document


def format_replay(**keys):
    start_state = {"key": "0" * 16, "dice": "0" * 16, "position": {}, "events": []}
    required_keys = {"game": "league", "game_version": 0, "seats": ["a"], "players": ["a"], "rules": {}}
    return json.dumps(
        build_document("replay", FORMAT_VERSION, **required_keys | {"returns": None, "start": start_state} | keys)
    )


def load_long_replay(item_count):
    rk.Replay.load(write_file("replay.json", format_replay(steps=[0] * item_count)))


def read_zip_bomb(item_count):
    """Only the archive's header has the size `item_count`, since compressing that many zeros would take seconds."""
    with ZipFile("weights.npz", "w", ZIP_DEFLATED) as archive:
        archive.writestr("weight_0.npy", b"")
        archive.filelist[0].file_size = item_count
    read_arrays(Path("weights.npz"))


LIMITS = [
    Limit("Pit", "Width in squares", 25, with_rule_key("league", "width")),
    Limit("Pit", "Length in squares", 31, with_rule_key("league", "length")),
    Limit("Pit", "Bashers per side", 12, with_rule_key("league", "team_size")),
    Limit("Pit", "Archetypes", 14, with_table_rows("league", "archetypes")),
    Limit("Pit", "An archetype's cost", 250, with_rule_key("league", "archetypes.slicer.cost")),
    Limit("Pit", "Rubble squares", 24, with_rule_key("league", "rubble", repeat_item([1, 5]))),
    Limit("Pit", "Rounds", 100, with_rule_key("league", "max_rounds")),
    Limit("Race", "Players", 8, with_rule_key("race", "players")),
    Limit("Race", "Laps", 20, with_rule_key("race", "laps")),
    Limit("Race", "Rounds", 1000, with_rule_key("race", "max_rounds")),
    Limit("Race", "Tracks", 32, with_table_rows("race", "tracks")),
    Limit("Race", "Scenarios", 16, with_table_rows("race", "scenarios")),
    Limit("Track", "Side length in inches", 120, with_rule_key("race", "tracks.oval.width")),
    Limit("Track", "Walls", 16, with_rule_key("race", "tracks.oval.walls", repeat_item([0, 0, 1, 1]))),
    Limit("Track", "Gates", 24, with_rule_key("race", "tracks.oval.gates", repeat_item([1, 1]))),
    Limit(
        "Track", "Tokens", 24, with_rule_key("race", "tracks.oval.tokens", repeat_item({"kind": "oil", "at": [1, 1]}))
    ),
    Limit("Skirmish", "Players", 4, with_rule_key("skirmish", "players")),
    Limit("Skirmish", "Side length in inches", 40, with_rule_key("skirmish", "field_width")),
    Limit("Skirmish", "Walls", 8, with_rule_key("skirmish", "field_walls", repeat_item([9, 9, 10, 10]))),
    Limit("Skirmish", "Scrap Piles", 6, with_rule_key("skirmish", "field_piles", repeat_item([9, 9]))),
    Limit("Skirmish", "Rounds", 30, with_rule_key("skirmish", "max_rounds")),
    Limit("Campaign", "Players", 4, with_rule_key("campaign", "players")),
    Limit("Campaign", "Games", 16, with_rule_key("campaign", "schedule", repeat_item("race"))),
    Limit("Armoury", "Factions", 8, with_table_rows("race", "factions")),
    Limit("Armoury", "Weapons", 28, with_table_rows("race", "weapons")),
    Limit("Armoury", "Upgrades", 16, with_table_rows("race", "upgrades")),
    Limit("Armoury", "Star Drivers", 8, with_table_rows("race", "stars")),
    Limit("Abilities", "Rows", 16, with_rule_key("league", "abilities", partial(build_numbered_keys, key_value={}))),
    Limit("Abilities", "Use limits, in all rows", 8, load_use_limits),
    Limit("Abilities", "Uses in one limit", 15, with_rule_key("league", "abilities.trick.uses_per_game")),
    Limit("Rules file", "Size", BYTES_PER_MB, with_file_size(lambda path: rk.load_rules("league", path))),
    Limit(
        "Rules file",
        "Characters in a name",
        64,
        with_rule_key(
            "league", "archetypes", lambda item_count: {"x" * item_count: {"move": 1, "brawl": 1, "resilience": 1}}
        ),
    ),
    Limit("Rules file", "Files in a chain of bases", 16, load_base_chain),
    Limit("Track file", "Size", 100 * BYTES_PER_KB, with_file_size(read_track)),
    Limit("Saved game", "Size", BYTES_PER_MB, with_file_size(rk.Game.load)),
    Limit("Replay", "Size", 64 * BYTES_PER_MB, with_file_size(rk.Replay.load)),
    Limit("Replay", "Steps", 100_000, load_long_replay),
    Limit(
        "Replay",
        "Steps in a GIF or an MP4",
        5000,
        lambda item_count: check_length(SimpleNamespace(steps=range(item_count)), ""),
    ),
    Limit(
        "Any JSON",
        "Values",
        10_000_000,
        lambda item_count: rk.Replay.load(write_file("file", "[" + "[]," * min(item_count, 2 * 10**7))),
    ),
    Limit(
        "Policy",
        "Size of `policy.json`",
        BYTES_PER_MB,
        with_file_size(lambda path: load(Path(), "league"), "policy.json"),
    ),
    Limit("Policy", "Uncompressed size of weights, a checkpoint or an SB3 zip", 500 * BYTES_PER_MB, read_zip_bomb),
    Limit(
        "Policy",
        "Units in a hidden layer",
        2048,
        lambda item_count: validate_model(PpoHyperparameters, {"hidden": [item_count]}, "settings"),
    ),
    Limit("Batch", "Games, if [memory](#memory) allows", 4_194_304, lambda item_count: rk.Batch("league", item_count)),
    Limit("Batch", "Threads", 256, lambda item_count: rk.Batch("league", threads=item_count)),
    Limit(
        "Batch",
        "Combinations in `vary`",
        1024,
        lambda item_count: expand_variants("league", None, {"max_rounds": [1] * item_count}),
    ),
    Limit("Search", "Simulations", 1_000_000, lambda item_count: load(f"search@{item_count}", "league")),
    Limit(
        "Match",
        "Games",
        1_000_000_000,
        with_command_line(lambda item_count: f"match league random random --games {item_count}"),
    ),
    Limit(
        "Tournament",
        "Games",
        1_000_000,
        with_command_line(lambda item_count: f"tournament league random scripted --games {item_count}"),
    ),
    Limit(
        "Tournament", "Agents", 32, with_command_line(lambda item_count: "tournament league" + " random" * item_count)
    ),
    Limit(
        "Tournament",
        "Workers",
        1024,
        with_command_line(lambda item_count: f"tournament league random scripted --workers {item_count}"),
    ),
    Limit(
        "Balance report",
        "Games",
        100_000,
        with_command_line(lambda item_count: f"balance league --out out --games {item_count}"),
    ),
    Limit(
        "Balance report",
        "Agents",
        8,
        with_command_line(
            lambda item_count: (
                "balance league --out out" + "".join(f" --agents search@{m + 1}" for m in range(item_count))
            )
        ),
    ),
    Limit(
        "Balance report",
        "Swept values",
        32,
        with_command_line(lambda item_count: f"balance league --out out --sweep max_rounds=1..{item_count}"),
    ),
    Limit("Study", "Size", 100 * BYTES_PER_KB, with_file_size(read_study)),
    Limit(
        "Study",
        "Keys to vary",
        64,
        with_study_keys(lambda item_count: {"vary": build_numbered_keys(item_count, [1, 2])}),
    ),
    Limit(
        "Study", "Values per key", 256, with_study_keys(lambda item_count: {"vary": {"max_rounds": [1, item_count]}})
    ),
    Limit("Study", "Goals", 64, with_study_keys(lambda item_count: {"goals": build_numbered_keys(item_count, 0.5)})),
    Limit("Study", "Trials", 5000, with_study_keys(lambda item_count: {"trials": item_count})),
    Limit(
        "Benchmark",
        "Seeds",
        200,
        with_command_line(lambda item_count: f"benchmark run --algorithm random --seeds {item_count}"),
    ),
    Limit("Benchmark", "Size of `results.json`", 50 * BYTES_PER_MB, with_file_size(load_results)),
    Limit(
        "Benchmark",
        "Runs in `results.json`",
        20_000,
        lambda item_count: load_results(
            write_file("results.json", json.dumps(build_document("benchmark", 1, runs=[0] * item_count)))
        ),
    ),
]


def format_limit_rows():
    previous_subject = None
    for subject, quantity, maximum_value, _ in LIMITS:
        formatted_maximum = f"{maximum_value:,}"
        if "size" in quantity.lower():
            formatted_maximum = (
                f"{maximum_value // BYTES_PER_MB} MB"
                if maximum_value >= BYTES_PER_MB
                else f"{maximum_value // BYTES_PER_KB} kB"
            )
        yield f"|{'' if subject == previous_subject else f' {subject}'} | {quantity} | {formatted_maximum} |\n"
        previous_subject = subject


def submit_in_directory(directory, limit_index, item_count):
    with chdir(directory):
        LIMITS[limit_index].submit(item_count)


def test_documented_table_matches_limits():
    assert f"|---|---|---|\n{''.join(format_limit_rows())}\n" in LIMITS_PAGE_PATH


@requires_linux
@pytest.mark.parametrize("index", range(len(LIMITS)), ids=[f"{limit.subject}: {limit.quantity}" for limit in LIMITS])
def test_input_beyond_limit_is_rejected_with_the_limit(index, tmp_path):
    maximum_value = LIMITS[index].maximum
    for item_count in (maximum_value + 1, maximum_value * EXCESS_FACTOR):
        outcome = run_in_limited_process(submit_in_directory, tmp_path, index, item_count)
        assert re.match(rf"ValueError: .*(?<![\d,])({maximum_value}|{maximum_value:,})(?!,?\d)", outcome), outcome


def test_documented_slot_memory_matches_estimate():
    formatted_sizes = [f"{compute_slot_bytes(get_ruleset(name)) / 1000:.1f} kB" for name in rk.GAMES]
    assert f"| {' | '.join(formatted_sizes)} |" in LIMITS_PAGE_PATH


@requires_linux
def test_batch_beyond_address_space_limit_is_rejected(game_name):
    outcome = run_in_limited_process(rk.Batch, game_name, 2_000_000)
    assert re.match("ValueError: a batch of 2,000,000 games .* GB.*; lower num_envs", outcome)


def test_batch_beyond_available_memory_is_rejected(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**8))
    with pytest.raises(ValueError, match=r"needs about 0\.4 GB of memory, and 0\.1 GB are free"):
        rk.Batch("league", 100_000)


def read_pathological_file(directory, name):
    read_input, build_text = PATHOLOGICAL_FILES[name]
    with chdir(directory):
        read_input(write_file("file", build_text()))


read_rules, read_replay = partial(rk.load_rules, "league"), rk.Replay.load
# Files within every size limit, which would take a naive parser minutes or gigabytes.
PATHOLOGICAL_FILES = {
    "one long key": (read_rules, lambda: "a" + ".a" * 400_000 + " = 1"),
    "one long quoted key": (read_rules, lambda: "[a" + ' . "\\""' * 100_000 + "]"),
    "deep lists": (read_rules, lambda: "a = " + "[" * 400_000),
    "many unknown keys": (read_rules, lambda: "".join(f"max_round_{item_count}=1\n" for item_count in range(40_000))),
    "deep JSON": (read_replay, lambda: "[" * 1_000_000),
    "many invalid events": (read_replay, lambda: format_replay(steps=[{"events": [{}] * 40}] * 50_000)),
    "many invalid path items": (read_replay, lambda: format_replay(steps=[{"changes": [[[None] * 10**6]]}])),
    "many invalid curve points": (
        load_results,
        lambda: json.dumps(build_document("benchmark", 1, runs=[{"curve": [0] * 200}] * 10_000)),
    ),
}


@requires_linux
@pytest.mark.parametrize("file_name", PATHOLOGICAL_FILES)
def test_pathological_file_is_rejected(file_name, tmp_path):
    outcome = run_in_limited_process(read_pathological_file, tmp_path, file_name)
    assert outcome.startswith("ValueError: file: ")
