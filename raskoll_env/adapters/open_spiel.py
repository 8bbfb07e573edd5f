"""OpenSpiel games. Importing this module registers each game as `raskoll_NAME` for `pyspiel.load_game`.

Each dice query is one chance node. A step is repeated with the faces chosen so far forced, until its log has no open
query, which is how `core.kernel.successors` enumerates outcomes.
"""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from raskoll_env.core.kernel.batch_loops import START_GAME
from raskoll_env.core.kernel.event_log import UNLOGGED_DICE
from raskoll_env.core.kernel.probability import DiceOutcome, list_dice_outcomes
from raskoll_env.core.kernel.step_context import MAX_PLAYERS
from raskoll_env.core.rules.game_spec import GAME_SPECS, get_spec
from raskoll_env.core.rules.loader import load_rules
from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_env.core.runtime.game import ONLY_SLOT, Game
from raskoll_env.core.runtime.monitoring import record_steps
from raskoll_env.core.runtime.tracing import trace_actions
from raskoll_env.core.validation.errors import require
from raskoll_env.core.validation.extras import require_extra

with require_extra("openspiel"):
    import pyspiel

PERFECT_INFORMATION_GAMES = ("pit_brawl", "league", "skirmish")
MAX_CHANCE_OUTCOMES = 1024
MAX_GAME_LENGTH = 10**7  # OpenSpiel requires a bound. The round limit ends every game far sooner.
MAX_RETURN_DENOMINATOR = 10**4
DIGEST_BYTES = 16


class _PendingStep(NamedTuple):
    """An action, or `START_GAME`, whose dice are partly rolled."""

    action: int
    forced_faces: tuple[int, ...]
    dice_name: str  # of the open query, such as "2d6-1d6"
    outcomes: tuple[DiceOutcome, ...]  # of the open query


@dataclass(frozen=True, eq=False)
class _Node:
    """An immutable node of the game tree, which clones of a state share.

    Attributes:
        game: The position at the last decision.
        raw_states: `(1, state size)` uint8. The bytes of `game`, from which each step is traced.
        history_digests: For each seat, a hash of all actions and of its observations. Empty with perfect information.
        pending_step: The step in progress at a chance node, and otherwise `None`.
    """

    game: Game
    raw_states: NDArray[np.uint8]
    history_digests: tuple[bytes, ...]
    pending_step: _PendingStep | None = None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    @property
    def is_in_setup(self) -> bool:
        """Whether the dice before the first decision are still being rolled, so that `game` is a placeholder."""
        return self.pending_step is not None and self.pending_step.action == START_GAME

    @cached_property
    def text(self) -> str:
        """The position, and any step in progress."""
        position_text = "Setup" if self.is_in_setup else str(self.game)
        if (step := self.pending_step) is None:
            return position_text
        action_text = "" if self.is_in_setup else f" for {self.game.action_name(step.action)}"
        return f"{position_text}\nRolling {step.dice_name}{action_text}, after the dice {list(step.forced_faces)}"

    def play_step(self, action: int, forced_faces: tuple[int, ...] = ()) -> Self:
        """Return the chance node of the first query that `forced_faces` leave open, or else the next decision."""
        ruleset, raw_states = self.game.ruleset, self.raw_states
        next_states, event_log = trace_actions(
            ruleset, ruleset.record, raw_states, ONLY_SLOT, np.array([action], np.int64), forced_faces
        )
        query = event_log.header.open_query
        if query.sides == 0:
            state_bytes = next_states.tobytes() + raw_states.tobytes()
            game = Game.from_bytes(ruleset, state_bytes, self.game.seed, (action,), forced_faces)
            return replace(self, game=game, raw_states=next_states, pending_step=None).record_observations()
        if query.sides == UNLOGGED_DICE:
            raise ValueError("the dice of a step that plays a whole game cannot be chance nodes; turn off `autoplay`")
        outcomes = list_dice_outcomes(query.sides, query.added_dice, query.subtracted_dice, query.low, query.high)
        if len(outcomes) == 1:
            return self.play_step(action, forced_faces + outcomes[0].faces)
        require(len(outcomes) <= MAX_CHANCE_OUTCOMES, f"a roll has more than {MAX_CHANCE_OUTCOMES:,} outcomes")
        dice_name = "-".join(f"{count}d{query.sides}" for count in (query.added_dice, query.subtracted_dice) if count)
        return replace(self, pending_step=_PendingStep(action, forced_faces, dice_name, outcomes))

    def extend_histories(self, get_entry: Callable[[int], bytes]) -> Self:
        """Return a node in which `get_entry(seat)` is added to each seat's history."""
        history_digests = tuple(
            hashlib.blake2b(digest + get_entry(seat), digest_size=DIGEST_BYTES).digest()
            for seat, digest in enumerate(self.history_digests)
        )
        return replace(self, history_digests=history_digests)

    def record_observations(self) -> Self:
        """Return a node whose histories include each seat's observation, and the current player's legal actions."""
        game = self.game
        return self.extend_histories(
            lambda seat: game.observe(seat).tobytes() + (game.action_mask().tobytes() if seat == game.player else b"")
        )


