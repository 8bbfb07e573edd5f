"""The ability terms of the race, the campaign and Skirmish, and the schemas of their `abilities` tables."""

from collections.abc import Iterator
from dataclasses import replace

from pydantic import model_validator

from raskoll_env.burnt_earth.kernels.catalogue import MAX_DAMAGE, MAX_FOOT_MOVE, MAX_MOVE_BONUS, MAX_RANGE
from raskoll_env.burnt_earth.kernels.geometry import INCH
from raskoll_env.core.abilities.schema import AbilityRules, build_ability_model
from raskoll_env.core.abilities.terms import (
    ROLE_CONDITIONS,
    Condition,
    Effect,
    Modifier,
    Roll,
    Target,
    Term,
    Trigger,
    Vocabulary,
    get_term_name,
    parse_condition,
)
from raskoll_env.core.validation.errors import require

MAX_ROLL_BONUS = 5
MAX_ABILITY_MOVE = MAX_FOOT_MOVE  # inches of a push or a bonus move

_ROLL_BOUNDS = -MAX_ROLL_BONUS, MAX_ROLL_BONUS
_OTHER_PIECES = Target.OPPONENT, Target.ALLIES, Target.ENEMIES
_FOOT_ROLLS = {Roll.TO_HIT: "roll to hit", Roll.CONTEST: "melee roll"}
_ROAD_ROLLS = _FOOT_ROLLS | {Roll.SKID: "skid roll", Roll.MOVE: "movement roll"}


def _define_modifiers(rolls: tuple[Roll, ...]) -> dict[Modifier, Term]:
    """Return the modifiers of a game that has `rolls`."""
    modifiers = {
        Modifier.MOVE: Term(
            "Inches added to a rig's movement roll, or to a character's Move",
            'has {amount:+}" Move',
            (-MAX_MOVE_BONUS, MAX_MOVE_BONUS),
            is_in_roll=False,
        ),
        Modifier.TO_HIT: Term("Added to the roll of a shot, a strike or a ram", "has {amount:+} to hit", _ROLL_BOUNDS),
        Modifier.CONTEST: Term("Added to a melee roll", "has {amount:+} on melee rolls", _ROLL_BOUNDS),
        Modifier.SKID: Term(
            "Added to the roll of a skid, drift or Pivot", "has {amount:+} on skid rolls", _ROLL_BOUNDS
        ),
        Modifier.DAMAGE: Term(
            "Added to the damage of an attack; with a trigger, the damage taken",
            "deals {amount:+} damage",
            (-MAX_DAMAGE, MAX_DAMAGE),
        ),
        Modifier.RANGE: Term(
            "Inches added to the range of a gun",
            'has {amount:+g}" range with guns',
            (-MAX_RANGE, MAX_RANGE),
            is_distance=True,
            is_in_roll=False,
            has_uses=False,
        ),
        Modifier.RESILIENCE: Term(
            "Added to the total damage that it takes to remove a piece",
            "has {amount:+} Resilience",
            (-MAX_DAMAGE, MAX_DAMAGE),
            is_in_roll=False,
            has_uses=False,
        ),
        Modifier.EXTRA_DIE: Term(
            "The rolls that have an extra die: a movement roll adds it, and any other keeps the highest",
            "has an extra die in any {rolls}",
            rolls=rolls,
        ),
        Modifier.REROLL: Term(
            "The rolls that are re-rolled once if they fail; the player chooses for a movement roll",
            "has a re-roll in any {rolls}",
            rolls=rolls,
        ),
        Modifier.WINS_TIES: Term(
            "The rolls that it wins if both sides succeed with equal totals",
            "wins a tie between two successes in a {rolls}",
            rolls=(Roll.CONTEST,),
        ),
    }
    return {modifier: term for modifier, term in modifiers.items() if modifier != Modifier.SKID or Roll.SKID in rolls}


