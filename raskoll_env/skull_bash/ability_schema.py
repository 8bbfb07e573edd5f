"""The terms of abilities in each edition, and the schemas of their `abilities` tables."""

from dataclasses import replace
from typing import Any, Self

from pydantic import model_validator

from raskoll_env.core.abilities.schema import build_ability_model
from raskoll_env.core.abilities.terms import (
    TRIGGERS_OUTSIDE_ROLLS,
    Condition,
    Effect,
    Modifier,
    Roll,
    Target,
    Term,
    Trigger,
    Vocabulary,
)
from raskoll_env.core.kernel.probability import MAX_DICE
from raskoll_env.core.rules.schema import define_optional_rule
from raskoll_env.core.validation.errors import require
from raskoll_env.core.validation.models import Model
from raskoll_env.skull_bash.kernels.grid import MAX_LEG_LENGTH
from raskoll_env.skull_bash.state import MAX_BRAWL, MAX_MOVE, MAX_PASS_RANGE, MAX_RESILIENCE

_OPPOSED_ROLLS = (Roll.BRAWL, Roll.CONTEST)

# The conditions that hold for the holder at a trigger, and the pairs that never hold together.
_CONDITIONS_BY_TRIGGER = {
    Trigger.ACTIVATION: ("not_stunned", "not_guarding"),
    Trigger.PICK_UP: ("carrying", "not_stunned"),
}
_EXCLUSIVE_PAIRS = (
    ("stunned", "guarding"),
    ("stunned", "carrying"),
    *((name, f"not_{name}") for name in ("stunned", "guarding", "carrying")),
)


def _define_bonus(description: str, phrase: str, max_amount: int, is_in_roll: bool = True) -> Term:
    """Return a signed modifier. One that is read outside a roll is a standing value, and has no uses."""
    return Term(description, phrase, (-max_amount, max_amount), is_in_roll=is_in_roll, has_uses=is_in_roll)


PIT_BRAWL_VOCABULARY = Vocabulary(
    game="pit_brawl",
    distance_unit=("square", "squares"),
    max_distance=MAX_PASS_RANGE,
    default_distance=1,
    conditions={
        Condition.ATTACKING: "attacking",
        Condition.DEFENDING: "defending",
        Condition.CARRYING: "carrying the Skull",
        Condition.GUARDING: "on Block",
        Condition.STUNNED: "stunned",
        Condition.OUTNUMBERED: "outnumbered within {near}",
        Condition.NEAR_ALLY: "within {near} of a standing ally",
        Condition.NEAR_ENEMY: "within {near} of a standing enemy",
        Condition.OWN_HALF: "in its own half",
        Condition.ENEMY_HALF: "in the enemy's half",
    },
    rolls={Roll.BRAWL: "Brawl", Roll.CONTEST: "contest", Roll.PASS: "pass"},
    modifiers={
        Modifier.MOVE: _define_bonus("Added to Move", "has {amount:+} Move", MAX_MOVE, False)._replace(has_uses=True),
        Modifier.BRAWL: _define_bonus("Added to its Brawl rolls", "has {amount:+} in Brawls", MAX_BRAWL),
        Modifier.CONTEST: _define_bonus("Added to its contest rolls", "has {amount:+} in contests", MAX_BRAWL),
        Modifier.PASS: _define_bonus(
            "How much easier its passes are", "has {amount:+} in its favour on passes", MAX_BRAWL
        ),
        Modifier.RANGE: _define_bonus("Added to its pass range", "has {amount:+} pass range", MAX_PASS_RANGE, False),
        Modifier.EXTRA_DIE: Term(
            f"Rolls in which it adds a die, up to {MAX_DICE} dice",
            "rolls an extra die in a {rolls}",
            rolls=_OPPOSED_ROLLS,
        ),
        Modifier.REROLL: Term(
            "Rolls that it re-rolls after failing",
            "gets a re-roll after a failed {rolls}",
            rolls=(*_OPPOSED_ROLLS, Roll.PASS),
        ),
        Modifier.WINS_TIES: Term("Rolls in which it wins ties", "wins a tied {rolls}", rolls=_OPPOSED_ROLLS),
    },
    triggers={
        Trigger.ACTIVATION: "when it activates",
        Trigger.PICK_UP: "when it picks up the Skull",
        Trigger.WIN: "when it wins a {roll}",
        Trigger.LOSE: "when it loses a {roll}",
        Trigger.HIT: "when it is stunned or pushed by an enemy",
        Trigger.REMOVED: "when it is Scrapped",
    },
    effects={
        Effect.HEAL: Term("The target recovers from its stun", "gets back up"),
        Effect.PUSH: Term(
            "Squares that the target is pushed",
            "is pushed {amount} square{s} away",
            (0, MAX_LEG_LENGTH),
            targets=(Target.OPPONENT, Target.ALLIES, Target.ENEMIES),
        ),
        Effect.STUN: Term("The target is stunned, unless it already is", "is stunned"),
        Effect.SCRAP: Term("The target is Scrapped", "is Scrapped"),
        Effect.BONUS_MOVE: Term(
            "Squares in an optional bonus move",
            "may run {amount} square{s} at once",
            (0, MAX_LEG_LENGTH),
            targets=(Target.HOLDER,),
            triggers=(Trigger.ACTIVATION, Trigger.PICK_UP, Trigger.WIN, Trigger.LOSE),
        ),
    },
)