class RaskollState(pyspiel.State):  # type: ignore[misc]
    """An OpenSpiel state. Decisions have Raskoll's action ids, and a chance node's are indices of its results."""

    def __init__(self, game: "RaskollGame") -> None:
        super().__init__(game)
        self.node = game.root_node

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_state, (self.get_game(), self.serialize())

    def to_game(self) -> Game:
        """Return a copy of the position as a `Game`, for rendering and for Raskoll's agents. The history seeds it.

        Raises:
            ValueError: At a chance node.
        """
        require(self.node.pending_step is None, "a chance node has no position; apply a chance outcome first")
        # The node's own random streams hardly advance, so a sampling agent would repeat its choice at each decision.
        game, history_hash = self.node.game.copy(), hashlib.sha256(self.history_str().encode()).hexdigest()
        game.restore_dice(
            game.get_saved_dice().model_copy(update={"dice": history_hash[:16], "whim": history_hash[16:32]})
        )
        return game

    def current_player(self) -> Any:
        if self.node.pending_step is not None:
            return pyspiel.PlayerId.CHANCE
        return pyspiel.PlayerId.TERMINAL if self.node.game.done else self.node.game.player

    def is_terminal(self) -> bool:
        return self.node.pending_step is None and self.node.game.done

    def returns(self) -> list[float]:
        # A float32 third is too inexact for OpenSpiel's check that the returns sum to 0.
        return [float(Fraction(value).limit_denominator(MAX_RETURN_DENOMINATOR)) for value in self.node.game.returns]

    def chance_outcomes(self) -> list[tuple[int, float]]:
        outcomes = self.node.pending_step.outcomes if self.node.pending_step else ()
        return [(index, float(outcome.probability)) for index, outcome in enumerate(outcomes)]

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "RaskollState":
        """Return a clone in which everything hidden from seat `player` is dealt again, from a seed of `sampler`.

        The clone's `history()` still lists the original chance outcomes.
        """
        game, state = self.to_game().fork(player, int(sampler() * 2**53)), self.clone()
        node = replace(self.node, game=game, raw_states=game.view().engine.raw_states)
        history_digests = list(node.record_observations().history_digests)
        history_digests[player : player + 1] = node.history_digests[player : player + 1]
        state.node = replace(node, history_digests=tuple(history_digests))
        return state  # type: ignore[no-any-return]

    def _legal_actions(self, player: int) -> list[int]:
        return self.node.game.legal_actions()

    def _apply_action(self, action: int) -> None:
        node, step = self.node, self.node.pending_step
        if step is not None:
            require(0 <= action < len(step.outcomes), f"{step.dice_name} has no chance outcome {action} here")
            self.node = node.play_step(step.action, step.forced_faces + step.outcomes[action].faces)
            return
        if action not in node.game.legal_actions():
            raise ValueError(f"action {node.game.ruleset.format_action(action)} is illegal")
        record_steps(node.game.ruleset.spec, 1)
        self.node = node.extend_histories(lambda _: action.to_bytes(2)).play_step(action)

    def _action_to_string(self, player: int, action: int) -> str:
        if player != pyspiel.PlayerId.CHANCE:
            return self.node.game.action_name(action)
        if (step := self.node.pending_step) is None or not 0 <= action < len(step.outcomes):
            return f"chance outcome {action}"
        return f"{step.dice_name} counts as {step.outcomes[action].value}"

    def __str__(self) -> str:
        return self.node.text