ROAD_VOCABULARY = Vocabulary(
    game="a race or a campaign",
    distance_unit=("inch", "inches"),
    max_distance=MAX_RANGE,
    default_distance=3,
    distance_scale=INCH,
    conditions={
        Condition.ATTACKING: "attacking",
        Condition.DEFENDING: "defending",
        Condition.DAMAGED: "damaged",
        Condition.STUNNED: "stunned",
        Condition.OUTNUMBERED: "outnumbered within {near}",
        Condition.NEAR_ALLY: "within {near} of an ally",
        Condition.NEAR_ENEMY: "within {near} of an enemy",
        Condition.LEADING: "in the lead",
        Condition.LAST: "last",
    },
    rolls=_ROAD_ROLLS,
    modifiers=_define_modifiers(tuple(_ROAD_ROLLS)),
    triggers={
        Trigger.ACTIVATION: "at the start of its turn",
        Trigger.WIN: "when it wins a {roll}",
        Trigger.LOSE: "when it loses a {roll}",
        Trigger.HIT: "when it is hit",
        Trigger.REMOVED: "when it is put out of the game",
    },
    effects={
        Effect.HEAL: Term("Health regained", "regains {amount} Health", (0, MAX_DAMAGE)),
        Effect.PUSH: Term(
            "Inches pushed away from the holder",
            'is pushed {amount:g}" away',
            (0, MAX_ABILITY_MOVE),
            is_distance=True,
            targets=_OTHER_PIECES,
        ),
        Effect.STUN: Term("Whether it misses its next turn or activation", "is stunned"),
        Effect.DAMAGE: Term("Damage taken", "takes {amount} damage", (0, MAX_DAMAGE)),
        Effect.SCRAP: Term("Scrap gained by its seat", "gains {amount} Scrap", (0, MAX_DAMAGE)),
        Effect.BONUS_MOVE: Term("Inches of a free move", 'gets a bonus move of {amount}"', (0, MAX_ABILITY_MOVE)),
    },
)
FOOT_VOCABULARY = replace(
    ROAD_VOCABULARY,
    game="Skirmish",
    rolls=_FOOT_ROLLS,
    modifiers=_define_modifiers(tuple(_FOOT_ROLLS)),
    triggers={**ROAD_VOCABULARY.triggers, Trigger.ACTIVATION: "at the start of its activation"},
)

# A case is a roll, and the role condition that is true of a piece in it, which is `None` if it has no opponent.
type _RollCase = tuple[Roll, Condition | None]

_MELEE_CASES: list[_RollCase] = [(Roll.CONTEST, Condition.ATTACKING), (Roll.CONTEST, Condition.DEFENDING)]
_ATTACK_CASES: list[_RollCase] = [(Roll.TO_HIT, Condition.ATTACKING), *_MELEE_CASES]
_ALL_CASES: list[_RollCase] = [*_ATTACK_CASES, (Roll.SKID, None), (Roll.MOVE, None)]
_CASES_BY_TRIGGER: dict[Trigger | None, list[_RollCase]] = {
    Trigger.WIN: [*_ATTACK_CASES, (Roll.SKID, None)],
    Trigger.LOSE: [*_ATTACK_CASES, (Roll.SKID, None)],
    Trigger.HIT: [(Roll.TO_HIT, Condition.DEFENDING), *_MELEE_CASES],
}


def _iterate_rolled_terms(ability: AbilityRules) -> Iterator[tuple[str, list[_RollCase]]]:
    """Yield the label and the cases of each term of `ability` that applies only in rolls."""
    if ability.trigger in _CASES_BY_TRIGGER:
        yield f'on = "{ability.on}"', _CASES_BY_TRIGGER[ability.trigger]
    for modifier, value in ability.modifiers.items():
        key = get_term_name(modifier)
        if modifier == Modifier.DAMAGE:
            yield key, _ATTACK_CASES
        elif ability.terms[key].is_in_roll:
            for roll_name in value if isinstance(value, tuple) else [key]:
                label = key if roll_name == key else f'{key} = ["{roll_name}"]'
                yield label, [case for case in _ALL_CASES if get_term_name(case[0]) == roll_name]


