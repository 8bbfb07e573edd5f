"""`Game`: a single game that can be stepped, copied, inspected and saved."""

import json
from collections.abc import Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from raskoll_env.core.jit.ctypes_records import view_first_record
from raskoll_env.core.kernel.batch_loops import CURRENT_PLAYER, START_GAME, StepStatus
from raskoll_env.core.kernel.event_log import MAX_DIE_SIDES, LogBuffer
from raskoll_env.core.kernel.events import Event
from raskoll_env.core.kernel.successors import MAX_PATHS, SUCCESSOR_ROW, DiceEnumerator, EnumerationStatus
from raskoll_env.core.presentation.picture import Picture, Scene
from raskoll_env.core.rules.game_spec import get_spec
from raskoll_env.core.rules.loader import RulesLike, validate_stored_rules
from raskoll_env.core.rules.ruleset import Ruleset, get_ruleset
from raskoll_env.core.rules.schema import Rules
from raskoll_env.core.runtime.agents import View, request_actions, resolve_agent
from raskoll_env.core.runtime.engine import MAX_SLOTS, Engine, Float32Array, Int8Array
from raskoll_env.core.runtime.monitoring import MONITOR_STACK, record_steps
from raskoll_env.core.runtime.states import States
from raskoll_env.core.runtime.tracing import trace_actions
from raskoll_env.core.serialization.files import PathLike
from raskoll_env.core.serialization.saved_game import SavedDice, SavedGame, read_saved_game, write_saved_game
from raskoll_env.core.validation import arguments
from raskoll_env.core.validation.errors import prefix_errors

INT8_DTYPE, FLOAT32_DTYPE = np.dtype(np.int8), np.dtype(np.float32)  # faster in NumPy calls than the classes
_INT64_TYPE: type = np.int64  # faster than an attribute of NumPy
ONLY_SLOT = np.zeros(1, np.int64)
_STATUS_OVER, _STATUS_ILLEGAL = StepStatus.OVER.value, StepStatus.ILLEGAL.value
_SAVED_RNG_FIELDS = {
    "key": "key",
    "dice": "dice_rng",
    "whim": "sampling_rng",
}  # key of a saved game: field of the step context