class RaskollObserver:
    """Implements OpenSpiel's observer: a seat's features, or with `perfect_recall` its information state string."""

    def __init__(self, ruleset: Ruleset, perfect_recall: bool) -> None:
        self._perfect_recall = perfect_recall
        features = np.zeros(ruleset.size, np.float32)
        self.tensor: Any = None if perfect_recall else features
        self.dict = {} if perfect_recall else {"observation": features.reshape(ruleset.shape)}

    def set_from(self, state: RaskollState, player: int) -> None:
        """Write the features of seat `player` to `tensor`. At a chance node they are those of the last decision."""
        if self.tensor is not None:
            self.tensor[:] = 0 if state.node.is_in_setup else state.node.game.features(player).ravel()

    def string_from(self, state: RaskollState, player: int) -> str:
        """Return what seat `player` sees or, with `perfect_recall`, a key for all that it has seen."""
        node = state.node
        if not self._perfect_recall:
            return "" if node.is_in_setup else " ".join(map(str, node.game.observe(player).ravel().tolist()))
        return f"player {player}: {node.history_digests[player].hex() if node.history_digests else state.history_str()}"


class RaskollGame(pyspiel.Game):  # type: ignore[misc]
    """An OpenSpiel game, which `pyspiel.load_game` creates. Each registered game has a subclass that sets `game_name`.

    Args:
        params: `rules` is a preset or a rules file, `players` replaces the number of seats unless it is 0, and
            `observation` is the style of the observation tensor.
    """

    game_name: ClassVar[str]

    def __init__(self, params: Mapping[str, Any]) -> None:
        game = self.game_name
        rules = load_rules(game, params["rules"])
        if params["players"] not in (0, rules.seats):
            rules = load_rules(game, {"base": rules, "players": params["players"]})
        placeholder = Game(game, rules, seed=0, observation=params["observation"])
        game_info = pyspiel.GameInfo(
            num_distinct_actions=placeholder.ruleset.action_count,
            max_chance_outcomes=MAX_CHANCE_OUTCOMES,
            num_players=rules.seats,
            min_utility=-1.0,
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=MAX_GAME_LENGTH,
        )
        super().__init__(_build_game_type(game), game_info, dict(params))
        history_digests = () if game in PERFECT_INFORMATION_GAMES else (b"",) * rules.seats
        self.root_node = _Node(placeholder, placeholder.view().engine.raw_states, history_digests).play_step(START_GAME)

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_game, (self.game_name, self.get_parameters())

    def new_initial_state(self) -> RaskollState:
        return RaskollState(self)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> RaskollObserver:
        """Return an observer of one seat. Raises `ValueError` for `params` or any other `iig_obs_type`."""
        require(not params, f"the observer takes no parameters, not {params}")
        observation_type = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        require(
            observation_type.public_info and observation_type.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER,
            "an observation must have the public information and that of a single player",
        )
        return RaskollObserver(self.root_node.game.ruleset, observation_type.perfect_recall)


def _load_game(game: str, params: dict[str, Any]) -> Any:
    """Unpickle a game. As a function of this module, it also registers the games in a new process."""
    return pyspiel.load_game(f"raskoll_{game}", params)


def _load_state(game: RaskollGame, serialized_state: str) -> Any:
    return game.deserialize_state(serialized_state)


def _build_game_type(game: str) -> Any:
    spec, information = get_spec(game), pyspiel.GameType.Information
    default_seat_count = spec.schema().seats
    min_seats, max_seats = (2, MAX_PLAYERS) if "players" in spec.schema.model_fields else (default_seat_count,) * 2
    return pyspiel.GameType(
        short_name=f"raskoll_{game}",
        long_name=spec.title,
        dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
        chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
        information=(
            information.PERFECT_INFORMATION if game in PERFECT_INFORMATION_GAMES else information.IMPERFECT_INFORMATION
        ),
        utility=pyspiel.GameType.Utility.ZERO_SUM,
        reward_model=pyspiel.GameType.RewardModel.TERMINAL,
        max_num_players=max_seats,
        min_num_players=min_seats,
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification={"rules": "rulebook", "players": 0, "observation": "vector"},
    )


def register_open_spiel_game(game: str) -> None:
    """Register the game named `game` as `raskoll_NAME`. Call this for a game that is added after the import."""
    # OpenSpiel releases its factories after the interpreter has shut down. Freeing a function then crashes the process,
    # while a class is kept alive by its own reference cycles.
    game_class = type(RaskollGame.__name__, (RaskollGame,), {"game_name": game, "__module__": __name__})
    pyspiel.register_game(_build_game_type(game), game_class)


for _game_name in GAME_SPECS:
    register_open_spiel_game(_game_name)
