"""Packed abilities and their use counters, under a vocabulary with fractional distances."""

from types import SimpleNamespace

import pytest

from raskoll_env.core.abilities.packing import pack_abilities, pack_ability_set
from raskoll_env.core.abilities.records import (
    AbilityTable,
    add_use,
    clear_round_uses,
    get_modifier_amount,
    is_available,
    matches_conditions,
)
from raskoll_env.core.abilities.schema import build_ability_model
from raskoll_env.core.abilities.terms import MAX_USES, NO_ROLL, Condition, Modifier, Roll, Term, Vocabulary
from raskoll_env.core.abilities.use_counts import read_use_counts, write_use_counts
from raskoll_env.core.jit.ctypes_records import create_record

Ability = build_ability_model(
    Vocabulary(
        game="a test game",
        distance_unit=("inch", "inches"),
        max_distance=30,
        default_distance=3,
        conditions={Condition.DAMAGED: "damaged", Condition.LAST: "last"},
        rolls={Roll.SKID: "skid roll", Roll.TO_HIT: "shot"},
        modifiers={
            Modifier.RANGE: Term("Added to range", "has {amount:+g} range", (-9, 9), is_distance=True),
            Modifier.REROLL: Term("Re-rolled rolls", "re-rolls a {rolls}", rolls=(Roll.SKID, Roll.TO_HIT)),
        },
        triggers={},
        effects={},
        distance_scale=100,
    )
)


def pack_table(**rows):
    abilities, record = {name: Ability(**row) for name, row in rows.items()}, create_record(AbilityTable)
    pack_abilities(abilities, record)
    return abilities, record


def test_distances_are_scaled_and_roll_lists_become_bit_sets():
    _, record = pack_table(scope={"range": -1.25, "affects": "allies", "within": 2.5, "reroll": ["to_hit"]})
    row = record.rows[0]
    assert (row.within, row.near, get_modifier_amount(row, Modifier.RANGE, NO_ROLL)) == (250, 300, -125)
    assert [get_modifier_amount(row, Modifier.REROLL, roll) for roll in (Roll.SKID, Roll.TO_HIT)] == [0, 1]


def test_ability_sets_omit_disabled_abilities():
    abilities, record = pack_table(
        off={"range": 1, "who": "everyone", "enabled": False}, own={"range": 1}, common={"range": 1, "who": "everyone"}
    )
    assert (record.enabled, record.everyone, record.with_modifier[Modifier.RANGE]) == (0b110, 0b100, 0b110)
    assert pack_ability_set(abilities, ["off", "own"]) == 0b010


def test_a_negated_condition_must_be_false():
    _, record = pack_table(scope={"range": 1, "when": ["damaged", "not_last"]})
    damaged, last = 1 << Condition.DAMAGED, 1 << Condition.LAST
    results = [matches_conditions(record.rows[0].when, conditions) for conditions in (0, damaged, damaged | last)]
    assert results == [False, True, False]


def test_round_uses_are_restored_until_the_game_limit():
    _, record = pack_table(scope={"range": 1, "uses_per_round": 2, "uses_per_game": 3, "from_round": 2})
    use_counts, uses_by_round = 0, [0] * 4
    for round_index in range(4):
        while is_available(record.rows[0], use_counts, round_index + 1, NO_ROLL):
            use_counts = add_use(record.rows[0], use_counts)
            uses_by_round[round_index] += 1
        use_counts = clear_round_uses(record, use_counts)
    assert uses_by_round == [0, 2, 1, 0]


def test_full_counters_survive_a_round_trip_through_json():
    abilities, _ = pack_table(**{name: {"uses_per_game": MAX_USES, "uses_per_round": MAX_USES} for name in "abcd"})
    document = write_use_counts(abilities, -1)
    assert document == dict.fromkeys(("uses_this_game", "uses_this_round"), dict.fromkeys("abcd", MAX_USES))
    assert read_use_counts(abilities, SimpleNamespace(**document), "piece") == -1


@pytest.mark.parametrize(
    ("use_counts", "message"), [({"scope": 2}, "over its uses_per_game = 1"), ({"other": 1}, "not an ability with")]
)
def test_invalid_use_counts_are_rejected(use_counts, message):
    abilities, _ = pack_table(scope={"range": 1, "uses_per_game": 1})
    with pytest.raises(ValueError, match=message):
        read_use_counts(abilities, SimpleNamespace(uses_this_game=use_counts, uses_this_round={}), "piece")