def _allows_role(condition_names: tuple[str, ...], role: Condition | None) -> bool:
    tests = map(parse_condition, condition_names)
    return all((condition == role) == is_true for condition, is_true in tests if condition in ROLE_CONDITIONS)


def _matches_case(ability: AbilityRules, roll: Roll, role: Condition | None) -> bool:
    """Return whether `ability` can apply when the piece that its term is about has `role` in `roll`."""
    own_tests, opponent_tests = ability.when, ability.target_when
    if ability.trigger is None and ability.target != Target.HOLDER:  # the affected piece makes the roll
        own_tests, opponent_tests = opponent_tests, own_tests
    if roll not in ability.VOCABULARY.rolls or (ability.during and get_term_name(roll) not in ability.during):
        return False
    if ability.target != Target.OPPONENT:
        return _allows_role(own_tests, role)
    opponent_role = Condition.DEFENDING if role == Condition.ATTACKING else Condition.ATTACKING
    return role is not None and _allows_role(own_tests, role) and _allows_role(opponent_tests, opponent_role)


def list_possible_rolls(ability: AbilityRules) -> list[set[Roll]]:
    """Return, for each term of `ability` that applies only in rolls, the rolls in which it can apply."""
    return [
        {roll for roll, role in cases if _matches_case(ability, roll, role)}
        for _, cases in _iterate_rolled_terms(ability)
    ]


def _validate_reachability(ability: AbilityRules) -> None:
    """Raise `ValueError` if the other keys of `ability` exclude every situation in which one of its terms applies."""
    for label, cases in _iterate_rolled_terms(ability):
        case_texts = (
            f"{get_term_name(roll)} {'with no opponent' if role is None else f'while {get_term_name(role)}'}"
            for roll, role in cases
            if roll in ability.VOCABULARY.rolls
        )
        require(
            any(_matches_case(ability, *case) for case in cases),
            f"{label} can never apply with these values of affects, during, when and target_when; it applies only to "
            f"a piece in these rolls: {', '.join(case_texts)}",
        )
    require(
        ability.trigger != Trigger.ACTIVATION or "stunned" not in ability.when,
        'on = "activation" cannot have the condition stunned, because a stunned piece does not activate',
    )
    if ability.trigger == Trigger.REMOVED:
        depends_on_roll = ability.during or ability.conditions & ROLE_CONDITIONS
        require(not depends_on_roll, 'on = "removed" cannot have during, attacking or defending')
        for effect in ability.effects if ability.target == Target.HOLDER else ():
            message = f'with on = "removed", {get_term_name(effect)} needs another value of affects than "holder"'
            require(effect == Effect.SCRAP, message)


def _validate_modifier_keys(ability: AbilityRules) -> None:
    """Raise `ValueError` for a combination of modifiers and other keys that does not mean what it appears to."""
    modifiers = ability.modifiers
    if Modifier.DAMAGE in modifiers and ability.target == Target.HOLDER and "defending" in ability.when:
        require(
            bool(ability.during),
            'damage is the damage that the affected piece deals; add affects = "opponent" to change the damage that a '
            'defending holder takes, or during = ["contest"] to change the damage that it deals in a melee',
        )
    changes_speed = Modifier.MOVE in modifiers or "move" in modifiers.get(Modifier.EXTRA_DIE, ())
    if changes_speed and "move" in modifiers.get(Modifier.REROLL, ()):
        require(
            not ability.has_use_limit,
            'with a use limit, reroll = ["move"] must be in a separate ability from move and extra_die = ["move"]',
        )


def _validate_terms(ability: AbilityRules) -> AbilityRules:
    _validate_reachability(ability)
    _validate_modifier_keys(ability)
    return ability


class RoadAbility(build_ability_model(ROAD_VOCABULARY)):  # type: ignore[misc]
    """A row of `abilities` in a race or a campaign."""

    _terms_validator = model_validator(mode="after")(_validate_terms)


class FootAbility(build_ability_model(FOOT_VOCABULARY)):  # type: ignore[misc]
    """A row of `abilities` in Skirmish."""

    _terms_validator = model_validator(mode="after")(_validate_terms)
