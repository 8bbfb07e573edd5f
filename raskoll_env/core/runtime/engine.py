"""`Engine`: the slots of games on which `Batch`, the adapters, matches and experiments are built."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from raskoll_env.core.jit.records import get_dtype
from raskoll_env.core.kernel.batch_loops import CURRENT_PLAYER, NO_ACTION, NO_LOGS, START_GAME, Bot
from raskoll_env.core.rules.loader import RulesLike
from raskoll_env.core.rules.ruleset import Ruleset, get_ruleset
from raskoll_env.core.runtime.episode_statistics import EpisodeSummary
from raskoll_env.core.runtime.event_counter import EventCounter, Int32Array
from raskoll_env.core.runtime.monitoring import MONITOR_STACK, record_steps, record_use
from raskoll_env.core.runtime.shaping import Shaping
from raskoll_env.core.runtime.states import States
from raskoll_env.core.runtime.threads import (
    MAX_THREADS,
    AdaptiveScheduler,
    ChunkTask,
    count_usable_cores,
    run_in_threads,
)
from raskoll_env.core.runtime.tracing import EventArrays, trace_actions
from raskoll_env.core.validation import arguments
from raskoll_env.core.validation.arguments import Int64Array
from raskoll_env.core.validation.memory import check_memory

MAX_SLOTS = 1 << 22
RULE_RECORD_COPIES = 2  # one in the ruleset, and one in the engine's array
MIN_THREADED_SAMPLES = 8192  # sampling fewer actions is faster than waking a thread

Float32Array = NDArray[np.float32]
Int8Array = NDArray[np.int8]
SlotRules = RulesLike | Sequence[RulesLike]
ActionCallback = Callable[[Int64Array, Int64Array], None]
"""Takes slot indices, and the action that each of those slots has just taken."""


def build_illegal_action_error(ruleset: Ruleset, slot: int, action: int) -> ValueError:
    """Return the error for an illegal `action` in `slot`."""
    return ValueError(f"action {ruleset.format_action(action)} is illegal in slot {slot}; see the mask")


def compute_slot_bytes(ruleset: Ruleset) -> int:
    """Return the memory for one slot: its state, mask, observation and one row of features."""
    return ruleset.state_dtype.itemsize + ruleset.action_count + ruleset.size * (1 + np.float32().nbytes)


class BatchOutputs(NamedTuple):
    """The output arrays of a `Batch`, with one row per slot, in the order of the loops' parameters."""

    obs: Int8Array  # flattened
    mask: Int8Array
    player: Int64Array
    rewards: Float32Array
    done: NDArray[np.bool_]

    @classmethod
    def allocate(cls, slot_count: int, ruleset: Ruleset, allocate_array: Callable[..., Any]) -> Self:
        """Return uninitialized outputs for `slot_count` slots, created by `allocate_array(shape, dtype)`."""
        return cls(
            allocate_array((slot_count, ruleset.size), np.int8),
            allocate_array((slot_count, ruleset.action_count), np.int8),
            allocate_array((slot_count,), np.int64),
            allocate_array((slot_count, ruleset.player_count), np.float32),
            allocate_array((slot_count,), np.bool_),
        )


