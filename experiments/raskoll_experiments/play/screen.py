"""The parts of the play API's state that depend only on a game, its players and the viewing seat."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from raskoll_env import Game
from raskoll_env.core.presentation.page_view import Card, PageView, Panel
from raskoll_env.core.presentation.text_format import join_with_and
from raskoll_experiments.play.seating import Player

ORDINALS = ("1st", "2nd", "3rd", "4th", "5th", "6th", "7th", "8th")


def _serialize_card(card: Card) -> dict[str, Any]:
    return card._asdict() | {"chips": [chip._asdict() for chip in card.chips], "icon": card.icon and card.icon.svg()}


def serialize_panel(panel: Panel) -> dict[str, Any]:
    """Return `panel` as JSON values."""
    return panel._asdict() | {"cards": list(map(_serialize_card, panel.cards))}


def serialize_page_view(view: PageView) -> dict[str, Any]:
    """Return `view` as JSON values. One of `board` and `sheet` is `None`."""
    return {
        "board": None if isinstance(view.main, Panel) else view.main.svg(),
        "sheet": serialize_panel(view.main) if isinstance(view.main, Panel) else None,
        "status": view.status,
        "focus": view.focus,
        "panels": list(map(serialize_panel, view.panels)),
        "legend": list(map(_serialize_card, view.legend)),
    }


def format_lineup(seat_names: Sequence[str], players: Sequence[Player]) -> str:
    """Return who plays each seat, as in "Red (you) v Blue and Green (scripted)"."""
    names_by_player = defaultdict(list)
    for seat_name, player in zip(seat_names, players, strict=True):
        names_by_player["you" if player.agent is None else player.name].append(seat_name)
    return " v ".join(f"{join_with_and(names)} ({player_name})" for player_name, names in names_by_player.items())


def format_result(game: Game, seat_names: Sequence[str], human_seats: Sequence[int]) -> str:
    """Return the headline of the finished `game`. It addresses the human if there is exactly one."""
    returns, sides = game.returns, game.ruleset.rules.sides
    top_seats = [seat for seat, seat_return in enumerate(returns) if seat_return == max(returns)]
    if len(top_seats) == len(returns):
        return "A draw"
    is_draw = len({sides[seat] for seat in top_seats}) > 1
    if len(human_seats) != 1:
        top_names = join_with_and(seat_names[seat] for seat in top_seats)
        return f"A draw between {top_names}" if is_draw else f"Victory: {top_names}"
    if human_seats[0] in top_seats:
        return "You draw for first place" if is_draw else "You win!"
    rank_index = sum(seat_return > returns[human_seats[0]] for seat_return in returns)
    return f"You come {ORDINALS[rank_index]}" if len(set(returns)) > 2 else "You lose"