class Game:
    """A single game. Two games are equal if their rules and positions are equal, whatever their dice.

    Args:
        game: The name of a registered game.
        rules: A preset's name, a rules file, a mapping of changes or a `Rules` object. The default is the rulebook.
        seed: From 0 to 2**64 - 1. `None` generates a seed, which the attribute `seed` holds.
        position: The starting position, in the format that `position()` returns.
        observation: The observation style: `"vector"`, or `"planes"` in games that offer it.
        slot: With `episode`, selects the game that a `Batch` with the same seed plays in this slot.
        episode: The number of games that the slot plays before this one.

    Raises:
        ValueError: If an argument is invalid.
    """

    # `_states` is a view of `_bytes` with two rows: the current state, and the state before `_last_actions`. Steps run
    # without a log, and `events` repeats those actions with one.
    __slots__ = ("_bytes", "_forced_faces", "_last_actions", "_mask", "_next_player", "_states", "ruleset", "seed")

    def __init__(
        self,
        game: str,
        rules: RulesLike = None,
        seed: int | None = None,
        position: Mapping[str, Any] | None = None,
        *,
        observation: str = "vector",
        slot: int = 0,
        episode: int = 0,
    ) -> None:
        ruleset = get_ruleset(game, rules, observation)
        self._set_state(ruleset, bytes(ruleset.state_dtype.itemsize), arguments.resolve_seed(seed))
        slot = arguments.validate_integer(slot, "slot", 0, MAX_SLOTS - 1)
        episode = arguments.validate_integer(episode, "episode", 0, 2**62)
        ruleset.loops.reseed_slots(self._states, ONLY_SLOT, self.seed, slot, episode)
        self.restart()
        if position is not None:
            self._set_position(position)

    @classmethod
    def from_bytes(
        cls,
        rules: Ruleset,
        state: Any,
        seed: int,
        last_actions: tuple[int, ...] = (),
        forced_faces: Sequence[int] = (),
    ) -> Self:
        """Return a game with a copy of the bytes of `state`, which kernels must have written, as it is not validated.

        With `last_actions`, `state` is followed by the bytes of the state in which the first of them was taken.
        """
        game = cls.__new__(cls)
        game._set_state(rules, state, seed)
        game._last_actions, game._forced_faces = last_actions, forced_faces
        return game

    def _set_state(self, ruleset: Ruleset, state: Any, seed: int) -> None:
        self.ruleset = ruleset
        self.seed = seed
        # A bytearray copies about fifty times faster than an array of nested records.
        self._bytes = bytearray(state).ljust(2 * ruleset.state_dtype.itemsize, b"\0")
        self._states = np.frombuffer(self._bytes, ruleset.state_dtype)
        self._states["slot"]["rules"] = 0
        self._last_actions: tuple[int, ...] = ()
        self._forced_faces: Sequence[int] = ()
        self._refresh_player()

    def _reseed(self, seed: int | None) -> None:
        self.seed = arguments.resolve_seed(seed)
        self.ruleset.loops.reseed_slots(self._states, ONLY_SLOT, self.seed, 0, 0)

    def _refresh_player(self) -> None:
        position = self._states["position"]
        self._mask: Int8Array | None = None  # computed on demand
        self._next_player = _STATUS_OVER if position["over"][0] else int(position["player"][0])

    def _set_position(self, position: Mapping[str, Any]) -> None:
        ruleset = self.ruleset
        record = np.frombuffer(bytearray(ruleset.opening), self._states["position"].dtype)
        ruleset.spec.read_position(ruleset.rules, position, view_first_record(record))
        self._bytes[ruleset.position_bytes] = record.tobytes()
        self._last_actions = ()
        ruleset.loops.refresh_slots(self._states[:1], ruleset.record)
        self._refresh_player()

    def _get_raw_states(self) -> NDArray[np.uint8]:
        return np.frombuffer(self._bytes, np.uint8).reshape(2, -1)

    def _create_engine(self) -> Engine:
        return Engine([self.ruleset], self._get_raw_states()[:1], thread_count=1)

    def _trace_actions(
        self, raw_state: NDArray[np.uint8], actions: Sequence[int], die_faces: Sequence[int]
    ) -> tuple[bytes, LogBuffer]:
        """Return the state after `actions` with the forced `die_faces`, and their log."""
        ruleset, slot_indices = self.ruleset, np.zeros(len(actions), np.int64)
        traced_states, event_log = trace_actions(
            ruleset, ruleset.record, raw_state[None], slot_indices, np.array(actions, np.int64), die_faces
        )
        return traced_states.tobytes(), event_log

    def _resolve_seat(self, player: int | None) -> int:
        if player is None:
            return CURRENT_PLAYER
        if type(player) is int and 0 <= player < self.ruleset.player_count:
            return player
        return arguments.validate_integer(player, "player", 0, self.ruleset.player_count - 1)

    # Inspection.

    @property
    def name(self) -> str:
        """The game's registered name."""
        return self.ruleset.spec.name

    @property
    def rules(self) -> Rules:
        """A copy of the rules in force."""
        return self.ruleset.rules.model_copy(deep=True)

    @property
    def num_players(self) -> int:
        """The number of seats."""
        return self.ruleset.player_count

    @property
    def player(self) -> int:
        """The seat that decides next; 0 once the game is over."""
        return 0 if self._next_player == _STATUS_OVER else self._next_player

    @property
    def done(self) -> bool:
        """Whether the game is over."""
        return self._next_player == _STATUS_OVER

    @property
    def returns(self) -> tuple[float, ...]:
        """Each seat's result from -1 to 1; all 0 until the game is over."""
        return tuple(self.estimate().tolist()) if self.done else (0.0,) * self.ruleset.player_count

    def estimate(self) -> Float32Array:
        """Return `(num_players,)` float32: each seat's heuristic lead from -1 to 1, or its return at the end."""
        scores = np.empty((1, self.ruleset.player_count), np.float32)
        self.ruleset.loops.write_scores(self._states, self.ruleset.record, ONLY_SLOT, scores)
        return scores[0]  # type: ignore[no-any-return]

    @property
    def events(self) -> list[Event]:
        """The events of the last step, or of the setup before the first step. They include hidden information."""
        ruleset = self.ruleset
        event_log = self._trace_actions(self._get_raw_states()[1], self._last_actions, self._forced_faces)[1]
        events, die_faces, first_face = [], event_log.faces.tolist(), 0
        for event_type, audience_mask, _, end_face, details in event_log.entries.tolist():
            dice, first_face = tuple(die_faces[first_face:end_face]), end_face
            name, named_details, text = ruleset.spec.describe_event(ruleset.rules, event_type, details.tolist(), dice)
            seats = tuple(seat for seat in range(ruleset.player_count) if audience_mask >> seat & 1)
            events.append(Event(name, named_details, dice, seats, text))
        return events

    def action_mask(self) -> Int8Array:
        """Return an int8 array with 1 for each legal action and 0 for each other. It is all 0 once the game is over."""
        if self._mask is None:
            mask = np.zeros(self.ruleset.action_count, INT8_DTYPE)
            if self._next_player != _STATUS_OVER:
                self.ruleset.loops.write_single_mask(self._states, mask)
            self._mask = mask  # only when it is complete, since another thread may be reading this game
        return self._mask.copy()

    def legal_actions(self) -> list[int]:
        """Return the ids of the legal actions, in ascending order."""
        return self.action_mask().nonzero()[0].tolist()

    def action_name(self, action: int) -> str:
        """Return the name of the action whose id is `action`."""
        action_names = self.ruleset.action_names
        return action_names[arguments.validate_integer(action, "action", 0, len(action_names) - 1)]

    def action_id(self, action: int | str) -> int:
        """Return the id of `action`, which is a name or an id and need not be legal."""
        if isinstance(action, str):
            return self.ruleset.get_action_id(action)
        action_id = arguments.to_integer_or_none(action)
        if action_id is None:
            raise ValueError(f"an action is an integer or a name, not {action!r:.80}")
        return action_id

    def observe(self, player: int | None = None) -> Int8Array:
        """Return the int8 observation of seat `player`, by default the current player."""
        return self._compute_observation(self._resolve_seat(player))[0].reshape(self.ruleset.shape)

    def features(self, player: int | None = None) -> Float32Array:
        """Return `observe(player)` as float32, scaled into [-1, 1]."""
        features, layout = self._compute_observation(self._resolve_seat(player))[1], self.ruleset.layout
        return features.reshape(layout.shape) if layout.grid else features

    def _compute_observation(self, seat: int) -> tuple[Int8Array, Float32Array]:
        ruleset = self.ruleset
        obs, features = np.empty(ruleset.size, INT8_DTYPE), np.empty(ruleset.size, FLOAT32_DTYPE)
        ruleset.loops.write_single_features(self._states, ruleset.record, seat, obs, ruleset.divisors, features)
        return obs, features

    def position(self) -> dict[str, Any]:
        """Return the position as JSON values, from which `Game(position=...)` restores it exactly."""
        record = view_first_record(self._states).position
        return self.ruleset.spec.write_position(self.ruleset.rules, record)

    def picture(self, player: int | None = None) -> Picture:
        """Return a picture of the position and the last step, as seat `player` or by default a spectator sees them."""
        seat = None if player is None else self._resolve_seat(player)
        events = [vars(event) for event in self.events if seat is None or seat in event.audience]
        rules = json.loads(self.ruleset.rules_json)
        return self.ruleset.spec.draw_scene(Scene(rules, self.position(), events, seat))

    def svg(self, player: int | None = None) -> str:
        """Return `picture(player)` as a self-contained SVG document."""
        return self.picture(player).svg()

    def _repr_svg_(self) -> str:
        return self.svg()

    def key(self) -> bytes:
        """Return the position as bytes, for sets and dictionaries. The encoding may change between releases."""
        return bytes(self._bytes[self.ruleset.position_bytes])

    def states(self) -> States:
        """Return a copy of this game for `Batch.load`."""
        return self._create_engine().copy_states(ONLY_SLOT)

    def view(self, agent: Any = None) -> View:
        """Return a one-row view of this game, for any method of an agent. It is valid until the next step.

        Args:
            agent: The agent whose `observation` the view must show. By default it shows the game's own style.
        """
        return View(self._create_engine(), ONLY_SLOT).for_agent(agent)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Game):
            return NotImplemented
        return self.key() == other.key() and self.ruleset.key[:2] == other.ruleset.key[:2]

    __hash__ = None  # type: ignore[assignment]

    def __str__(self) -> str:
        return self.ruleset.spec.format_position(self.ruleset.rules, self.position())

    def __repr__(self) -> str:
        status = "over" if self.done else f"player {self.player} to decide"
        return f"<Game: {self.name}, seed {self.seed}, {status}>"

    # Stepping.

    def step(self, action: int | str, dice: Sequence[int] | None = None) -> None:
        """Apply one action.

        Args:
            action: The id or name of a legal action.
            dice: Faces to force for the step's first dice, the acting side's first. Unused faces are ignored.

        Raises:
            ValueError: If `action` is illegal, or a die does not have its forced face. The game does not change.
        """
        if type(action) is not int:
            action = int(action) if type(action) is _INT64_TYPE else self.action_id(action)
        ruleset = self.ruleset
        if MONITOR_STACK:
            record_steps(ruleset.spec, 1)
        if dice is not None:
            self._step_with_dice(action, dice)
            return
        status = self._apply_action(action) if 0 <= action < ruleset.action_count else _STATUS_ILLEGAL
        if status == _STATUS_ILLEGAL:
            raise self._build_illegal_action_error(action)
        self._next_player, self._last_actions, self._forced_faces = status, (action,), ()

    def _apply_action(self, action: int) -> int:
        """Apply `action` if it is legal, and return the next player or the value of a `StepStatus`."""
        self._mask = None
        return self.ruleset.loops.step_single_game(self._states, self.ruleset.record, action)  # type: ignore[no-any-return]

    def _step_with_dice(self, action: int, forced_dice: Any) -> None:
        if np.ndim(forced_dice) != 1:
            raise ValueError(f"dice must be a list of faces, not {forced_dice!r:.80}")
        die_faces = [arguments.validate_integer(face, "a forced die", 1, MAX_DIE_SIDES) for face in forced_dice]
        self._require_legal_action(action)
        self._force_step(action, die_faces)

    def _force_step(self, action: int, die_faces: Sequence[int]) -> None:
        previous_state = self._get_raw_states()[0]
        state, event_log = self._trace_actions(previous_state, [action], die_faces)
        if side_count := event_log.header.invalid_die_sides:
            raise ValueError(f"dice {die_faces} force a face that a d{side_count} does not have")
        self._bytes[:] = state + previous_state.tobytes()
        self._last_actions, self._forced_faces = (action,), die_faces
        self._refresh_player()

    def _require_legal_action(self, action: int) -> None:
        if not (0 <= action < self.ruleset.action_count and self.action_mask()[action]):
            raise self._build_illegal_action_error(action)

    def _build_illegal_action_error(self, action: int) -> ValueError:
        return ValueError(f"action {self.ruleset.format_action(action)} is illegal: {self._format_legal_actions()}")

    def _format_legal_actions(self) -> str:
        if self.done:
            return "the game is over"
        action_names = [self.action_name(action) for action in self.legal_actions()]
        suffix = f" and {len(action_names) - 8} more" if len(action_names) > 8 else ""
        return f"player {self.player} may choose {', '.join(action_names[:8])}{suffix}"

    def ask(self, agent: Any) -> int:
        """Return the action that `agent`, which may be `"random"` or `"scripted"`, chooses. It is not applied."""
        if self.done:
            raise ValueError("the game is over, so there is nothing to decide")
        return int(request_actions(resolve_agent(agent), self._create_engine(), ONLY_SLOT)[0])

    def restart(self, seed: int | None = None) -> None:
        """Start the next game of the current seed, or the first game of `seed` if that is given."""
        if seed is not None:
            self._reseed(seed)
        self._bytes[len(self._bytes) // 2 :] = self._bytes[: len(self._bytes) // 2]
        self._last_actions, self._forced_faces = (START_GAME,), ()
        self._start_episode()
        self._refresh_player()

    def _start_episode(self) -> None:
        self.ruleset.loops.restart_slots(self._states, self.ruleset.record, ONLY_SLOT)

    # Lookahead.

    def copy(self) -> Self:
        """Return an exact copy, which will roll the same dice."""
        game = object.__new__(type(self))
        game.ruleset, game.seed, game._next_player = self.ruleset, self.seed, self._next_player
        game._bytes, game._mask = self._bytes.copy(), None
        game._last_actions, game._forced_faces = self._last_actions, self._forced_faces
        game._states = np.frombuffer(game._bytes, self.ruleset.state_dtype)
        return game

    __copy__ = copy

    def __reduce__(self) -> tuple[Any, ...]:
        last_step = self._last_actions, self._forced_faces
        return type(self).from_bytes, (self.ruleset, bytes(self._bytes), self.seed, *last_step)

    def fork(self, player: int | None = None, seed: int | None = None) -> Self:
        """Return a determinization: a copy with new dice, in which the hidden information is resampled.

        Args:
            player: The seat whose knowledge is preserved, by default the current player.
            seed: The seed of the new dice. `None` generates one.
        """
        seats = np.array([self._resolve_seat(player)], np.int64)
        game = self.copy()
        game._reseed(seed)
        game._last_actions = ()
        self.ruleset.loops.fork_slots(game._states, self.ruleset.record, ONLY_SLOT, seats)
        return game

    def outcomes(self, action: int | str, merge: bool = True) -> list[tuple[float, Self]]:
        """Return every distinct successor of `action`, an id or a name, with its exact probability.

        Args:
            action: A legal action.
            merge: With `False`, rolls that reach one position stay apart, so that the odds of their events are exact.

        Returns:
            `(probability, game)` pairs, most probable first. Each game has new dice, and the events of one
            roll that leads to it.

        Raises:
            ValueError: If `action` is illegal, or its dice have more than 10,000 combinations of outcomes.
        """
        action = self.action_id(action)
        self._require_legal_action(action)
        merged_outcomes: dict[bytes | int, tuple[Fraction, list[int]]] = {}
        for index, (position_key, probability, die_faces) in enumerate(reversed(self._list_dice_paths(action))):
            key = position_key if merge else index
            total_probability, die_faces = merged_outcomes.get(key, (Fraction(0), die_faces))
            merged_outcomes[key] = total_probability + probability, die_faces
        outcomes = []
        for probability, die_faces in sorted(merged_outcomes.values(), key=lambda outcome: -outcome[0]):
            game = self.copy()
            game._force_step(action, die_faces)
            game._reseed(None)
            self.ruleset.loops.reseed_single_game(game._states)
            outcomes.append((float(probability), game))
        return outcomes

    def _list_dice_paths(self, action: int) -> list[tuple[bytes, Fraction, list[int]]]:
        """Return the resulting `key()`, the probability and the faces of each way in which the dice can fall."""
        ruleset, scratch_game, enumerator = self.ruleset, self.copy(), DiceEnumerator()
        successor_position = scratch_game._get_raw_states()[SUCCESSOR_ROW, ruleset.position_bytes]
        dice_paths: list[tuple[bytes, Fraction, list[int]]] = []
        while True:
            match ruleset.loops.advance_enumeration(scratch_game._states, ruleset.record, enumerator.tree, action):
                case EnumerationStatus.FOUND:
                    record_steps(ruleset.spec, 1)
                    dice_paths.append((successor_position.tobytes(), *enumerator.get_path()))
                case EnumerationStatus.NEW_QUERY:
                    enumerator.add_open_query()
                case EnumerationStatus.TOO_MANY_PATHS:
                    raise ValueError(
                        f"action {ruleset.format_action(action)} has more than {MAX_PATHS:,} dice outcomes; "
                        "sample them with fork() and step() instead"
                    )
                case _:
                    return dice_paths

    # Serialization.

    def get_saved_dice(self) -> SavedDice:
        """Return the state of the random streams, in the format of saved games and replays."""
        context, slot = self._states["context"][0], self._states["slot"][0]
        hex_words = {name: f"{context[field]:016x}" for name, field in _SAVED_RNG_FIELDS.items()}
        return SavedDice(**hex_words, stream=f"{slot['stream']:016x}", episode=int(slot["episode"]))

    def restore_dice(self, dice: SavedDice) -> None:
        """Set the state of the random streams from `dice`, which `get_saved_dice` returned."""
        context, slot = self._states["context"][:1], self._states["slot"][:1]
        for name, field_name in _SAVED_RNG_FIELDS.items():
            context[field_name] = int(getattr(dice, name), 16)
        slot["stream"], slot["episode"] = int(dice.stream, 16), dice.episode

    def to_saved_game(self) -> SavedGame:
        """Return the contents of the file that `save` writes."""
        return SavedGame(
            game=self.name,
            game_version=self.ruleset.spec.version,
            observation=self.ruleset.observation,
            seed=self.seed,
            dice=self.get_saved_dice(),
            rules=json.loads(self.ruleset.rules_json),
            position=self.position(),
        )

    def save(self, path: PathLike) -> None:
        """Write the rules, the position and the dice to `path` as JSON, atomically."""
        write_saved_game(path, self.to_saved_game())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Return the game that is saved at `path`. It will roll the same dice as the original.

        Raises:
            ValueError: If the file is invalid.
        """
        saved_game = read_saved_game(Path(path))
        with prefix_errors(path):
            if saved_game.game_version > get_spec(saved_game.game).version:
                version_label = f"{saved_game.game} v{saved_game.game_version}"
                raise ValueError(f"saved by {version_label}, which is newer than this release's; upgrade Raskoll")
            rules = validate_stored_rules(saved_game.game, saved_game.rules)
            game = cls(saved_game.game, rules, saved_game.seed, saved_game.position, observation=saved_game.observation)
        game.restore_dice(saved_game.dice)
        return game
