"""`Batch`: many games that are stepped in one compiled call."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from raskoll_env.core.kernel.batch_loops import Bot
from raskoll_env.core.runtime.action_history import ActionHistory
from raskoll_env.core.runtime.agents import View, request_actions, resolve_agent
from raskoll_env.core.runtime.engine import BatchOutputs, Engine, Float32Array, Int8Array, SlotRules
from raskoll_env.core.runtime.episode_statistics import EpisodeStatistics
from raskoll_env.core.runtime.event_counter import Int32Array
from raskoll_env.core.runtime.expansion import DEFAULT_MIN_PROBABILITY, Successors, list_successors
from raskoll_env.core.runtime.game import Game
from raskoll_env.core.runtime.monitoring import record_steps
from raskoll_env.core.runtime.shaping import DEFAULT_GAMMA, Shaping, create_shaping
from raskoll_env.core.runtime.states import States
from raskoll_env.core.validation import arguments
from raskoll_env.core.validation.arguments import Int64Array
from raskoll_env.core.validation.extras import require_extra
from raskoll_env.core.validation.names import format_unknown_name

if TYPE_CHECKING:
    from raskoll_env.core.runtime.cuda.engine import GpuEngine

DEVICES = ("cpu", "cuda")


def load_gpu_engine_class() -> "type[GpuEngine]":
    """Import and return the CUDA engine's class. Raise `RuntimeError` if there is no GPU."""
    with require_extra("cuda"):
        import numba_cuda  # noqa: F401  (without it, `numba.cuda` is Numba's own retired target)
    from raskoll_env.core.runtime.cuda import require_gpu

    require_gpu()
    from raskoll_env.core.runtime.cuda.engine import GpuEngine

    return GpuEngine


