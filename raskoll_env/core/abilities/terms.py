"""The terms of abilities in all games, and `Vocabulary`, which selects and words the terms of one game.

A rules file spells a term as its member name in lower case.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

MAX_ABILITIES = 16
MAX_USE_LIMITS = 8  # `uses_per_game` and `uses_per_round` keys in all abilities, each of which needs a counter
MAX_USES = 15
MAX_FROM_ROUND = 100

NEGATION_PREFIX = "not_"


class Target(IntEnum):
    """The pieces that an ability affects."""

    HOLDER = 0
    OPPONENT = 1  # the holder's opponent in the roll
    ALLIES = 2  # in range, excluding the holder
    ENEMIES = 3  # in range


class Condition(IntEnum):
    """A fact about a piece, and its bit index in a condition set."""

    ATTACKING = 0
    DEFENDING = 1
    CARRYING = 2
    GUARDING = 3
    DAMAGED = 4
    STUNNED = 5
    OUTNUMBERED = 6
    NEAR_ALLY = 7
    NEAR_ENEMY = 8
    OWN_HALF = 9
    ENEMY_HALF = 10
    LEADING = 11
    LAST = 12


class Roll(IntEnum):
    """A type of roll, and its bit index in a roll set."""

    BRAWL = 0
    CONTEST = 1
    PASS = 2
    SKID = 3
    TO_HIT = 4
    MOVE = 5


NO_ROLL = 15  # the roll type of a situation outside any roll; greater than every `Roll`


class Modifier(IntEnum):
    """A quantity that an ability without a trigger changes. A roll's bonus has the name and value of its `Roll`."""

    BRAWL = 0
    CONTEST = 1
    PASS = 2
    SKID = 3
    TO_HIT = 4
    MOVE = 5
    RESILIENCE = 6
    DAMAGE = 7
    RANGE = 8
    # The amount of each of these is a roll set.
    EXTRA_DIE = 9
    REROLL = 10
    WINS_TIES = 11


class Trigger(IntEnum):
    """An event of the holder that causes an ability's effects."""

    ACTIVATION = 0
    WIN = 1
    LOSE = 2
    HIT = 3
    REMOVED = 4
    PICK_UP = 5


class Effect(IntEnum):
    """A result of a trigger. An ability's effects resolve in this order."""

    HEAL = 0
    PUSH = 1
    STUN = 2
    DAMAGE = 3
    SCRAP = 4
    BONUS_MOVE = 5


ROLE_CONDITIONS = frozenset({Condition.ATTACKING, Condition.DEFENDING})
TRIGGERS_OUTSIDE_ROLLS = frozenset({Trigger.ACTIVATION, Trigger.PICK_UP})
EXCLUSIVE_CONDITIONS = (
    ROLE_CONDITIONS,
    frozenset({Condition.OWN_HALF, Condition.ENEMY_HALF}),
    frozenset({Condition.LEADING, Condition.LAST}),
)


class Term(NamedTuple):
    """A modifier or an effect in one game.

    Attributes:
        description: The comment above its key in a rules file.
        phrase: A predicate for players, with a piece as its subject. It may use `{amount}`, `{s}` for the plural
            suffix of the amount, and `{rolls}`.
        bounds: The least and greatest amount. With `(0, 1)` the key is a boolean.
        is_distance: Whether the amount is a distance, which `Vocabulary.distance_scale` applies to.
        rolls: For `EXTRA_DIE`, `REROLL` and `WINS_TIES`, the rolls that the key may list.
        is_in_roll: Whether a modifier is read during a roll, so that it can depend on the roll and the opponent.
        has_uses: Whether a modifier can have a use limit.
        targets: The valid values of `affects`.
        triggers: For an effect, the valid values of `on`.
    """

    description: str
    phrase: str
    bounds: tuple[int, int] = (0, 1)
    is_distance: bool = False
    rolls: Collection[Roll] = ()
    is_in_roll: bool = True
    has_uses: bool = True
    targets: Collection[Target] = tuple(Target)
    triggers: Collection[Trigger] = tuple(Trigger)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The terms that apply to one game, with their wording for players.

    Attributes:
        game: The game's name in error messages.
        distance_unit: The singular and the plural of the unit of `within` and `near`.
        max_distance: The greatest `within` and `near`.
        default_distance: The default `within` and `near`.
        conditions: The phrase that follows "it is" for each condition. It may use `{near}`, a distance with its unit.
        rolls: The noun of each roll, without an article.
        modifiers: The modifiers.
        triggers: The clause of each trigger, such as "when it wins a {roll}".
        effects: The effects.
        opponent_kind: The type of row that `against` lists, or `None` if the game has no such key.
        distance_scale: The kernels' units in one `distance_unit`. Above 1, distances may be fractional.
    """

    game: str
    distance_unit: tuple[str, str]
    max_distance: int
    default_distance: int
    conditions: Mapping[Condition, str]
    rolls: Mapping[Roll, str]
    modifiers: Mapping[Modifier, Term]
    triggers: Mapping[Trigger, str]
    effects: Mapping[Effect, Term]
    opponent_kind: str | None = None
    distance_scale: int = 1


def get_term_name(term: IntEnum) -> str:
    """Return the spelling of `term` in a rules file."""
    return term.name.lower()


def parse_condition(name: str) -> tuple[Condition, bool]:
    """Return the condition that `name` tests, and whether it must be true."""
    return Condition[name.removeprefix(NEGATION_PREFIX).upper()], not name.startswith(NEGATION_PREFIX)
