"""The JSON format of positions, as users write them and saved games store them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from raskoll_env.core.abilities.schema import RowNames
from raskoll_env.core.abilities.use_counts import UseCounts, write_use_counts
from raskoll_env.core.presentation.text_format import get_enum_name
from raskoll_env.core.rules.game_spec import OutcomeSummary
from raskoll_env.core.validation.models import Model, SnakeCase, StrictInteger, validate_model
from raskoll_env.skull_bash.rule_packing import unpack_square
from raskoll_env.skull_bash.schema import LeagueRules, SkullBashRules, Square
from raskoll_env.skull_bash.state import (
    MAX_MOVE,
    MAX_RUBBLE,
    MAX_TEAM_SIZE,
    NO_BASHER,
    ActionsSpent,
    BasherStatus,
    Ending,
    Phase,
    PitState,
)

Side = Annotated[StrictInteger, Field(ge=0, le=1)]
Count = Annotated[StrictInteger, Field(ge=0, le=MAX_TEAM_SIZE)]
Index = Annotated[StrictInteger, Field(ge=0, lt=MAX_TEAM_SIZE)]
PhaseName = Literal["draft", "deploy", "initiative", "activate", "act", "push_or_stun", "bonus_move", "over"]
EndingName = Literal["goal", "wipe_out", "round_cap", "points", "skull_holder"]


class BasherSchema(Model):
    """One Basher of a position."""

    square: Square | None = None  # None before deployment and once Scrapped
    archetype: Annotated[str, SnakeCase] | None = None
    carrying: bool = False
    stunned: bool | None = None  # defaults to `tokens > 0`
    tokens: Count | None = None  # defaults to `int(stunned)`
    scrapped: bool = False
    activated: bool = False
    guarding: bool = False
    skill_used: bool = False
    recovering: bool | None = None  # defaults to whether the Basher misses the current turn
    uses_this_game: UseCounts = Field(default_factory=dict)
    uses_this_round: UseCounts = Field(default_factory=dict)


class PitActivationSchema(Model):
    """The current activation. Bashers are given by their index in their team."""

    side: Side
    basher: Index
    mover: Index | None = None
    moves_left: Annotated[StrictInteger, Field(ge=0, le=MAX_MOVE)] = 0
    contested: Annotated[tuple[Index, ...], Field(max_length=MAX_TEAM_SIZE)] = ()
    moved: bool = False
    move_saved: bool = False
    spent: Annotated[Literal["nothing", "brawl", "action", "action_and_sprint"], SnakeCase] = "nothing"
    distracted: bool = False
    target: Index | None = None
    bonus_ability: Annotated[str, SnakeCase] | None = None
    bonus_started: bool = False
    fixed_abilities: RowNames = ()


Team = Annotated[tuple[BasherSchema, ...], Field(max_length=MAX_TEAM_SIZE)]


class PitPositionSchema(Model):
    """A complete position."""

    bashers: tuple[Team, Team]
    skull: Square | None = None  # defaults to the carrier's square, or else the center
    rubble: Annotated[tuple[Square, ...], Field(max_length=MAX_RUBBLE)] | None = None
    to_move: Side = 0
    round: StrictInteger | None = None
    phase: Annotated[PhaseName, SnakeCase] = "activate"
    second_turn: bool | None = None
    activations: tuple[Count, Count] | None = None
    activation: PitActivationSchema | None = None
    winner: Side | None = None
    ending: Annotated[EndingName, SnakeCase] | None = None


def parse_position(position_data: Any) -> PitPositionSchema:
    """Validate `position_data` against the schema, or raise `ValueError` naming the invalid key."""
    return validate_model(
        PitPositionSchema, dict(position_data) if isinstance(position_data, Mapping) else position_data, "position"
    )


def write_position(rules: SkullBashRules, state: PitState) -> dict[str, Any]:
    """Return `state` as a JSON position."""
    team_size = rules.team_size
    team_indices = [range(team_size), range(team_size, 2 * team_size)]
    position_data: dict[str, Any] = {
        "bashers": [
            [
                _serialize_basher(rules, state, basher_index)
                for basher_index in team
                if state.bashers[basher_index].status != BasherStatus.ABSENT
            ]
            for team in team_indices
        ],
        "skull": unpack_square(rules, state.skull),
        "to_move": int(state.player),
        "round": int(state.round_number),
        "phase": get_enum_name(Phase, state.phase),
    }
    if isinstance(rules, LeagueRules):
        position_data["rubble"] = [unpack_square(rules, state.rubble[index]) for index in range(state.rubble_count)]
        position_data["second_turn"] = bool(state.second_turn)
    else:
        position_data["activations"] = [int(state.activations[0]), int(state.activations[1])]
    if state.active != NO_BASHER:
        position_data["activation"] = _serialize_activation(team_size, state) | _serialize_ability_state(rules, state)
    if state.over:
        position_data["winner"] = None if state.winner == NO_BASHER else int(state.winner)
        position_data["ending"] = get_enum_name(Ending, state.ending)
    return position_data


def _serialize_basher(rules: SkullBashRules, state: PitState, basher_index: int) -> dict[str, Any]:
    basher = state.bashers[basher_index]
    basher_data: dict[str, Any] = {
        "square": unpack_square(rules, basher.square) if basher.status == BasherStatus.IN_PLAY else None,
        "carrying": bool(state.carrier == basher_index),
        "stunned": bool(basher.tokens),
        "scrapped": bool(basher.status == BasherStatus.SCRAPPED),
        "activated": bool(basher.activated),
        "guarding": bool(basher.guarding),
    }
    if rules.abilities:
        basher_data |= write_use_counts(rules.abilities, state.ability_uses[basher_index])
    if not isinstance(rules, LeagueRules):
        return basher_data
    return basher_data | {
        "archetype": list(rules.archetypes)[basher.archetype],
        "tokens": int(basher.tokens),
        "recovering": bool(basher.recovering),
        "skill_used": bool(basher.skill_used),
    }


def _serialize_activation(team_size: int, state: PitState) -> dict[str, Any]:
    def to_team_index(basher_index: int) -> int | None:
        return None if basher_index == NO_BASHER else int(basher_index) % team_size

    return {
        "side": int(state.active) // team_size,
        "basher": to_team_index(state.active),
        "mover": to_team_index(state.mover),
        "moves_left": int(state.moves_left),
        "contested": [
            basher_index % team_size
            for basher_index in range(2 * team_size)
            if int(state.contested) >> basher_index & 1
        ],
        "moved": bool(state.moved),
        "move_saved": bool(state.move_saved),
        "spent": get_enum_name(ActionsSpent, state.spent),
        "distracted": bool(state.distracted),
        "target": to_team_index(state.target),
    }


def _serialize_ability_state(rules: SkullBashRules, state: PitState) -> dict[str, Any]:
    """Return the keys of an activation that abilities have set."""
    names = list(rules.abilities)
    activation_data = {
        "bonus_ability": state.bonus_ability and names[state.bonus_ability - 1],
        "bonus_started": bool(state.bonus_started),
        "fixed_abilities": [name for index, name in enumerate(names) if int(state.fixed_abilities) >> index & 1],
    }
    return {key: value for key, value in activation_data.items() if value}


def summarize_outcomes(rules: SkullBashRules, states: Any) -> OutcomeSummary:
    """Return the ending and round count of each finished game in the record array `states`."""
    return OutcomeSummary.from_arrays(Ending, states["ending"], states["round_number"])
