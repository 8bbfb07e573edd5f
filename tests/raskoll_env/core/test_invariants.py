import pytest

import raskoll_env as rk
from raskoll_env.core.validation.models import build_key_schemas
from tests.support.invariants import play_and_hash_games
from tests.support.out_of_bounds import read_health, start_with_invalid_rule_index
from tests.support.random_rules import generate_extreme_rules, generate_random_rules
from tests.support.soak import run_soak

RANDOM_CASE_COUNT = 10
RULE_FACTORIES = {
    "rulebook": rk.load_rules,
    "least": lambda name: generate_extreme_rules(name, 0, use_maximum=False),
    "greatest": lambda name: generate_extreme_rules(name, 1, use_maximum=True),
    **{
        f"random-{seed}": lambda name, seed=seed: generate_random_rules(name, seed) for seed in range(RANDOM_CASE_COUNT)
    },
}


def assert_invariants_hold(run_with_bounds_checks, name, rules, seed):
    print(rules.model_dump_json())
    digest = run_with_bounds_checks(play_and_hash_games, name, rules, seed, True)
    assert play_and_hash_games(name, rules, seed, check_invariants=False) == digest


@pytest.mark.parametrize("case_name", RULE_FACTORIES)
def test_invariants_hold_with_and_without_bounds_checks(run_with_bounds_checks, game_name, case_name):
    assert_invariants_hold(
        run_with_bounds_checks, game_name, RULE_FACTORIES[case_name](game_name), list(RULE_FACTORIES).index(case_name)
    )


def test_invariants_hold_in_variants(run_with_bounds_checks, variant):
    assert_invariants_hold(run_with_bounds_checks, *variant, seed=0)


def test_soak_finishes_all_started_games(game_name):
    soak_counts = run_soak(game_name, None, seed=0, step_count=100, slot_count=4)
    assert soak_counts["games"] >= 4
    assert soak_counts["steps"] >= max(100, soak_counts["longest"])
    assert soak_counts["examined"] == 1


def test_generated_cases_cover_every_rule_key(game_name):
    rule_documents = [create_rules(game_name).model_dump(mode="json") for create_rules in RULE_FACTORIES.values()]
    for key, schema_node in build_key_schemas(type(rk.load_rules(game_name))).items():
        if key == "abilities":  # each game's tests sample its own
            continue
        key_values = [rule_document.get(key, schema_node.get("default")) for rule_document in rule_documents]
        assert any(value != key_values[0] for value in key_values), key
        for alternative in schema_node.get("anyOf", [schema_node]):
            options = [False, True] if alternative.get("type") == "boolean" else alternative.get("enum", [])
            assert all(option in key_values for option in options), key
            if alternative.get("type") == "array":
                assert any(isinstance(value, list) for value in key_values), key
            if "maximum" in alternative:
                assert {alternative["minimum"], alternative["maximum"]} <= set(filter(_is_number, key_values)), key


def _is_number(value):
    return isinstance(value, int | float)


def test_only_shape_keys_change_space_shapes(game_and_style):
    name, observation_style = game_and_style
    rulebook_ruleset = rk.Game(name, observation=observation_style).ruleset
    for seed in range(RANDOM_CASE_COUNT):
        edited_ruleset = rk.Game(
            name, generate_random_rules(name, seed, vary_shapes=False), observation=observation_style
        ).ruleset
        assert (edited_ruleset.layout, edited_ruleset.action_count) == (
            rulebook_ruleset.layout,
            rulebook_ruleset.action_count,
        )


@pytest.mark.parametrize(("crew_index", "member_index"), [(2, 0), (0, 3), (0, -4)])
def test_bounds_checks_detect_invalid_index_in_nested_record(run_with_bounds_checks, crew_index, member_index):
    assert run_with_bounds_checks(read_health, 1, 2) == 0
    with pytest.raises(IndexError):
        run_with_bounds_checks(read_health, crew_index, member_index)


def test_bounds_checked_process_loads_checked_kernels(run_with_bounds_checks, game_name):
    with pytest.raises(IndexError):
        run_with_bounds_checks(start_with_invalid_rule_index, game_name)