class Engine:
    """Games in slots, with operations on any subset of them.

    Methods do not validate their arguments unless they say so. `slot_indices` is a contiguous int64 array of
    distinct slots, and each result has one row for each of them. `actions` and `seats` are contiguous int64
    arrays of the same length.

    Args:
        rulesets: The rulesets to which the states' rule indices refer. All have the same shapes.
        raw_states: `(slots, state size)` uint8. The engine operates on this array in place.
        thread_count: The number of threads that share the slots. With `None`, each operation uses as many of the
            usable cores as make it faster.

    Attributes:
        thread_count: The largest number of threads that an operation uses.
        ruleset: The first ruleset, which gives the shapes of all.
        states: `raw_states` as an array of `State` records.
        rule_records: The packed record of each of `rulesets`.
        slots: A view of each state's `Slot` record.
        positions: A view of each state's position record.
        player: A view of the seat that decides next in each slot.
        over: A view of whether each slot's game has ended.
        all_slots: The indices of all slots.
    """

    _event_counter: EventCounter | None = None

    def __init__(self, rulesets: Sequence[Ruleset], raw_states: NDArray[np.uint8], thread_count: int | None) -> None:
        self.ruleset = rulesets[0]
        self.loops = self.ruleset.loops
        self._set_states(raw_states, thread_count)
        self._set_rulesets(rulesets)

    def _set_states(self, raw_states: NDArray[np.uint8], thread_count: int | None) -> None:
        self._requested_thread_count = thread_count
        self.thread_count = thread_count or min(count_usable_cores(), MAX_THREADS)
        self._schedulers: dict[Hashable, AdaptiveScheduler] = {}
        self.raw_states = raw_states
        self.states = raw_states.view(self.ruleset.state_dtype)[:, 0]
        self.slots = self.states["slot"]
        self.positions = self.states["position"]
        self.player: Int8Array = self.positions["player"]
        self.over: NDArray[np.bool_] = self.positions["over"]
        self.all_slots: Int64Array = np.arange(len(raw_states), dtype=np.int64)
        self._engines_by_observation: dict[str, Engine] = {}

    @classmethod
    def create_empty(
        cls, game: str, slot_count: int, rules: SlotRules, observation: str, thread_count: int | None
    ) -> Self:
        """Validate the arguments, and return an engine whose slots have rules but no games.

        Call `reseed_slots`, then `restart_slots` or `load_states`. `rules` may be a list with one entry per slot.
        """
        slot_count = arguments.validate_integer(slot_count, "num_envs", 1, MAX_SLOTS)
        if thread_count is not None:
            thread_count = arguments.validate_integer(thread_count, "threads", 1, MAX_THREADS)
        slot_rules = list(rules) if isinstance(rules, list | tuple) else [rules]
        if len(slot_rules) != slot_count and isinstance(rules, list | tuple):
            raise ValueError(f"a list of rules must have num_envs={slot_count} items, not {len(slot_rules)}")
        # Validation is slow, and a long list usually repeats a few objects.
        distinct_rules = {id(entry): entry for entry in slot_rules}
        first_ruleset = get_ruleset(game, slot_rules[0], observation)  # type: ignore[arg-type]
        rule_bytes = len(distinct_rules) * RULE_RECORD_COPIES * first_ruleset.record.nbytes
        required_bytes = slot_count * compute_slot_bytes(first_ruleset) + rule_bytes
        check_memory(required_bytes, f"a batch of {slot_count:,} games of {game}", "lower num_envs")
        rulesets_by_id = {
            rules_id: first_ruleset if entry is slot_rules[0] else get_ruleset(game, entry, observation)  # type: ignore[arg-type]
            for rules_id, entry in distinct_rules.items()
        }
        engine = cls(
            [first_ruleset], np.zeros((slot_count, first_ruleset.state_dtype.itemsize), np.uint8), thread_count
        )
        rule_indices = dict(zip(rulesets_by_id, engine.add_rulesets(list(rulesets_by_id.values())), strict=True))
        engine.slots["rules"] = [rule_indices[id(entry)] for entry in slot_rules]
        return engine

    def __reduce__(self) -> tuple[Any, ...]:
        constructor_arguments = self.rulesets, self.raw_states, self._requested_thread_count
        return Engine, constructor_arguments, {"_event_counter": self._event_counter}

    def __len__(self) -> int:
        return len(self.raw_states)

    def _set_rulesets(self, rulesets: Sequence[Ruleset]) -> None:
        self.rulesets = tuple(rulesets)
        self._rule_indices: Mapping[Any, int] = {entry.key: row for row, entry in enumerate(rulesets)}
        packed_bytes = bytearray().join(entry.record.tobytes() for entry in rulesets)
        self.rule_records = np.frombuffer(packed_bytes, self.ruleset.record.dtype)

    def add_rulesets(self, rulesets: Sequence[Ruleset]) -> Int64Array:
        """Append any of `rulesets` that are new to `rule_records`, and return the index of each in that array."""
        compatible_rulesets = [
            entry if entry.key in self._rule_indices else self.ruleset.make_compatible(entry) for entry in rulesets
        ]
        if new_rulesets := {entry.key: entry for entry in compatible_rulesets if entry.key not in self._rule_indices}:
            self._set_rulesets([*self.rulesets, *new_rulesets.values()])
            self._engines_by_observation.clear()
        return np.array([self._rule_indices[entry.key] for entry in compatible_rulesets], np.int64)

    def get_slot_ruleset(self, slot: int) -> Ruleset:
        """Return the ruleset of the game in `slot`."""
        return self.rulesets[int(self.slots["rules"][slot])]

    @cached_property
    def workspaces(self) -> NDArray[Any]:
        """A one-element array with the scripted bot's workspace, for use on one thread."""
        return np.zeros(1, get_dtype(self.ruleset.spec.kernels.workspace))

    def reseed_slots(self, seed: int, slot_indices: Int64Array | None = None, first_slot: int = 0) -> None:
        """Rewind these slots, or all, to the first game of `seed`. Slot `i` takes stream number `first_slot + i`."""
        slot_indices = self.all_slots if slot_indices is None else slot_indices
        self.loops.reseed_slots(self.states, slot_indices, seed, first_slot, 0)

    def get_game_keys(self, slot_indices: Int64Array) -> NDArray[np.uint64]:
        """Return the word from which each game's random streams derive. It is the same in any batch."""
        return self.states["context"]["key"][slot_indices]

    def swap_sampling_rngs(self, slot_indices: Int64Array, rng_states: NDArray[np.uint64]) -> None:
        """Exchange `rng_states[slot]` with each slot's stream for sampling actions. The dice are unaffected."""
        slot_states = self.states["context"]["sampling_rng"]
        slot_states[slot_indices], rng_states[slot_indices] = rng_states[slot_indices], slot_states[slot_indices]

    def copy_positions(self, slot_indices: Int64Array) -> NDArray[Any]:
        """Return a copy of these slots' position records, padding included."""
        return self.raw_states[slot_indices].view(self.states.dtype)[:, 0]["position"]

    def restart_slots(self, slot_indices: Int64Array) -> None:
        """Start the next game in these slots."""
        if (event_counter := self._event_counter) is None:
            self.loops.restart_slots(self.states, self.rule_records, slot_indices)
        else:
            event_counter.counts[slot_indices] = 0
            self.loops.restart_counted_slots(self.states, self.rule_records, slot_indices, event_counter.logs_address)

    def copy_states(self, slot_indices: Int64Array) -> States:
        """Return copies of these slots' games."""
        return States(self.rulesets, self.raw_states[slot_indices])

    def with_states(self, raw_states: NDArray[np.uint8]) -> "Engine":
        """Return a single-threaded engine over `raw_states` that shares this one's packed rules."""
        engine = Engine.__new__(Engine)
        engine.ruleset, engine.loops, engine.rulesets = self.ruleset, self.loops, self.rulesets
        engine.rule_records, engine._rule_indices = self.rule_records, self._rule_indices
        engine._set_states(raw_states, thread_count=1)
        return engine

    def with_observation(self, observation: str) -> "Engine":
        """Return an engine over the same states in the style `observation`. Raise `ValueError` if there is none."""
        if observation == self.ruleset.observation:
            return self
        if observation not in self._engines_by_observation:
            rulesets = [ruleset.with_observation(observation) for ruleset in self.rulesets]
            self._engines_by_observation[observation] = Engine(rulesets, self.raw_states, self._requested_thread_count)
        return self._engines_by_observation[observation]

    def copy_slots(self, slot_indices: Int64Array) -> "Engine":
        """Return a single-threaded engine with copies of these slots, renumbered from 0."""
        return self.with_states(self.raw_states[slot_indices])

    def load_states(self, states: States, slot_indices: Int64Array, should_fork: bool = False) -> None:
        """Copy `states` into these slots, and with `should_fork` determinize them. Each slot keeps its own stream."""
        rule_indices = self.add_rulesets(states._rulesets)
        rng_streams, episode_indices = self.slots["stream"][slot_indices], self.slots["episode"][slot_indices]
        self.raw_states[slot_indices] = states._raw_states
        contexts, has_new_id = self.states["context"], self.slots["stream"][slot_indices] != rng_streams
        contexts["acted_seats"][slot_indices[has_new_id]] = 0
        contexts["step_count"][slot_indices] = self.slots["finished_length"][slot_indices] = 0
        self.slots["stream"][slot_indices], self.slots["episode"][slot_indices] = rng_streams, episode_indices
        self.slots["rules"][slot_indices] = rule_indices[self.slots["rules"][slot_indices]]
        if should_fork:
            self.fork_slots(slot_indices)

    def fork_slots(self, slot_indices: Int64Array) -> None:
        """Reseed these games' dice, and determinize each game for its current player."""
        seats = np.full(len(slot_indices), CURRENT_PLAYER, np.int64)
        self.loops.fork_slots(self.states, self.rule_records, slot_indices, seats)

    def refresh_legal_actions(self, slot_count: int) -> None:
        """Recompute the legal actions of the first `slot_count` slots, after a kernel has written their positions."""
        self.loops.refresh_slots(self.states[:slot_count], self.rule_records)

    def find_illegal_rows(self, slot_indices: Int64Array, actions: Int64Array) -> Int64Array:
        """Return the indices into `actions` of those that are illegal."""
        illegal_rows = np.empty(len(slot_indices), np.int64)
        return illegal_rows[: self.loops.find_illegal_rows(self.states, slot_indices, actions, illegal_rows)]

    def build_illegal_action_error(self, slot: int, action: int) -> ValueError:
        """Return the error for an illegal `action` in `slot`."""
        return build_illegal_action_error(self.get_slot_ruleset(slot), slot, action)

    def validate_actions(self, slot_indices: Int64Array, raw_actions: Any) -> Int64Array:
        """Return `raw_actions` as an int64 array, or raise `ValueError` unless each is a legal action in its slot."""
        actions = arguments.validate_integer_array(raw_actions, "actions", len(slot_indices))
        if len(illegal_rows := self.find_illegal_rows(slot_indices, actions)):
            raise self.build_illegal_action_error(slot_indices[illegal_rows[0]], actions[illegal_rows[0]])
        return actions

    def run_in_threads(self, run_chunk: ChunkTask, row_count: int, task_key: Hashable) -> None:
        """Call `run_chunk` on slices that partition `row_count` rows, on this engine's threads.

        Args:
            run_chunk: Processes one slice of the rows.
            row_count: The number of rows.
            task_key: Identifies the calls that have a similar cost per row, from which the thread count adapts.
        """
        if self._requested_thread_count is not None or row_count <= 1:
            run_in_threads(run_chunk, row_count, self.thread_count)
            return
        if task_key not in self._schedulers:
            self._schedulers[task_key] = AdaptiveScheduler(self.thread_count)
        self._schedulers[task_key].run_task(run_chunk, row_count)

    def _run_loop(
        self, batch_loop: Callable[..., None], row_arrays: Sequence[NDArray[Any]], *shared_arguments: Any
    ) -> None:
        """Call `batch_loop`, splitting `row_arrays` among the threads. Each chunk has its own workspace."""
        row_count, scheduler = len(row_arrays[0]), self._schedulers.get(batch_loop)
        if self.thread_count == 1 or row_count <= 1 or (scheduler and scheduler.should_bypass(row_count)):
            batch_loop(self.states, self.rule_records, *row_arrays, *shared_arguments)
            return

        def run_chunk(chunk: slice) -> None:
            chunk_arguments = [
                np.zeros(1, argument.dtype) if argument is self.workspaces and chunk.start else argument
                for argument in shared_arguments
            ]
            batch_loop(self.states, self.rule_records, *[array[chunk] for array in row_arrays], *chunk_arguments)

        self.run_in_threads(run_chunk, row_count, batch_loop)

    def choose_actions(self, slot_indices: Int64Array, bot: Bot) -> Int64Array:
        """Return the action of the random or scripted `bot` in each of these games."""
        actions = np.empty(len(slot_indices), np.int64)
        if bot is Bot.RANDOM and (self.thread_count == 1 or len(slot_indices) < MIN_THREADED_SAMPLES):
            self.loops.sample_actions(self.states, slot_indices, actions)
        elif bot is Bot.RANDOM:
            sample_actions = partial(self.loops.sample_actions, self.states)
            self.run_in_threads(lambda chunk: sample_actions(slot_indices[chunk], actions[chunk]), len(actions), bot)
        elif len(slot_indices):
            record_use(self.ruleset.spec, "scripted")
            self._run_loop(self.loops.choose_scripted_actions, (slot_indices, actions), self.workspaces)
        return actions

    def play_actions(
        self, slot_indices: Int64Array, actions: Int64Array, bots: Int64Array, on_actions: ActionCallback | None = None
    ) -> None:
        """Apply legal `actions`, or `NO_ACTION`, then let `bots[slot, seat]` play until a seat has `Bot.NONE`.

        With `on_actions`, the same games are played one decision at a time, and it is called after each decision.
        """
        if MONITOR_STACK:
            if bots[slot_indices].any():
                record_use(self.ruleset.spec, "bot_opponent")
            record_steps(self.ruleset.spec, np.count_nonzero(actions != NO_ACTION))
        logs_address = NO_LOGS if self._event_counter is None else self._event_counter.logs_address
        if on_actions is None:
            self._run_loop(self.loops.play_actions, (slot_indices, actions), bots, self.workspaces, logs_address, False)
            return
        actions = actions.copy()
        while len(slot_indices):
            self._run_loop(self.loops.play_actions, (slot_indices, actions), bots, self.workspaces, logs_address, True)
            has_acted = actions != NO_ACTION
            slot_indices = slot_indices[has_acted]
            on_actions(slot_indices, actions[has_acted])
            actions = np.full(len(slot_indices), NO_ACTION, np.int64)

    def enable_event_counting(self) -> Int32Array:
        """Count each game's events in `restart_slots`, `play_actions` and `apply_counted_actions` from now on.

        Returns:
            The live `EventCounter.counts`.
        """
        self._event_counter = EventCounter(self.ruleset, len(self))
        return self._event_counter.counts

    def apply_counted_actions(self, slot_indices: Int64Array, actions: Int64Array) -> None:
        """Apply legal `actions` in order, with event counting enabled. Slots may repeat, and no monitor is told."""
        assert self._event_counter is not None
        logs_address = self._event_counter.logs_address
        self.loops.apply_counted_actions(self.states, self.rule_records, slot_indices, actions, logs_address)

    def summarize_episodes(self, slot_indices: Int64Array) -> tuple[list[EpisodeSummary], Int32Array]:
        """Return the summary of each of these games and its row of `EventCounter.counts`, with counting enabled."""
        assert self._event_counter is not None
        summaries = [
            EpisodeSummary.from_state(self.get_slot_ruleset(slot), self.states, slot) for slot in slot_indices.tolist()
        ]
        return summaries, self._event_counter.counts[slot_indices]

    def restart_with_events(self, slot_indices: Int64Array) -> EventArrays:
        """Start the next game in these slots, and return the events of the setup."""
        return self._trace_slots(slot_indices, np.full(len(slot_indices), START_GAME, np.int64))

    def step_with_events(self, slot_indices: Int64Array, actions: Int64Array) -> EventArrays:
        """Take one legal action in each of these live games, and return the events."""
        record_steps(self.ruleset.spec, len(slot_indices))
        return self._trace_slots(slot_indices, actions)

    def _trace_slots(self, slot_indices: Int64Array, actions: Int64Array) -> EventArrays:
        row_indices = self.all_slots[: len(slot_indices)]
        self.raw_states[slot_indices], event_log = trace_actions(
            self.ruleset, self.rule_records, self.raw_states[slot_indices], row_indices, actions
        )
        log_entries = event_log.entries
        return EventArrays(
            slot_indices[log_entries["row"]], log_entries["event_type"].copy(), log_entries["details"].copy()
        )

    def observe_slots(self, slot_indices: Int64Array, seats: Int64Array | None = None) -> tuple[Int8Array, Int8Array]:
        """Return the flat observations of `seats`, by default the current players, and the current players' masks."""
        viewer_seats = np.full(len(slot_indices), CURRENT_PLAYER, np.int64) if seats is None else seats
        obs = np.empty((len(slot_indices), self.ruleset.size), np.int8)
        mask = np.empty((len(slot_indices), self.ruleset.action_count), np.int8)
        self._run_loop(self.loops.write_observations, (slot_indices, viewer_seats, obs, mask))
        return obs, mask

    def compute_features(self, obs: Int8Array) -> Float32Array:
        """Return the flat observations `obs` scaled into [-1, 1], in the observation's shape."""
        features = np.empty(obs.shape, np.float32)
        self.loops.scale_observations(obs, self.ruleset.divisors, features)
        return self.reshape_observations(features)

    def reshape_observations(self, observations: NDArray[Any]) -> NDArray[Any]:
        """Return a view of flat `observations` in the observation's shape."""
        return observations.reshape(len(observations), *self.ruleset.shape)

    def compute_scores(self, slot_indices: Int64Array) -> Float32Array:
        """Return each seat's return in finished games and its potential in live ones, with shape `(rows, seats)`."""
        scores = np.empty((len(slot_indices), self.ruleset.player_count), np.float32)
        self.loops.write_scores(self.states, self.rule_records, slot_indices, scores)
        return scores

    def compute_potentials(self, slot_indices: Int64Array) -> Float32Array:
        """Return each seat's shaping potential. It is 0 in finished games, which preserves the optimal policies."""
        scores = self.compute_scores(slot_indices)
        scores[self.over[slot_indices]] = 0
        return scores

    # Only `Batch` uses the remaining methods, which the CUDA engine also implements.

    allocate_array = staticmethod(np.empty)

    @staticmethod
    def to_host(device_array: Any) -> Any:
        """Return `device_array`, which on the CPU are already in host memory."""
        return device_array

    def observe_seats(self, seats: Int64Array) -> Int8Array:
        """Return the flat observation of one of `seats` in every slot."""
        return self.observe_slots(self.all_slots, seats)[0]

    def concatenate_features(self, observations: Sequence[Int8Array]) -> Float32Array:
        """Return the features of several arrays of flat `observations`, concatenated along the last axis."""
        return np.concatenate([self.compute_features(obs) for obs in observations], axis=-1)

    def refresh_outputs(self, slot_indices: Int64Array, batch_outputs: BatchOutputs) -> None:
        """Update the rows of `batch_outputs` for slots that were just reset or loaded."""
        self.loops.refresh_outputs(self.states, self.rule_records, slot_indices, *batch_outputs)

    def step_all_slots(
        self, actions: Any, batch_outputs: BatchOutputs, autoreset: bool, shaping: Shaping
    ) -> Int64Array:
        """Validate and apply one of `actions` in every slot, overwrite `batch_outputs`, and return the actions."""
        legal_actions = self.validate_actions(self.all_slots, actions)
        if MONITOR_STACK:
            record_steps(self.ruleset.spec, len(self) - self.over.sum())
        previous_potentials = self.compute_potentials(self.all_slots) if shaping else None
        self._run_loop(self.loops.step_slots, (self.all_slots, legal_actions, *batch_outputs), autoreset)
        if previous_potentials is not None:
            next_potentials = self.compute_potentials(self.all_slots)
            next_potentials[batch_outputs.done] = 0  # after an autoreset these slots hold their next games
            batch_outputs.rewards[:] += shaping.compute_term(previous_potentials, next_potentials)
        return legal_actions