class Batch:
    """Games in numbered slots, each waiting for its next decision by any seat.

    Each step overwrites `obs`, `mask`, `player`, `rewards` and `done`. A parameter `slots` takes an index, a
    slice, a list of indices or one bool per slot, and `None` selects all slots.

    Args:
        game: The name of a registered game.
        num_envs: The number of slots.
        rules: A preset's name, a rules file, a mapping of changes or a `Rules` object; or a list of these with one
            per slot, all with the same shape keys. The default is the rulebook.
        seed: From 0 to 2**64 - 1. `None` generates a seed, which the attribute `seed` holds.
        threads: The number of CPU threads that share the slots. `None` uses as many usable cores as are faster.
        device: `"cpu"` or `"cuda"`. With `"cuda"`, every returned array is a Numba device array.
        autoreset: Whether the step that ends a game also starts the slot's next game.
        observation: The observation style: `"vector"`, or `"planes"` in games that offer it.
        shaping: The weight of potential-based reward shaping.
        gamma: The discount factor in the shaping term.

    Raises:
        ValueError: If an argument is invalid, or the batch does not fit in memory.
        RuntimeError: If `device` is `"cuda"` and there is no GPU.
    """

    def __init__(
        self,
        game: str,
        num_envs: int = 4096,
        rules: SlotRules = None,
        seed: int | None = 0,
        threads: int | None = 1,
        device: str = "cpu",
        autoreset: bool = True,
        *,
        observation: str = "vector",
        shaping: float = 0.0,
        gamma: float = DEFAULT_GAMMA,
    ) -> None:
        if not isinstance(device, str) or device not in DEVICES:
            raise ValueError(format_unknown_name("device", device, DEVICES))
        if device == "cuda" and threads not in (1, None):
            raise ValueError(f"threads must be 1 or None on device 'cuda', not {threads!r}")
        device_engine_class = load_gpu_engine_class() if device == "cuda" else None
        self._attach_engine(Engine.create_empty(game, num_envs, rules, observation, threads), seed, device_engine_class)
        self.autoreset = bool(autoreset)
        self._shaping = create_shaping(shaping, gamma)
        self.reset()

    @classmethod
    def from_forked_states(cls, states: States, seed: int | None = None) -> Self:
        """Return a batch of `states` with `autoreset` off, each reseeded and determinized for its current player."""
        batch = cls.__new__(cls)
        batch._attach_engine(Engine(states._rulesets, np.zeros_like(states._raw_states), thread_count=1), seed)
        batch.autoreset = False
        batch._shaping = Shaping(0.0, DEFAULT_GAMMA)
        batch.load(states, fork=True)
        return batch

    def _attach_engine(
        self, engine: Engine, seed: int | None, device_engine_class: "type[GpuEngine] | None" = None
    ) -> None:
        self.seed = arguments.resolve_seed(seed)
        engine.reseed_slots(self.seed)
        self._engine: Engine | GpuEngine = device_engine_class(engine) if device_engine_class else engine
        self._outputs = BatchOutputs.allocate(len(engine), engine.ruleset, self._engine.allocate_array)
        self._history = None if device_engine_class else ActionHistory(engine)

    def __len__(self) -> int:
        return len(self._engine)

    def __repr__(self) -> str:
        return f"<Batch: {len(self)} of {self._engine.ruleset.spec.name}>"

    @property
    def num_envs(self) -> int:
        """The number of slots."""
        return len(self._engine)

    @property
    def num_players(self) -> int:
        """The number of seats in each game."""
        return self._engine.ruleset.player_count

    @property
    def num_actions(self) -> int:
        """The size of the action space."""
        return self._engine.ruleset.action_count

    @property
    def event_kinds(self) -> tuple[str, ...]:
        """The kinds of event that are counted, as `Event.kind` names them."""
        return self._engine.ruleset.spec.event_kinds

    @property
    def obs(self) -> Int8Array:
        """`(num_envs, ...)` int8. The current player's observation."""
        return self._engine.reshape_observations(self._outputs.obs)

    @property
    def mask(self) -> NDArray[np.bool_]:
        """`(num_envs, num_actions)` bool. The legal actions. A finished game allows action 0, so no row is empty."""
        return self._outputs.mask.view(np.bool_)

    @property
    def player(self) -> Int64Array:
        """`(num_envs,)` int64. The seat that decides next."""
        return self._outputs.player

    @property
    def rewards(self) -> Float32Array:
        """`(num_envs, num_players)` float32. The last step's rewards. A game's returns are paid once, when it ends."""
        # Return a view, so that setting its `shape` cannot change the array that the kernel writes.
        return self._outputs.rewards.view(np.float32)

    @property
    def done(self) -> NDArray[np.bool_]:
        """`(num_envs,)` bool. Whether the last step ended the game or, without `autoreset`, it awaits `reset`."""
        return self._outputs.done

    def features(self, player: Any = None) -> Float32Array:
        """Return `obs`, or `observe(player)`, as a new float32 array scaled into [-1, 1]."""
        return self._engine.compute_features(self._outputs.obs if player is None else self._observe_flat(player))

    def observe(self, player: Any) -> Int8Array:
        """Return a new `(num_envs, ...)` int8 array of the observations of `player`: one seat, or one seat per slot."""
        return self._engine.reshape_observations(self._observe_flat(player))

    def state(self) -> Float32Array:
        """Return all seats' features, hidden hands included, concatenated on the last axis for a centralized critic."""
        return self._engine.concatenate_features([self._observe_flat(seat) for seat in range(self.num_players)])

    def sample(self) -> Int64Array:
        """Return a uniformly random legal action for each slot, as `(num_envs,)` int64. The dice are unaffected."""
        return self._engine.choose_actions(self._engine.all_slots, Bot.RANDOM)

    def scripted(self) -> Int64Array:
        """Return the scripted bot's action for each slot, as `(num_envs,)` int64."""
        return self._engine.choose_actions(self._engine.all_slots, Bot.SCRIPTED)

    def ask(self, agent: Any, slots: Any = None) -> Int64Array:
        """Return the int64 action that `agent`, which may be `"random"` or `"scripted"`, chooses in each of `slots`."""
        slot_indices = arguments.validate_distinct_slot_indices(self._engine.to_host(slots), len(self))
        if isinstance(self._engine, Engine):
            return request_actions(resolve_agent(agent), self._engine, slot_indices)
        return self._engine.request_actions(resolve_agent(agent), slot_indices)  # type: ignore[no-any-return]

    def view(self, slots: Any = None, agent: Any = None) -> View:
        """Return a view of `slots`, for any method of an agent. It is valid until one of them is stepped.

        Args:
            slots: The slots to show. On `"cuda"`, the view shows host copies of them.
            agent: The agent whose `observation` the view must show. By default it shows the batch's own style.
        """
        slot_indices = arguments.validate_distinct_slot_indices(self._engine.to_host(slots), len(self))
        if isinstance(self._engine, Engine):
            return View(self._engine, slot_indices).for_agent(agent)
        host_engine = self._engine.copy_slots(slot_indices)
        return View(host_engine, host_engine.all_slots).for_agent(agent)

    def step(self, actions: Any) -> None:
        """Apply one action in each slot.

        Args:
            actions: `(num_envs,)` integers. The action for a finished game is ignored.

        Raises:
            ValueError: If any action is illegal. No game changes.
        """
        legal_actions: Any = self._engine.step_all_slots(actions, self._outputs, self.autoreset, self._shaping)
        if self._history is not None:
            self._history.record_step(legal_actions, self.autoreset)

    def episode_statistics(self) -> EpisodeStatistics:
        """Return the ending, rounds, length and event counts of the games that the last step ended.

        It omits slots that were reset or loaded since. A loaded game's length and events are counted from its load.

        Raises:
            RuntimeError: If `device` is `"cuda"`.
        """
        if self._history is None:
            raise RuntimeError("episode_statistics() requires device='cpu'")
        return self._history.compute_statistics(self._outputs.done)

    def count_events(self, actions: Any) -> Int32Array:
        """Return the number of events of each kind that `step(actions)` would cause. The batch is unchanged.

        Returns:
            A host array of shape `(num_envs, len(event_kinds))`. It reveals the dice, so do not show it to an agent.

        Raises:
            ValueError: If any action is illegal.
        """
        engine = self._engine.copy_slots(np.arange(len(self)))
        counts = engine.enable_event_counting()
        legal_actions = engine.validate_actions(engine.all_slots, self._engine.to_host(actions))
        record_steps(engine.ruleset.spec, len(self) - engine.over.sum())
        engine.apply_counted_actions(engine.all_slots, legal_actions)
        return counts.sum(axis=1, dtype=np.int32)

    def reset(self, slots: Any = None) -> None:
        """Start the next game in each of `slots`."""
        slot_indices = arguments.validate_distinct_slot_indices(self._engine.to_host(slots), len(self))
        self._engine.restart_slots(slot_indices)
        self._engine.refresh_outputs(slot_indices, self._outputs)

    def expand(self, slots: Any = None, min_probability: float = DEFAULT_MIN_PROBABILITY) -> Successors:
        """Return a row for each outcome of each legal action. The batch is unchanged.

        Args:
            slots: The slots to expand. A finished game has no rows.
            min_probability: Branches of the dice that are rarer than this are sampled, independently of the game's
                own dice. 0 enumerates them all.

        Returns:
            Host arrays, ordered as `slots` is and then by action.

        Raises:
            ValueError: An argument is invalid, or one action has too many outcomes to enumerate.
        """
        slot_indices = arguments.validate_distinct_slot_indices(self._engine.to_host(slots), len(self))
        successors = list_successors(self._engine.copy_slots(slot_indices), min_probability, self._engine.thread_count)
        return successors._replace(slot=slot_indices[successors.slot])

    def states(self, slots: Any = None) -> States:
        """Return copies of the games in `slots`, with their rules and dice."""
        return self._engine.copy_states(arguments.validate_slot_indices(self._engine.to_host(slots), len(self)))

    def load(self, states: States, slots: Any = None, fork: bool = False) -> None:
        """Replace the games in `slots`.

        Args:
            states: One game for each selected slot, or a single game for all of them. Each brings its own rules.
            slots: The slots to overwrite.
            fork: Whether to reseed each game's dice, and determinize it for its current player.

        Raises:
            ValueError: If `states` has the wrong length, or is of another game or other shapes.
        """
        if not isinstance(states, States):
            raise ValueError(f"load takes what `states()` returns, not {type(states).__name__}")
        slot_indices = arguments.validate_distinct_slot_indices(self._engine.to_host(slots), len(self))
        if len(states) not in (1, len(slot_indices)):
            raise ValueError(f"{len(states)} states cannot fill {len(slot_indices)} slots")
        self._engine.load_states(states, slot_indices, fork)
        if self._history is not None:
            self._history.record_load(slot_indices)
        self._engine.refresh_outputs(slot_indices, self._outputs)

    def game(self, slot: int) -> Game:
        """Return an exact copy of the game in `slot`, including its dice."""
        slot = arguments.validate_integer(slot, "slot", 0, len(self) - 1)
        slot_engine = self._engine.copy_slots(np.array([slot]))
        return Game.from_bytes(slot_engine.get_slot_ruleset(0), slot_engine.raw_states[0], self.seed)

    def _observe_flat(self, player: Any) -> Int8Array:
        seats = arguments.validate_seats(self._engine.to_host(player), self.num_players, len(self))
        return self._engine.observe_seats(seats)


View.create_fork = Batch.from_forked_states
