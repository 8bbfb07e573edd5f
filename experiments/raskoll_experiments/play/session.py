"""A play session: the players of one game, its history, and the view that the screen shows."""

import json
import random
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from raskoll_env import Agent, Event, Game, Replay
from raskoll_env.core.presentation.controls import Route
from raskoll_env.core.presentation.picture import PUBLIC_VIEWER, Scene
from raskoll_env.core.serialization.saved_game import write_saved_game
from raskoll_experiments.play import choices, screen
from raskoll_experiments.play.hints import Hint, list_hints
from raskoll_experiments.play.seating import SCRIPTED_AGENT, Player, list_player_names

__all__ = ["Player", "Session"]

SEED_BITS = 53  # JSON readers keep no more


class _HistoryEntry(NamedTuple):
    """A decision and the game after it, including its RNG state. The first entry has no seat or action."""

    game: Game
    events: list[Event]
    seat: int | None = None
    action: str | None = None
    is_selection: bool = False  # a human has only selected a piece, and may select another instead
    is_later_leg: bool = False  # the action continues the route of the previous entry, and is undone with it


type _History = list[_HistoryEntry]


class Session:
    """A game between humans and agents. A method that raises `ValueError` leaves the session unchanged.

    Args:
        game: The game to start from.
        players: One player for each seat.
        adviser: The agent that gives hints.
        seed: The seed from which restarted and resumed games draw theirs. By default they are unpredictable.

    Attributes:
        revision: A counter that increases with every change.
        human_seats: The seats that no agent plays.
        autosave_path: The file that `enable_autosave` named, or `None`.
    """

    def __init__(self, game: Game, players: Sequence[Player], adviser: Agent, seed: int | None = None) -> None:
        if len(players) != game.num_players:
            raise ValueError(f"the game has {game.num_players} seats, not {len(players)}")
        self.players, self.adviser = players, adviser
        self.revision = 0
        self.human_seats = [seat for seat, player in enumerate(players) if player.agent is None]
        # A finished game's replay holds its seed, which must not predict the next game's.
        self._seed_generator = random.SystemRandom() if seed is None else random.Random(seed)
        self.autosave_path: Path | None = None
        self._revealed_seat = PUBLIC_VIEWER  # the human whose hidden information a shared screen shows
        self._history = [_HistoryEntry(game, game.events)]
        self._is_resumed = False

    @property
    def game(self) -> Game:
        """The current game."""
        return self._history[-1].game

    @property
    def viewer(self) -> int | None:
        """The seat whose view is shown: the human to move, or the last who moved. `None` if only agents play.

        Humans with hidden information share the view of `PUBLIC_VIEWER` until one of them calls `reveal`.
        """
        ruleset = self.game.ruleset
        if self._is_shared_screen and ruleset.spec.controls.has_hidden_information(ruleset.rules):
            return self._revealed_seat
        if self._is_human_turn:
            return self.game.player
        acting_seats = [*self.human_seats[:1], *(history_entry.seat for history_entry in self._history)]
        return next((seat for seat in reversed(acting_seats) if seat in self.human_seats), None)

    @property
    def handover(self) -> int | None:
        """The human seat that must call `reveal` before play continues, or `None`."""
        return self.game.player if self._is_human_turn and self.viewer != self.game.player else None

    @property
    def _is_shared_screen(self) -> bool:
        return len(self.human_seats) > 1

    @property
    def _is_human_turn(self) -> bool:
        return not self.game.done and self.game.player in self.human_seats

    def reveal(self) -> None:
        """Show the hidden information of the seat in `handover`."""
        if self.handover is None:
            raise ValueError("nobody is waiting for the screen")
        self._revealed_seat = self.handover
        self.revision += 1

    def act(self, action: str) -> None:
        """Apply a human's `action`, which is the name of an action or of a route. A route ends if it is interrupted."""
        (actions, control), history = self._find_route(action)
        for leg_index, leg_action in enumerate(actions):
            seat, game = history[-1].game.player, history[-1].game.copy()
            game.step(leg_action)
            is_selection = control.role == "piece"
            history = [*history, _HistoryEntry(game, game.events, seat, leg_action, is_selection, leg_index > 0)]
            if game.done or choices.is_interrupted(game, seat, control):
                break
        self._set_history(history)

    def advance(self) -> None:
        """Apply one decision of the agent to move. If it only reverses an earlier one, the scripted bot decides."""
        self._require_turn(is_human=False)
        game, seat = self.game.copy(), self.game.player
        action = game.action_name(game.ask(self.players[seat].agent))
        own_entries = takewhile(lambda history_entry: history_entry.seat == seat, reversed(self._history))
        own_events = [event for history_entry in own_entries for event in history_entry.events]
        if game.ruleset.spec.controls.is_reversal(game.ruleset.rules, game.position(), action, own_events):
            action = game.action_name(game.ask(SCRIPTED_AGENT))
        game.step(action)
        self._set_history([*self._history, _HistoryEntry(game, game.events, seat, action)])

    def undo(self) -> None:
        """Restore the game, including its RNG state, to just before the last human decision."""
        if not (history_index := self._find_last_human_decision()):
            raise ValueError("there is nothing to undo")
        self._set_history(self._history[:history_index])

    def restart(self) -> None:
        """Start a new game with the same rules."""
        game = self.game.copy()
        game.restart(self._seed_generator.getrandbits(SEED_BITS))
        self._set_history([_HistoryEntry(game, game.events)])
        self._is_resumed = False

    def resume(self, saved: Game) -> None:
        """Continue from `saved` with new dice, since the file reveals them. Hands are redealt as for a download."""
        if (saved.name, saved.num_players) != (self.game.name, self.game.num_players):
            raise ValueError(
                f"this is {saved.name} for {saved.num_players}, but the server is hosting "
                f"{self.game.name} for {self.game.num_players}"
            )
        game = self._fork_game(saved, self._seed_generator.getrandbits(SEED_BITS))
        for player in self.players:
            if player.agent is not None and not game.done:
                game.copy().ask(player.agent)  # raises if a network does not fit the saved rules
        self._set_history([_HistoryEntry(game, [])])
        self._is_resumed = True

    def enable_autosave(self, path: Path) -> None:
        """Write the complete game, with its hidden information and RNG state, to `path` now and after every change."""
        self._save_game(self.game, path)
        self.autosave_path = path

    def compute_odds(self, action: str) -> list[choices.Outcome]:
        """Return the exact outcomes of the human's action or route `action`, most probable first."""
        _, history = self._find_route(action)
        return choices.compute_odds(history[-1].game, action)

    def list_hints(self) -> list[Hint]:
        """Return the best actions for the human to move, according to `adviser`."""
        self._require_turn(is_human=True)
        return list_hints(self.game, self.adviser)

    def get_hint(self) -> str:
        """Return the name of the action that `adviser` would take for the human to move."""
        return self.list_hints()[0]["action"]

    def fork_for_download(self) -> Game:
        """Return the game with new dice. The hands that a lone human cannot see are redealt."""
        return self._fork_game(self.game, None)

    def write_download(self, path: Path) -> None:
        """Write `fork_for_download()` to `path` as a saved game, with the names of the players."""
        self._save_game(self.fork_for_download(), path)

    def build_replay(self) -> Replay:
        """Return the replay of the finished game. It reveals the dice and all hands, so it is unavailable earlier."""
        if not self.game.done:
            raise ValueError("the replay is ready once the game is over")
        actions = [history_entry.action for history_entry in self._history if history_entry.action]
        return Replay.record(self._history[0].game, actions, [player.name for player in self.players])

    def get_state(self) -> dict[str, Any]:
        """Return everything that the page shows, as JSON values. `docs/reference/play-api.md` defines the keys."""
        game, viewer = self.game, self.viewer
        spec, rules, position = game.ruleset.spec, game.ruleset.rules, game.position()
        visible_events = [event for event in self._history[-1].events if _is_visible(event, viewer, game)]
        events = list(map(vars, visible_events))
        scene = Scene(json.loads(game.ruleset.rules_json), position, events, viewer)
        picture, seat_names = spec.draw_scene(scene), spec.controls.get_seat_names(rules)
        is_deciding, can_undo = self._is_human_turn and self.handover is None, self._find_last_human_decision() > 0
        interlude = spec.controls.describe_interlude(rules, position, visible_events)
        named_players = zip(seat_names, list_player_names(self.players), strict=True)
        return {
            "revision": self.revision,
            "game": game.name,
            "title": spec.title,
            "seats": [{"name": seat_name, "agent": agent_name} for seat_name, agent_name in named_players],
            "lineup": screen.format_lineup(seat_names, self.players),
            "viewer": viewer,
            "player": None if game.done else game.player,
            "handover": self.handover,
            "returns": game.returns if game.done else None,
            "result": screen.format_result(game, seat_names, self.human_seats) if game.done else None,
            "prompt": spec.controls.format_prompt(rules, position) if is_deciding or game.done else "",
            "choices": [*choices.list_choices(game), *self._list_reselections()] if is_deciding else [],
            "routes": choices.list_route_choices(game) if is_deciding else [],
            "can_undo": can_undo,
            "in_progress": not game.done and (can_undo or self._is_resumed or self.autosave_path is not None),
            "kept": self.autosave_path is not None,
            "svg": picture.svg(),
            "view": screen.serialize_page_view(spec.controls.build_page_view(rules, scene, picture)),
            "interlude": interlude and screen.serialize_panel(interlude),
            "captions": spec.controls.build_captions(rules, position, viewer),
            "commentary": [
                {
                    "step": index,
                    "seat": history_entry.seat,
                    "text": event.text,
                    "dice": event.dice if spec.controls.shows_dice(event) else (),
                }
                for index, history_entry in enumerate(self._history)
                for event in history_entry.events
                if _is_visible(event, viewer, game)
            ],
            "glossary": spec.controls.build_glossary(rules),
            "marks": dict(spec.controls.marks),
        }

    def _set_history(self, history: _History) -> None:
        if self.autosave_path:
            self._save_game(history[-1].game, self.autosave_path)
        self._history = history
        if self.game.done or self.game.player != self._revealed_seat or len(history) == 1:
            self._revealed_seat = PUBLIC_VIEWER
        self.revision += 1

    def _fork_game(self, game: Game, seed: int | None) -> Game:
        """Return `game` with new dice from `seed`. A shared screen keeps every hand, since each person has seen one."""
        if self._is_shared_screen:
            return Game(game.name, game.rules, seed, game.position(), observation=game.ruleset.observation)
        return game.fork(next(iter(self.human_seats), None), seed)

    def _save_game(self, game: Game, path: Path) -> None:
        try:
            write_saved_game(path, game.to_saved_game().model_copy(update={"players": list_player_names(self.players)}))
        except OSError as error:
            raise ValueError(f"cannot save to {path}: {error.strerror}") from None

    def _list_reselections(self) -> list[choices.Choice]:
        """Return the choices that select another piece instead, if the last decision only selected one."""
        *earlier_history, last_entry = self._history
        if not (last_entry.is_selection and last_entry.seat == self.game.player):
            return []
        excluded_actions = {last_entry.action, *choices.list_action_names(self.game)}
        earlier_choices = choices.list_choices(earlier_history[-1].game)
        return [
            choice
            for choice in earlier_choices
            if choice["role"] == "piece" and choice["action"] not in excluded_actions
        ]

    def _find_route(self, action: str) -> tuple[Route, _History]:
        """Return the human's action or route called `action`, and the history that it extends."""
        self._require_turn(is_human=True)
        is_reselection = any(choice["action"] == action for choice in self._list_reselections())
        history = self._history[:-1] if is_reselection else self._history
        if (route := choices.find_route(history[-1].game, action)) is None:
            raise ValueError(f"{action!r:.80} is not one of the choices")
        return route, history

    def _find_last_human_decision(self) -> int:
        """Return the history index of the last human decision, or 0 if there is none."""
        decision_indices = (
            index
            for index, history_entry in enumerate(self._history)
            if history_entry.seat in self.human_seats and not history_entry.is_later_leg
        )
        return max(decision_indices, default=0)

    def _require_turn(self, is_human: bool) -> None:
        if self.game.done:
            raise ValueError("the game is over")
        if self._is_human_turn != is_human:
            raise ValueError(f"it is {'an agent' if is_human else 'a person'}'s turn")
        if self.handover is not None:
            raise ValueError("the next person must take the screen first")


def _is_visible(event: Event, viewer: int | None, game: Game) -> bool:
    return viewer is None or viewer in event.audience or len(event.audience) == game.num_players
