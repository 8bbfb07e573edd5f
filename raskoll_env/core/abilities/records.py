"""The packed form of abilities, and the kernels that read it.

An ability set has bit `i` for row `i` of the `abilities` table. A piece stores its use counts in one `Int32`, as
`MAX_USE_LIMITS` counters of `COUNTER_BITS` bits.
"""

from typing import Annotated

from raskoll_env.core.abilities.terms import MAX_ABILITIES, Effect, Modifier, Trigger
from raskoll_env.core.jit.records import Int8, Int16, Int32, Int64, Record, Row, kernel

COUNTER_BITS = 4
COUNTER_MASK = (1 << COUNTER_BITS) - 1


class ConditionTest(Record):
    """A conjunction of conditions, as two condition sets."""

    tested: Int32
    expected: Int32  # the tested conditions that must be true


class UseLimit(Record):
    """A limit on the uses of an ability by each holder."""

    max_uses: Int8  # 0 if there is no limit
    counter_shift: Int8  # position of its counter in a piece's use counts


class Ability(Record):
    """A row of the `abilities` rule table. Distances are multiplied by `Vocabulary.distance_scale`."""

    against: Int64  # bit set of the opponents' rows; -1 if any opponent, or none, qualifies
    when: ConditionTest  # of the holder
    target_when: ConditionTest  # of the affected piece
    during: Int32  # roll set; -1 if any roll, or none, qualifies
    within: Int16
    near: Int16
    affects: Int8  # Target
    from_round: Int8
    per_game: UseLimit
    per_round: UseLimit
    modifiers: Annotated[Row[Int16], len(Modifier)]  # amount of each `Modifier`
    effects: Annotated[Row[Int16], len(Effect)]  # amount of each `Effect`


class AbilityTable(Record):
    """All abilities, and ability sets that index them. The sets omit disabled abilities."""

    enabled: Int32  # 0 under rules with no abilities
    everyone: Int32  # the abilities that every piece has
    with_modifier: Annotated[Row[Int32], len(Modifier)]
    with_trigger: Annotated[Row[Int32], len(Trigger)]
    game_counters: Int64  # mask of the use counters that persist between rounds
    rows: Annotated[Row[Ability], MAX_ABILITIES]


@kernel
def matches_conditions(condition_test: ConditionTest, true_conditions: int) -> bool:
    """Return whether a piece with the condition set `true_conditions` passes `condition_test`."""
    return (true_conditions & condition_test.tested) == condition_test.expected


@kernel
def get_use_count(use_limit: UseLimit, use_counts: int) -> int:
    """Return the counter of `use_limit` in a piece's `use_counts`."""
    return use_counts >> use_limit.counter_shift & COUNTER_MASK


@kernel
def _is_exhausted(use_limit: UseLimit, use_counts: int) -> bool:
    return use_limit.max_uses != 0 and get_use_count(use_limit, use_counts) >= use_limit.max_uses


@kernel
def is_available(ability: Ability, use_counts: int, round_number: int, roll: int) -> bool:
    """Return whether a holder with `use_counts` may use `ability` in `round_number`, during `roll` or `NO_ROLL`."""
    if round_number < ability.from_round or not ability.during >> roll & 1:
        return False
    return not (_is_exhausted(ability.per_game, use_counts) or _is_exhausted(ability.per_round, use_counts))


@kernel
def add_use(ability: Ability, use_counts: int) -> int:
    """Return a holder's `use_counts` after one use of `ability`, which must be available."""
    game_increment = (ability.per_game.max_uses != 0) << ability.per_game.counter_shift
    return use_counts + game_increment + ((ability.per_round.max_uses != 0) << ability.per_round.counter_shift)


@kernel
def clear_round_uses(abilities: AbilityTable, use_counts: int) -> int:
    """Return a piece's `use_counts` at the start of the next round."""
    return use_counts & abilities.game_counters


@kernel
def get_modifier_amount(ability: Ability, modifier: int, roll: int) -> int:
    """Return the amount of `modifier` in `ability`. For a modifier that lists rolls, it is 1 if `roll` is listed."""
    amount = ability.modifiers[modifier]
    return amount >> roll & 1 if modifier >= Modifier.EXTRA_DIE.value else amount
