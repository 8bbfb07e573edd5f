"""`Replay`: a recorded game that can be stored, shown and simulated again."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from raskoll_env.core.kernel.events import Event
from raskoll_env.core.presentation.picture import Picture, Scene
from raskoll_env.core.rules.game_spec import GAME_SPECS, get_spec
from raskoll_env.core.rules.loader import validate_stored_rules
from raskoll_env.core.runtime.agents import resolve_agent
from raskoll_env.core.runtime.game import Game
from raskoll_env.core.serialization.files import PathLike, write_atomically
from raskoll_env.core.serialization.json_diff import diff_json, patch_json
from raskoll_env.core.serialization.replay_format import StoredEvent, StoredReplay, format_replay, read_replay
from raskoll_env.core.serialization.rules_format import get_row_order
from raskoll_env.core.validation import arguments
from raskoll_env.core.validation.errors import prefix_errors
from raskoll_env.core.validation.models import validate_model

RecordedAction = int | str | tuple[int | str, Sequence[int] | None]  # an action, optionally with forced dice

_TRUNCATED_EVENT_COUNT = 64  # release 0.1.0 recorded at most this many events of a step


class Replay(StoredReplay):
    """A game's `start` and `steps`, which any later release can show.

    A replay contains all hidden information and the state of the dice.
    """

    @classmethod
    def record(cls, start: Game, actions: Iterable[RecordedAction], players: Sequence[str] | None = None) -> Self:
        """Return the replay of `actions`, applied to a copy of `start`.

        Args:
            start: A game in any position. It is not modified.
            actions: Each an id, a name, or a tuple of either and the forced die faces.
            players: A name for each seat. The default is `player_0`, `player_1` and so on.

        Raises:
            ValueError: If an action is illegal. The message gives its step number.
        """
        return cls._record_actions(_copy_game(start), actions, players)

    @classmethod
    def play(cls, start: Game, agents: Sequence[Any], players: Sequence[str] | None = None) -> Self:
        """Return the replay of a copy of `start`, played to its end.

        Args:
            start: A game in any position. It is not modified.
            agents: For each seat, an agent, `"random"` or `"scripted"`.
            players: A name for each seat. The default is each agent's name or class name.
        """
        game = _copy_game(start)
        if isinstance(agents, str) or len(agents) != game.num_players:
            raise ValueError(f"agents must be a list of {game.num_players}, one for each seat")
        seat_agents = [resolve_agent(agent) for agent in agents]

        def iterate_actions() -> Iterator[int]:
            while not game.done:
                yield game.ask(seat_agents[game.player])

        player_names = [agent if isinstance(agent, str) else type(agent).__name__ for agent in agents]
        return cls._record_actions(game, iterate_actions(), player_names if players is None else players)

    @classmethod
    def _record_actions(cls, game: Game, actions: Iterable[RecordedAction], player_names: Sequence[str] | None) -> Self:
        if player_names is None:
            player_names = [f"player_{seat}" for seat in range(game.num_players)]
        if isinstance(player_names, str) or len(player_names) != game.num_players:
            raise ValueError(f"players must be a list of {game.num_players} names, one per seat")
        saved_dice, position, recorded_steps = game.get_saved_dice(), game.position(), []
        start_fields = {
            "key": saved_dice.key,
            "dice": saved_dice.dice,
            "position": position,
            "events": _serialize_events(game),
        }
        for step_number, recorded_action in enumerate(actions, 1):
            action, forced_dice = recorded_action if isinstance(recorded_action, tuple) else (recorded_action, None)
            with prefix_errors(f"step {step_number}"):
                recorded_step, position = _record_step(game, position, action, forced_dice)
            recorded_steps.append(recorded_step)
        rules = json.loads(game.ruleset.rules_json)
        replay_fields = {
            "game": game.name,
            "game_version": game.ruleset.spec.version,
            "seats": game.ruleset.spec.controls.get_seat_names(game.ruleset.rules),
            "players": player_names,
            "returns": game.returns if game.done else None,
            "rules": rules,
            "row_order": get_row_order(rules),
            "start": start_fields,
            "steps": recorded_steps,
        }
        return validate_model(cls, replay_fields, "replay")

    def __repr__(self) -> str:
        return f"<Replay: {self.game} v{self.game_version}, {len(self.steps)} steps>"

    def __str__(self) -> str:
        return "\n".join(self.commentary())

    def save(self, path: PathLike) -> None:
        """Write the replay to `path` atomically, as JSON."""
        write_atomically(path, format_replay(self))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Return the replay in `path`, or raise `ValueError` if the file is truncated or altered."""
        return read_replay(cls, Path(path))

    def format_matchup(self) -> str:
        """Return each seat's name and player, as in "Red (scripted) v Blue (random)"."""
        seat_players = zip(self.seats, self.players, strict=False)
        return " v ".join(f"{seat} ({player})" for seat, player in seat_players)

    def events(self) -> list[tuple[StoredEvent, ...]]:
        """Return the events of the start and of each step."""
        return [self.start.events, *(step.events for step in self.steps)]

    def commentary(self) -> list[str]:
        """Return the text of every event, in order."""
        return [event.text for events in self.events() for event in events]

    def positions(self) -> Iterator[dict[str, Any]]:
        """Yield the position at the start and after each step. Positions share objects, so do not modify them."""
        position = self.start.position
        yield position
        for step_number, recorded_step in enumerate(self.steps, 1):
            with prefix_errors(f"the replay has been altered: step {step_number}"):
                position = patch_json(position, recorded_step.changes)
            yield position

    def pictures(self) -> Iterator[Picture]:
        """Yield a spectator's picture of the start and of each step. This runs no kernel."""
        draw_scene = get_spec(self.game).draw_scene
        for events, position in zip(self.events(), self.positions(), strict=True):
            yield draw_scene(Scene(self.rules, position, [vars(event) for event in events]))

    @property
    def can_simulate(self) -> bool:
        """Whether this release has the recorded version of the game."""
        return self.game in GAME_SPECS and GAME_SPECS[self.game].version == self.game_version

    def simulate(self, steps: int | None = None) -> Game:
        """Return the game after `steps` steps, or all of them, verifying each step against the record.

        Raises:
            ValueError: If `can_simulate` is false, or the simulation differs from the record.
        """
        if not self.can_simulate:
            raise ValueError(
                f"this replay is of {self.game} v{self.game_version} and this release plays "
                f"v{get_spec(self.game).version}, so it can be shown but not re-simulated"
            )
        step_count = len(self.steps)
        step_count = step_count if steps is None else arguments.validate_integer(steps, "steps", 0, step_count)
        game = Game(self.game, validate_stored_rules(self.game, self.rules), 0, self.start.position)
        saved_dice = {"key": self.start.key, "dice": self.start.dice}
        game.restore_dice(game.get_saved_dice().model_copy(update=saved_dice))
        recorded_positions = self.positions()
        next(recorded_positions)
        for step_number, recorded_step in enumerate(self.steps[:step_count], 1):
            error_prefix = f"the replay has been altered: step {step_number}, {recorded_step.action!r:.40},"
            player = game.player
            with prefix_errors(f"{error_prefix} cannot be applied"):
                game.step(recorded_step.action, recorded_step.forced)
            events_match = _matches_recorded_events(game, recorded_step.events)
            if not events_match or (player, game.position()) != (recorded_step.player, next(recorded_positions)):
                raise ValueError(f"{error_prefix} differs from the recorded outcome")
        if step_count == len(self.steps) and self.returns != (game.returns if game.done else None):
            raise ValueError("the replay has been altered: its returns are not the game's")
        return game


