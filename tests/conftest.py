import json
import warnings
from pathlib import Path
from unittest.mock import patch

import pytest

import raskoll_env as rk
from examples.pig import PIG
from raskoll_env.core.rules.game_spec import GAME_SPECS
from raskoll_env.core.serialization.replay_format import compute_checksum
from tests.support.replay_files import REPLAY_DIRECTORY
from tests.support.rule_variants import RULE_VARIANTS

GAME_STYLE_PAIRS = [
    (name, observation_style) for name, spec in GAME_SPECS.items() for observation_style in spec.observation_styles
]
VARIANTS_BY_ID = {
    f"{name}-{label}": (name, rule_overrides)
    for name, variants in RULE_VARIANTS.items()
    for label, rule_overrides in variants.items()
}

# The files with the `quick` marker. Together they must take well under a minute on two cores, with cached kernels.
QUICK_PATTERNS = (
    "raskoll_env/**/kernels/test_*.py",
    "raskoll_env/**/test_playthrough*.py",
    "raskoll_env/**/test_schema.py",
    "raskoll_env/core/kernel/test_*.py",
    "raskoll_env/core/rules/test_ineffective_keys.py",
    "raskoll_env/core/rules/test_presets.py",
    "raskoll_env/core/runtime/test_agent_errors.py",
    "raskoll_env/core/runtime/test_batch.py",
    "raskoll_env/core/runtime/test_game.py",
    "raskoll_env/core/runtime/test_monitoring.py",
    "raskoll_env/core/serialization/test_syntax_errors.py",
    "raskoll_env/core/validation/test_*.py",
    "raskoll_env/adapters/test_*_agent.py",
    "raskoll_env/adapters/test_options.py",
    "raskoll_env/adapters/test_seeding.py",
    "raskoll_env/adapters/test_shaping.py",
    "raskoll_experiments/cli/test_commands.py",
    "project/test_links.py",
)
QUICK_PATHS = {path for pattern in QUICK_PATTERNS for path in Path(__file__).parent.glob(pattern)}
SLOW_TEST_NAMES = {  # tests in those files that take seconds, and so get no marker
    "test_help_lists_commands_without_importing_torch",
    "test_load_rejects_other_game_or_shapes",
    "test_outcomes_refuses_too_many_paths",
    "test_slots_use_their_own_rules",
    "test_trained_run_plays_under_its_own_rules",
}


def pytest_ignore_collect(collection_path, config):
    """Under `-m quick`, skip the other files, whose imports would take much of the time."""
    if config.option.markexpr == "quick" and collection_path.is_file() and collection_path not in QUICK_PATHS:
        return True
    return None


def pytest_itemcollected(item):
    """Apply the `quick` marker."""
    if item.path in QUICK_PATHS and item.originalname not in SLOW_TEST_NAMES:
        item.add_marker("quick")


def pytest_sessionstart(session):
    """Compile before xdist starts its workers, so that each loads the kernels from disk."""
    if session.config.getoption("numprocesses", None):
        for name in rk.GAMES:
            rk.compile_game(name)


@pytest.fixture(params=rk.GAMES)
def game_name(request):
    """Return the name of each built-in game."""
    return request.param


@pytest.fixture(params=GAME_STYLE_PAIRS, ids="-".join)
def game_and_style(request):
    """Return `(game, observation style)` for each style of each game."""
    return request.param


@pytest.fixture(params=VARIANTS_BY_ID)
def variant(request):
    """Return `(game, rules)` for each rule variant of each game."""
    name, rule_overrides = VARIANTS_BY_ID[request.param]
    return name, rk.load_rules(name, rule_overrides)


@pytest.fixture
def observed_outcomes():
    """Yield a set for whether each example was accepted, and assert afterwards that it holds both values."""
    observed_outcomes = set()
    yield observed_outcomes
    assert observed_outcomes == {False, True}


@pytest.fixture
def stored_replay_path(tmp_path):
    """Return the path of a temporary copy of a committed Pit Brawl replay."""
    path = tmp_path / "replay.json"
    path.write_bytes((REPLAY_DIRECTORY / "pit_brawl-v0.json").read_bytes())
    return path


@pytest.fixture
def rewrite_replay():
    """Return a function that applies `edit_document` to the document in a replay file and updates its checksum."""

    def rewrite_file(path, edit_document):
        document = json.loads(path.read_text())
        edit_document(document)
        path.write_text(json.dumps(document | {"checksum": compute_checksum(document)}))
        return path

    return rewrite_file


@pytest.fixture
def registered_pig():
    """Register the example game for one test."""
    with patch.dict(GAME_SPECS):
        with warnings.catch_warnings(action="ignore"):  # an earlier test may have taken its env ids
            rk.register_game(PIG)
        yield
