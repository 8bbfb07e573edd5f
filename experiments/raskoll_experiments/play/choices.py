"""The current player's legal actions, routes and odds, described by the game's controls.

All lookahead runs in forks, so it reveals neither future dice nor hidden hands.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NotRequired, TypedDict

from raskoll_env import Event, Game
from raskoll_env.core.presentation.controls import Control, ControlRole, Route

LEG_SEPARATOR = " then "  # joins the actions of a route into its name


class Choice(TypedDict):
    """A legal action or a route as the JSON API sends it. `docs/reference/play-api.md` defines the keys."""

    action: str
    label: str
    role: ControlRole
    spot: str | None
    note: str
    group: str
    short: str
    preview: dict[str, Any] | None
    harmful: bool
    risky: bool
    friendly: bool
    warning: str


class Outcome(TypedDict):
    """One outcome of an action. `text` is empty if the outcome has no visible consequence."""

    probability: float
    text: str
    arrives: NotRequired[bool]  # only for a move


def _to_choice(game: Game, route: Route) -> Choice:
    control = route.control
    return Choice(
        action=LEG_SEPARATOR.join(route.actions),
        label=control.label,
        role=control.role,
        spot=control.spot,
        note=control.note,
        group=control.group,
        short=control.short,
        preview=control.preview._asdict() if control.preview else None,
        harmful=control.harmful,
        risky=_is_risky(game, route.actions[0]) if control.risky is None else control.risky,
        friendly=control.friendly,
        warning=control.warning,
    )


def list_action_names(game: Game) -> list[str]:
    """Return the names of the legal actions of `game`."""
    return list(map(game.action_name, game.legal_actions()))


def build_controls(game: Game, actions: Sequence[str]) -> list[Control]:
    """Return the control of each of the legal `actions`."""
    build_control, position = game.ruleset.spec.controls.build_control, game.position()
    return [build_control(game.ruleset.rules, position, action) for action in actions]


def list_choices(game: Game) -> list[Choice]:
    """Return a `Choice` for each legal action of the current player."""
    actions = list_action_names(game)
    controls = zip(actions, build_controls(game, actions), strict=True)
    return [_to_choice(game, Route((action,), control)) for action, control in controls]


def list_route_choices(game: Game) -> list[Choice]:
    """Return a `Choice` for each of the current player's routes."""
    return [_to_choice(game, route) for route in _list_routes(game)]


def _list_routes(game: Game) -> Sequence[Route]:
    return game.ruleset.spec.controls.list_routes(game.ruleset.rules, game.position())


def find_route(game: Game, name: str) -> Route | None:
    """Return the route called `name`, or the legal action of that name as a route of one action, or `None`."""
    if name in list_action_names(game):
        return Route((name,), *build_controls(game, [name]))
    return next((route for route in _list_routes(game) if LEG_SEPARATOR.join(route.actions) == name), None)


def _iterate_consequences(successor: Game, seat: int) -> Iterator[tuple[Event, str]]:
    """Yield each event of the last step that `seat` sees, with its consequence, until the next turn starts."""
    for event in successor.events:
        if seat in event.audience:
            if (
                consequence := successor.ruleset.spec.controls.describe_consequence(successor.ruleset.rules, event)
            ) is None:
                return
            yield event, consequence


def is_interrupted(successor: Game, seat: int, control: Control) -> bool:
    """Return whether the last step of `successor` stopped short the move `control` of `seat`."""
    if control.is_interruption is None:
        return False
    return any(control.is_interruption(event) for event, _ in _iterate_consequences(successor, seat))


def _is_risky(game: Game, action: str) -> bool:
    """Return whether a consequence of `action` follows a dice roll. One sample is much faster than exact odds."""
    successor = game.fork(seed=0)
    successor.step(action)
    has_rolled = False
    for event, consequence in _iterate_consequences(successor, game.player):
        has_rolled |= bool(event.dice)
        if has_rolled and consequence:
            return True
    return False


def _iterate_route_outcomes(
    game: Game, actions: Sequence[str], control: Control
) -> Iterator[tuple[float, list[str], bool]]:
    """Yield the probability, the consequences and the arrival of each way in which the move of `actions` can end."""
    try:
        outcomes = game.outcomes(actions[0])
    except ValueError as error:  # players read this message
        raise ValueError("this can go too many ways to count") from error
    for probability, successor in outcomes:
        texts = [text for _, text in _iterate_consequences(successor, game.player) if text]
        has_arrived, next_actions = not is_interrupted(successor, game.player, control), actions[1:]
        if control.continuation and successor.player == game.player and not next_actions:
            next_actions = [name for name in list_action_names(successor) if name == control.continuation]
        if successor.done or not (has_arrived and next_actions):
            yield probability, texts, has_arrived
            continue
        for later_probability, later_texts, has_arrived in _iterate_route_outcomes(successor, next_actions, control):
            yield probability * later_probability, texts + later_texts, has_arrived


def compute_odds(game: Game, action: str) -> list[Outcome]:
    """Return the exact outcomes of the legal action or route `action`, most probable first. Equal ones are merged."""
    if (route := find_route(game, action)) is None:
        raise ValueError(f"{action!r:.80} is not one of the choices")
    probabilities: defaultdict[tuple[str, bool], float] = defaultdict(float)
    for probability, texts, has_arrived in _iterate_route_outcomes(game.fork(seed=0), *route):
        probabilities[" ".join(f"{text}." for text in dict.fromkeys(texts)), has_arrived] += probability
    outcomes = []
    for (text, has_arrived), probability in sorted(probabilities.items(), key=lambda outcome: -outcome[1]):
        outcomes.append(Outcome(probability=round(probability, 12), text=text))
        if route.control.is_interruption:
            outcomes[-1]["arrives"] = has_arrived
    return outcomes