def _matches_recorded_events(game: Game, recorded: Sequence[StoredEvent]) -> bool:
    """Return whether the last step of `game` emitted `recorded`, allowing for events that release 0.1.0 omitted."""
    omitted_kinds = game.ruleset.spec.optional_event_kinds - {event.kind for event in recorded}
    events = [event for event in game.events if event.kind not in omitted_kinds]
    if len(recorded) == _TRUNCATED_EVENT_COUNT:
        del events[_TRUNCATED_EVENT_COUNT:]
    return len(events) == len(recorded) and all(map(_matches_record, events, recorded))


def _matches_record(event: Event, recorded_event: StoredEvent) -> bool:
    """Compare two events, except for the text and for details recorded as null, which a later release may fill in."""
    details = {
        key: None if recorded_event.details.get(key, value) is None else value for key, value in event.details.items()
    }
    return (event.kind, details, event.dice) == (recorded_event.kind, recorded_event.details, recorded_event.dice)


def _copy_game(start_game: Game) -> Game:
    if not isinstance(start_game, Game):
        raise ValueError(f"start must be a Game, not {start_game!r:.60}")
    return start_game.copy()


def _serialize_events(game: Game) -> list[dict[str, Any]]:
    return [vars(event) for event in game.events]


def _record_step(
    game: Game, previous_position: dict[str, Any], action: int | str, forced_dice: Sequence[int] | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Apply `action` to `game`, and return the step's stored fields and the new position."""
    player = game.player
    game.step(action, forced_dice)
    position = game.position()
    recorded_step = {
        "player": player,
        "action": game.action_name(game.action_id(action)),
        "forced": () if forced_dice is None else [int(face) for face in forced_dice],
        "events": _serialize_events(game),
        "changes": list(diff_json(previous_position, position)),
    }
    return recorded_step, position