LEAGUE_VOCABULARY = replace(
    PIT_BRAWL_VOCABULARY,
    game="league",
    conditions={
        **PIT_BRAWL_VOCABULARY.conditions,
        Condition.GUARDING: "on Guard",
        Condition.DAMAGED: "holding a Stunned Token",
        Condition.LEADING: "on the side that leads on points",
        Condition.LAST: "on the side that trails on points",
    },
    modifiers={
        **PIT_BRAWL_VOCABULARY.modifiers,
        Modifier.RESILIENCE: _define_bonus("Added to Resilience", "has {amount:+} Resilience", MAX_RESILIENCE, False),
        Modifier.DAMAGE: _define_bonus(
            "Added to the Stunned Tokens that it deals; with `on`, the tokens that the target takes",
            "deals {amount:+} Stunned Token{s} when it wins",
            MAX_RESILIENCE,
        ),
    },
    effects={
        **PIT_BRAWL_VOCABULARY.effects,
        Effect.HEAL: Term(
            "Stunned Tokens that the target sheds", "sheds {amount} Stunned Token{s}", (0, MAX_RESILIENCE)
        ),
        Effect.DAMAGE: Term("Stunned Tokens that the target takes", "takes {amount} Stunned Token{s}"),
    },
    opponent_kind="archetype",
)

_PitBrawlKeys = build_ability_model(PIT_BRAWL_VOCABULARY)
_LeagueKeys = build_ability_model(LEAGUE_VOCABULARY)


class _SkullBashKeys(Model):
    """The key and the checks that both editions add to `AbilityRules`."""

    fixed_at_activation: bool = define_optional_rule(
        False, "It is tested as the affected Basher activates, and then lasts for that activation"
    )

    @property
    def timing_text(self) -> str:
        """See `AbilityRules.timing_text`."""
        return "Check this as a Basher activates: it lasts for that activation only." * self.fixed_at_activation

    @model_validator(mode="after")
    def _validate_edition_terms(self) -> Self:
        _validate_effects(self)
        _validate_modifiers(self)
        _validate_reachability(self)
        return self


def _validate_effects(ability: Any) -> None:
    if Effect.BONUS_MOVE in ability.effects:
        require(len(ability.effects) == 1, "bonus_move cannot have another effect; put that in a separate ability")
        require(
            ability.trigger in TRIGGERS_OUTSIDE_ROLLS or ability.during == ("brawl",),
            f'bonus_move with on = "{ability.on}" needs during = ["brawl"]',
        )
    if ability.trigger == Trigger.REMOVED and ability.effects:
        require(ability.target != Target.HOLDER, 'on = "removed" needs another value of affects than "holder"')


def _validate_modifiers(ability: Any) -> None:
    has_limit, modifiers = ability.has_use_limit, ability.modifiers
    if has_limit and len(modifiers) > 1:
        require(
            modifiers.keys().isdisjoint((Modifier.MOVE, Modifier.DAMAGE)),
            "move and damage each spend their own uses, so with a use limit they need a separate ability",
        )
    if ability.fixed_at_activation:
        require(
            ability.trigger is None and not (has_limit or ability.roll_keys),
            f"fixed_at_activation cannot have {', '.join(ability.roll_keys) or 'a trigger or a use limit'}",
        )
    if Modifier.PASS in modifiers or "pass" in (*ability.reroll, *ability.during):
        is_defending = "defending" in (*ability.when, *ability.target_when)
        require(
            not (is_defending or ability.opponent_names or ability.target == Target.OPPONENT),
            'a pass has no opponent, so it cannot have defending, against or affects = "opponent"',
        )


def is_pass_only(ability: Any) -> bool:
    """Return whether `ability` works only when a Basher passes."""
    if ability.trigger is not None or ability.during:
        return bool(ability.during == ("pass",))
    return bool(ability.terms) and all(
        key in ("pass", "range") or getattr(ability, key) == ("pass",) for key in ability.terms
    )


def _validate_reachability(ability: Any) -> None:
    """Reject an ability whose conditions, trigger and terms never occur together."""
    conditions_by_key = {"when": list(ability.when), "target_when": list(ability.target_when)}
    conditions_by_key["when"] += _CONDITIONS_BY_TRIGGER.get(ability.trigger, ())
    rolling_key = "target_when" if ability.is_area and ability.trigger is None else "when"
    if is_pass_only(ability):
        conditions_by_key[rolling_key] += ["carrying"] * (not ability.fixed_at_activation)
        require(
            Modifier.DAMAGE not in ability.modifiers and ability.trigger not in (Trigger.HIT, Trigger.REMOVED),
            'a pass stuns nobody, so during = ["pass"] cannot have the modifier damage, on = "hit" or on = "removed"',
        )
    for key, names in conditions_by_key.items():
        conditions = {name.replace("damaged", "stunned") for name in names}
        for first_name, second_name in _EXCLUSIVE_PAIRS:
            require(
                not {first_name, second_name} <= conditions,
                f"{key} is never true here: the Basher would be both {first_name} and {second_name}",
            )
    require(
        not {"not_attacking", "not_defending"} <= set(conditions_by_key[rolling_key]),
        f"{rolling_key} is never true in a roll, because it lists both not_attacking and not_defending",
    )
    if Effect.HEAL in ability.effects and ability.target == Target.HOLDER:
        require(
            ability.trigger not in _CONDITIONS_BY_TRIGGER,
            f'the holder is never stunned at on = "{ability.on}", so heal needs on = "hit" or affects = "allies"',
        )


class PitBrawlAbility(_SkullBashKeys, _PitBrawlKeys):  # type: ignore[misc, valid-type]
    """One row of Pit Brawl's `abilities` table."""


class LeagueAbility(_SkullBashKeys, _LeagueKeys):  # type: ignore[misc, valid-type]
    """One row of League's `abilities` table."""
