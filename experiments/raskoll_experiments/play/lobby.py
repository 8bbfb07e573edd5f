"""The lobby's form: its fields, and the game that their values select. A value is only ever one of the options."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import raskoll_env as rk
from raskoll_agents.evaluation.luck import has_expert
from raskoll_agents.policies.calibration_files import find_calibration
from raskoll_agents.registry import load_action_value_agent
from raskoll_env.core.presentation.lobby import Option, select_integer
from raskoll_env.core.presentation.text_format import format_count
from raskoll_env.core.rules.game_spec import GAME_SPECS, GameSpec
from raskoll_env.core.rules.loader import DEFAULT_PRESET, list_presets
from raskoll_env.core.rules.ruleset import get_ruleset
from raskoll_env.core.validation.names import format_unknown_name
from raskoll_experiments.play.seating import EXPERT_AGENT, SCRIPTED_AGENT, PlayerNames

DIFFICULTY_STEP_PERCENT = 5
SHORT_ROUND_LIMITS = (1, 2, 3, 5)
FULL_LENGTH = Option("full", "The full game")
FULL_STRENGTH = Option("full", "Full strength")
OPPONENT_OPTIONS = (
    Option(EXPERT_AGENT, "Expert", "A trained network, at the difficulty that you choose."),
    Option(SCRIPTED_AGENT, "Scripted bot", "It follows fixed rules of thumb."),
    Option("random", "Random", "It takes any legal action."),
)


class GameSetup(NamedTuple):
    """A game's name, its rules, and the name of each seat's player."""

    game: str
    rules: rk.Rules
    player_names: PlayerNames


class LobbyForm:
    """A form that takes each field's value from `settings` if that is one of its options.

    Attributes:
        fields: The fields so far, as JSON values.
    """

    def __init__(self, settings: Mapping[str, str]) -> None:
        self._settings = settings
        self.fields: list[dict[str, Any]] = []

    def select(self, key: str, label: str, options: Sequence[Option], default: str | None = None) -> str:
        """Add the field `key`, and return its value: the setting, or else `default`, or else the first option's."""
        values = [option.value for option in options]
        value = next((value for value in (self._settings.get(key), default) if value in values), None) or values[0]
        json_options = [option._asdict() for option in options]
        self.fields.append({"key": key, "label": label, "value": value, "options": json_options})
        return value

    def require_all_settings(self) -> None:
        """Raise `ValueError` if a setting names no field, or is not one of its field's options."""
        fields_by_key = {field["key"]: field for field in self.fields}
        for key, value in self._settings.items():
            if key not in fields_by_key:
                raise ValueError(format_unknown_name("setting", key, fields_by_key))
            if value != fields_by_key[key]["value"]:
                values = [option["value"] for option in fields_by_key[key]["options"]]
                raise ValueError(format_unknown_name(key, value, values))


def select_setup(form: LobbyForm) -> GameSetup:
    """Add all of the lobby's fields to `form`, and return the setup that their values select."""
    game_options = [Option(name, spec.title, spec.controls.summary) for name, spec in GAME_SPECS.items()]
    spec = GAME_SPECS[form.select("game", "Game", game_options)]
    preset_options = [Option(name, name.replace("_", " ").capitalize()) for name in list_presets(spec.name)]
    rules = rk.load_rules(spec.name, form.select("preset", "Rules", preset_options, DEFAULT_PRESET))
    rules = _apply_changes(spec, rules, spec.controls.select_rules(rules, form) | _select_length(rules, form))
    human_seats = _select_human_seats(spec, rules, form)
    opponent = _select_opponent(spec.name, form) if len(human_seats) < rules.seats else None
    rules = _apply_changes(spec, rules, spec.controls.select_seat_rules(rules, form, human_seats))
    return GameSetup(spec.name, rules, [None if seat in human_seats else opponent for seat in range(rules.seats)])


def _apply_changes(spec: GameSpec, rules: rk.Rules, rule_changes: dict[str, Any]) -> rk.Rules:
    return rk.load_rules(spec.name, {"base": rules, **rule_changes}, warn=False) if rule_changes else rules


def _select_length(rules: rk.Rules, form: LobbyForm) -> dict[str, Any]:
    if (full_limit := getattr(rules, "max_rounds", None)) is None:
        return {}
    round_limits = (limit for limit in SHORT_ROUND_LIMITS if not isinstance(full_limit, int) or limit < full_limit)
    options = [Option(str(limit), f"At most {format_count(limit, 'round')}") for limit in round_limits]
    value = form.select("max_rounds", "Length", [FULL_LENGTH, *options])
    return {} if value == FULL_LENGTH.value else {"max_rounds": int(value)}


def _select_human_seats(spec: GameSpec, rules: rk.Rules, form: LobbyForm) -> list[int]:
    """Return the selected side's seat and the seats after it, one for each person."""
    human_count = select_integer(form, "people", "People at this screen", range(rules.seats + 1), 1)
    if human_count in (0, rules.seats):
        return list(range(human_count))
    seat_options = [Option(str(seat), name) for seat, name in enumerate(spec.controls.get_seat_names(rules))]
    first_seat = int(form.select("seat", "Your side" if human_count == 1 else "The first side", seat_options))
    return [(first_seat + offset) % rules.seats for offset in range(human_count)]


def _select_opponent(game: str, form: LobbyForm) -> str:
    options = [option for option in OPPONENT_OPTIONS if option.value != EXPERT_AGENT or has_expert(game)]
    if (name := form.select("opponent", "Opponent", options)) != EXPERT_AGENT:
        return name
    options = [
        Option(f"{score:g}", f"{score:.0%}", f"It wins about {score:.0%} of its games against the scripted bot.")
        for score in list_difficulties(game)
    ]
    options.append(FULL_STRENGTH)
    difficulty = form.select("difficulty", "Difficulty", options, options[len(options) // 2].value)
    return name if difficulty == FULL_STRENGTH.value else f"{difficulty}@{name}"


@cache
def list_difficulties(game: str) -> list[float]:
    """Return the scores at which the expert of `game` can play, in rising order, or none if it is uncalibrated."""
    expert = load_action_value_agent(EXPERT_AGENT, game)
    if (calibration := find_calibration(expert, EXPERT_AGENT, get_ruleset(game, None))) is None:
        return []
    scores = (percent / 100 for percent in range(DIFFICULTY_STEP_PERCENT, 100, DIFFICULTY_STEP_PERCENT))
    return [score for score in scores if calibration.min_score <= score < calibration.max_score]
