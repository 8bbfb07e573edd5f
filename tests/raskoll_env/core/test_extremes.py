"""No number that a schema accepts overflows a record's field or a feature's bounds."""

from functools import cache

import numpy as np
import pytest

import raskoll_env as rk
from raskoll_env.core.jit.ctypes_records import view_first_record
from raskoll_env.core.rules.ruleset import get_ruleset
from tests.support.invariants import check_batch
from tests.support.mutations import EXAMPLE_MULTIPLIER, iterate_entries
from tests.support.random_rules import generate_extreme_rules, iterate_single_extremes

STEP_COUNT = 30 * EXAMPLE_MULTIPLIER


@cache
def widen_dtype(dtype):
    """Return `dtype` with every integer field widened to 64 bits."""
    if dtype.names:
        return np.dtype([(name, widen_dtype(dtype[name])) for name in dtype.names], align=True)
    if dtype.subdtype:
        return np.dtype((widen_dtype(dtype.base), dtype.shape))
    return np.dtype(np.int64) if dtype.kind in "iu" and dtype.itemsize < 8 else dtype


def assert_no_truncation(narrow_record, wide_record):
    is_truncated = narrow_record.astype(wide_record.dtype) != wide_record
    assert not is_truncated.any(), [
        name for name in wide_record.dtype.names if (narrow_record[name] != wide_record[name]).any()
    ]


def assert_rules_fit_records(name, rules):
    for observation_style in get_ruleset(name).spec.observation_styles:
        ruleset = get_ruleset(name, rules, observation_style)
        wide_record = np.zeros(1, widen_dtype(ruleset.record.dtype))
        ruleset.spec.pack_rules(ruleset.rules, observation_style, view_first_record(wide_record))
        assert_no_truncation(ruleset.record, wide_record)
        batch = rk.Batch(name, 4, rules, observation=observation_style)
        for _ in range(STEP_COUNT):
            batch.step(batch.sample())
            check_batch(batch, ruleset.layout)


def test_truncation_check_detects_overflow():
    ruleset = get_ruleset("league")
    unvalidated_rules = ruleset.rules.model_copy(update={"scrap_points": 2**32 + 3})
    wide_record = np.zeros(1, widen_dtype(ruleset.record.dtype))
    ruleset.spec.pack_rules(unvalidated_rules, "vector", view_first_record(wide_record))
    with pytest.raises(AssertionError, match="scrap_points"):
        assert_no_truncation(ruleset.record, wide_record)


def test_each_numeric_bound_fits_its_field(game_name):
    # The campaign packs a race for each game, which is slow, so the other games' cases cover shared keys.
    covered_games = ("race", "skirmish") if game_name == "campaign" and EXAMPLE_MULTIPLIER == 1 else ()
    covered_keys = {key for name in covered_games for key, _ in rk.load_rules(name)}
    for path, rules in iterate_single_extremes(game_name, skipped_keys=covered_keys):
        print(path)
        assert_rules_fit_records(game_name, rules)


@pytest.mark.parametrize("use_maximum", [False, True])
def test_all_numeric_bounds_fit_together(game_name, use_maximum):
    assert_rules_fit_records(game_name, generate_extreme_rules(game_name, int(use_maximum), use_maximum=use_maximum))


def test_position_numbers_do_not_wrap_around(game_name):
    game, tested_keys = rk.Game(game_name, seed=0), set()
    while game.position().get("race", game.position()).get("round", 0) < 2:
        game.step(game.ask("random"))
    position = game.position()

    def is_unchanged_by(container, key, increment):
        original_value = container[key]
        container[key] = original_value + (increment if isinstance(original_value, int) else increment / 100)
        try:
            return rk.Game(game_name, position=position) == game
        except ValueError:
            return False
        finally:
            container[key] = original_value

    for container, key in iterate_entries(position):
        key_identity = key if isinstance(container, dict) else (key, len(container))
        if type(container[key]) in (int, float) and (key_identity not in tested_keys or EXAMPLE_MULTIPLIER > 1):
            tested_keys.add(key_identity)
            wraps_around = any(is_unchanged_by(container, key, increment) for increment in (2**32, -(2**16), 2**8))
            assert not wraps_around or is_unchanged_by(container, key, 1), key  # unless the loader ignores the key
    assert len(tested_keys) > 3
