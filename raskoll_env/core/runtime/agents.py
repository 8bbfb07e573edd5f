"""The agent interface, the view that an agent receives, and the two built-in agents."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from raskoll_env.core.kernel.batch_loops import Bot
from raskoll_env.core.kernel.dice import RNG_INCREMENT, mix_bits
from raskoll_env.core.runtime.engine import Engine, Float32Array, Int8Array
from raskoll_env.core.runtime.states import States
from raskoll_env.core.validation.arguments import Int64Array
from raskoll_env.core.validation.errors import prefix_errors
from raskoll_env.core.validation.names import format_unknown_name
from raskoll_env.core.validation.tracebacks import format_user_location

if TYPE_CHECKING:
    from raskoll_env.core.runtime.batch import Batch


class View:
    """The games in which an agent must decide, with one row for each. It is valid until one of them is stepped.

    Attributes:
        engine: The engine that holds the games, for agents that run their own kernels. It exposes the dice and all
            hidden information, so such an agent must determinize each game before it reads it.
        slot_indices: `(rows,)` int64. The slot of each row in `engine`.
    """

    create_fork: "ClassVar[Callable[[States, int | None], Batch]]"  # set by `batch`, which imports this module

    def __init__(self, engine: Engine, slot_indices: Int64Array) -> None:
        self.engine = engine
        self.slot_indices = slot_indices

    def __len__(self) -> int:
        return len(self.slot_indices)

    @cached_property
    def _observations_and_masks(self) -> tuple[Int8Array, Int8Array]:
        return self.engine.observe_slots(self.slot_indices)

    @cached_property
    def features(self) -> Float32Array:
        """`(rows, ...)` float32. The current player's observation, scaled into [-1, 1]."""
        return self.engine.compute_features(self._observations_and_masks[0])

    @property
    def mask(self) -> NDArray[np.bool_]:
        """`(rows, actions)` bool. The legal actions."""
        return self._observations_and_masks[1].view(np.bool_)

    @property
    def player(self) -> Int64Array:
        """`(rows,)` int64. The seat that decides."""
        return self.engine.player[self.slot_indices].astype(np.int64)

    @property
    def game_ids(self) -> Int64Array:
        """`(rows,)` int64. An id that all seats share for the whole game, as do its exact copies."""
        slot_streams = self.engine.slots["stream"][self.slot_indices]
        game_hashes = mix_bits(self.engine.get_game_keys(self.slot_indices) ^ slot_streams)
        return np.asarray(game_hashes >> np.uint64(1), np.int64)

    @property
    def episode_starts(self) -> NDArray[np.bool_]:
        """`(rows,)` bool. Whether this is the seat's first decision under its `game_ids`."""
        acted_seats = self.engine.states["context"]["acted_seats"][self.slot_indices]
        return np.asarray(acted_seats >> self.player & 1 == 0)

    def for_agent(self, agent: Any) -> "View":
        """Return a view of the same games in the style `agent.observation`, or this view if `agent` states none."""
        engine = get_agent_engine(agent, self.engine)
        return self if engine is self.engine else View(engine, self.slot_indices)

    def random(self) -> NDArray[np.float64]:
        """Return a new float64 in [0, 1) for each row. The game's seed determines it, and the dice are unaffected."""
        sampling_rngs: Any = self.engine.states["context"]["sampling_rng"]
        sampling_rngs[self.slot_indices] += RNG_INCREMENT
        return np.asarray(mix_bits(sampling_rngs[self.slot_indices]) >> np.uint64(11)) / 2**53

    def fork(self, seed: int | None = None) -> "Batch":
        """Return a `Batch` of determinizations of these games, with new dice from `seed` and `autoreset` off."""
        return View.create_fork(self.engine.copy_states(self.slot_indices), seed)


@runtime_checkable
class Agent(Protocol):
    """An object that chooses actions.

    It may also have `probabilities(view)`, which returns a `(rows, actions)` array with a distribution for each row,
    and `observation`, the style in which it must be shown games, such as `"planes"`. Without that attribute it is
    shown the caller's style.
    """

    def act(self, view: View) -> ArrayLike:
        """Return one legal action for each row of `view`."""


@dataclass(frozen=True)
class BuiltInAgent:
    """The random or scripted bot. As a seated opponent it runs within the compiled loop."""

    bot: Bot

    def act(self, view: View) -> Int64Array:
        """Return the bot's action for each row of `view`."""
        return view.engine.choose_actions(view.slot_indices, self.bot)

    def probabilities(self, view: View) -> Float32Array:
        """Return `(rows, actions)` probabilities: uniform over the legal actions, or one-hot for the scripted bot."""
        action_weights = view.mask
        if self.bot is Bot.SCRIPTED:
            action_weights = np.arange(action_weights.shape[1]) == self.act(view)[:, None]
        return np.divide(action_weights, action_weights.sum(axis=1, keepdims=True), dtype=np.float32)


BUILT_IN_AGENTS = {"random": BuiltInAgent(Bot.RANDOM), "scripted": BuiltInAgent(Bot.SCRIPTED)}


@dataclass(frozen=True)
class Policy:
    """The agent that `policy` returns."""

    function: Callable[[Float32Array, NDArray[np.bool_]], ArrayLike]
    observation: str | None = None

    def act(self, view: View) -> ArrayLike:
        """Return the result of `function` for the features and the mask of `view`."""
        return self.function(view.features, view.mask)


def policy(function: Callable[[Float32Array, NDArray[np.bool_]], ArrayLike], observation: str | None = None) -> Agent:
    """Return an agent that calls `function(features, mask)`.

    Args:
        function: Takes `(rows, ...)` float32 features and a `(rows, actions)` bool mask, and returns an
            action for each row.
        observation: The observation style that `function` requires. With `None` it is shown the caller's.
    """
    return Policy(function, observation)


def resolve_agent(agent: Any) -> Agent:
    """Return `agent`, or the built-in agent that it names. Raise `ValueError` for any other value."""
    if isinstance(agent, str):
        if agent not in BUILT_IN_AGENTS:
            message = format_unknown_name("built-in agent", agent, BUILT_IN_AGENTS)
            raise ValueError(f"{message} (raskoll_agents.load finds the others)")
        return BUILT_IN_AGENTS[agent]
    if not callable(getattr(agent, "act", None)):
        raise ValueError(f"{agent!r} has no act(view); wrap a function in raskoll_env.policy")
    return agent  # type: ignore[no-any-return]


@contextmanager
def annotate_agent_errors(agent: Any) -> Iterator[None]:
    """Add a note with the agent's name, the file and the line to any exception that its own code raises."""
    try:
        yield
    except Exception as error:
        if error_location := format_user_location(error):
            error.add_note(f"agent {get_agent_name(agent)} raised {type(error).__name__} at {error_location}")
        raise


def get_agent_name(agent: Any) -> str:
    """Return the `module:name` of an agent's class, as commands take it, or the name of the function in a `Policy`."""
    if isinstance(agent, Policy):
        return getattr(agent.function, "__name__", "Policy")
    return f"{type(agent).__module__}:{type(agent).__name__}"


def get_agent_engine(agent: Any, engine: Engine) -> Engine:
    """Return an engine over the same games in the style `agent.observation`, or `engine` if that is not a string.

    Raises:
        ValueError: If the game does not have that style.
    """
    observation = getattr(agent, "observation", None)
    if not isinstance(observation, str) or observation == engine.ruleset.observation:
        return engine
    with prefix_errors(f"agent {get_agent_name(agent)} cannot play {engine.ruleset.spec.name}"):
        return engine.with_observation(observation)


def request_actions(agent: Agent, engine: Engine, slot_indices: Int64Array) -> Int64Array:
    """Return the actions of `agent` in these slots. Raise `ValueError` unless each is legal."""
    view = View(get_agent_engine(agent, engine), slot_indices)
    with annotate_agent_errors(agent):
        actions = agent.act(view)
    with prefix_errors(f"agent {type(agent).__name__}"):
        return engine.validate_actions(slot_indices, actions)
