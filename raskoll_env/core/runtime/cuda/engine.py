"""The engine that keeps the states of a `Batch` in GPU memory."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import prod
from typing import Any, NoReturn

import numpy as np
from numba import cuda

from raskoll_env.core.jit.records import get_dtype
from raskoll_env.core.kernel import batch_loops
from raskoll_env.core.kernel.batch_loops import Bot
from raskoll_env.core.runtime.agents import Agent, BuiltInAgent, request_actions
from raskoll_env.core.runtime.cuda import launcher
from raskoll_env.core.runtime.cuda import loops as gpu_loops
from raskoll_env.core.runtime.cuda.memory import ArrayPool, DeviceArray, allocate_array, create_view
from raskoll_env.core.runtime.engine import BatchOutputs, Engine, build_illegal_action_error
from raskoll_env.core.runtime.monitoring import MONITOR_STACK, record_steps, record_use
from raskoll_env.core.runtime.shaping import Shaping
from raskoll_env.core.runtime.states import States
from raskoll_env.core.validation import arguments
from raskoll_env.core.validation.arguments import Int64Array


def _is_on_device(values: Any) -> bool:
    return hasattr(values, "__cuda_array_interface__")


def _reshape_rows(rows: DeviceArray, shape: tuple[int, ...]) -> DeviceArray:
    """Return a view of the 2D array `rows` with shape `(len(rows), *shape)`."""
    row_stride, column_stride = rows.strides
    strides = [column_stride * prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return create_view(rows, (len(rows), *shape), (row_stride, *strides), owner=rows)


class GpuEngine:
    """The subset of `Engine` that `Batch` uses, on device arrays. Loading and forking states run on the CPU.

    Args:
        engine: The CPU engine whose states and rules are uploaded.
    """

    thread_count = 1  # for work on the host

    def __init__(self, engine: Engine) -> None:
        self.ruleset = engine.ruleset
        self.states = cuda.to_device(engine.states)
        self.all_slots = cuda.to_device(engine.all_slots)
        self._divisors = cuda.to_device(self.ruleset.divisors)
        self._actions = allocate_array((len(engine),), np.int64)
        self._is_illegal = allocate_array((len(engine),), np.bool_)
        self._any_illegal = cuda.to_device(np.zeros(1, np.bool_))
        self._array_pool, self._block_count = ArrayPool(), launcher.compute_block_count(len(engine))
        self._upload_rules(engine)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Batch on 'cuda' cannot be pickled or copied: use states() and load()")

    def __len__(self) -> int:
        return len(self.states)

    def _upload_rules(self, engine: Engine) -> None:
        self.rulesets, self.rule_records = engine.rulesets, cuda.to_device(engine.rule_records)

    def _launch(self, loop: Callable[..., None], *loop_arguments: Any) -> None:
        launcher.launch_loop(loop, self.ruleset.spec.kernels, self._block_count, *loop_arguments)

    def _acquire_rows(self, dtype: Any, *row_shape: int) -> DeviceArray:
        """Return an uninitialized array with one row for each slot."""
        return self._array_pool.acquire_array((len(self), *row_shape), dtype)

    allocate_array = staticmethod(allocate_array)

    @staticmethod
    def to_host(values: Any) -> Any:
        """Return a NumPy copy of `values` if it is a device array, and otherwise `values` itself."""
        if not _is_on_device(values):
            return values
        cuda.synchronize()
        return cuda.as_cuda_array(values).copy_to_host()

    def copy_slots(self, slot_indices: Int64Array) -> Engine:
        """Return a CPU engine with copies of the games in `slot_indices`."""
        raw_states = np.empty((len(slot_indices), self.ruleset.state_dtype.itemsize), np.uint8)
        host_engine = Engine(self.rulesets, raw_states, thread_count=1)
        if len(slot_indices):
            device_states = cuda.device_array(len(slot_indices), self.ruleset.state_dtype)
            device_indices, rows = cuda.to_device(slot_indices), cuda.to_device(host_engine.all_slots)
            self._launch(gpu_loops.copy_states, self.states, device_indices, device_states, rows)
            device_states.copy_to_host(host_engine.states)
        return host_engine

    def copy_states(self, slot_indices: Int64Array) -> States:
        """Return host copies of the states in `slot_indices`."""
        return States(self.rulesets, self.copy_slots(slot_indices).raw_states)

    def load_states(self, states: States, slot_indices: Int64Array, fork: bool) -> None:
        """Replace the games in `slot_indices` with `states`, reseeded and determinized if `fork` is true."""
        host_engine = self.copy_slots(slot_indices)
        host_engine.load_states(states, host_engine.all_slots, fork)
        self._upload_rules(host_engine)
        self._upload_states(host_engine, slot_indices)

    def _upload_states(self, host_engine: Engine, slot_indices: Int64Array) -> None:
        if len(slot_indices):
            device_states, rows, device_indices = map(
                cuda.to_device, (host_engine.states, host_engine.all_slots, slot_indices)
            )
            self._launch(gpu_loops.copy_states, device_states, rows, self.states, device_indices)

    def restart_slots(self, slot_indices: Int64Array) -> None:
        """Start the next game in each of `slot_indices`."""
        if len(slot_indices):
            self._launch(batch_loops.restart_slots, self.states, self.rule_records, cuda.to_device(slot_indices))

    @launcher.synchronize_streams()
    def refresh_outputs(self, slot_indices: Int64Array, outputs: BatchOutputs) -> None:
        """Rewrite the rows `slot_indices` of `outputs` from the current states."""
        if len(slot_indices):
            self._launch(
                batch_loops.refresh_outputs, self.states, self.rule_records, cuda.to_device(slot_indices), *outputs
            )

    @cached_property
    def _workspaces(self) -> DeviceArray:
        thread_count = min(len(self), self._block_count * launcher.THREADS_PER_BLOCK)
        return cuda.to_device(np.zeros(thread_count, get_dtype(self.ruleset.spec.kernels.workspace)))

    @launcher.synchronize_streams()
    def choose_actions(self, slot_indices: DeviceArray, bot: Bot) -> DeviceArray:
        """Return the int64 action of the built-in `bot` for each of `slot_indices`."""
        actions = self._acquire_rows(np.int64)[: len(slot_indices)]
        if bot is Bot.RANDOM:
            self._launch(batch_loops.sample_actions, self.states, slot_indices, actions)
        else:
            record_use(self.ruleset.spec, "scripted")
            self._launch(
                batch_loops.choose_scripted_actions,
                self.states,
                self.rule_records,
                slot_indices,
                actions,
                self._workspaces,
            )
        return actions

    def request_actions(self, agent: Agent, slot_indices: Int64Array) -> DeviceArray:
        """Return the actions of `agent`. Built-in bots run on the device, and other agents on a CPU copy."""
        if isinstance(agent, BuiltInAgent) and len(slot_indices):
            return self.choose_actions(cuda.to_device(slot_indices), agent.bot)
        host_engine = self.copy_slots(slot_indices)
        actions = request_actions(agent, host_engine, host_engine.all_slots)
        self._upload_states(host_engine, slot_indices)  # the agent may have advanced the sampling RNGs
        return cuda.to_device(actions)

    @launcher.synchronize_streams()
    def observe_seats(self, seats: Int64Array) -> DeviceArray:
        """Return the flat int8 observation of seat `seats[slot]` for every slot."""
        obs = self._acquire_rows(np.int8, self.ruleset.size)
        mask = self._acquire_rows(np.int8, self.ruleset.action_count)
        device_seats = self._acquire_rows(np.int64)
        device_seats.copy_to_device(seats)
        self._launch(
            batch_loops.write_observations, self.states, self.rule_records, self.all_slots, device_seats, obs, mask
        )
        return obs

    def reshape_observations(self, rows: DeviceArray) -> DeviceArray:
        """Return a view of the flat observations `rows` with the shape of the observation style."""
        return _reshape_rows(rows, self.ruleset.shape)

    def compute_features(self, obs: DeviceArray) -> DeviceArray:
        """Return the flat observations `obs` as scaled float32 features."""
        return self.concatenate_features([obs])

    @launcher.synchronize_streams()
    def concatenate_features(self, observations: Sequence[DeviceArray]) -> DeviceArray:
        """Return the float32 features of `observations`, concatenated along the last axis."""
        *grid_shape, channel_count = self.ruleset.shape
        view_count = len(observations)
        features = self._acquire_rows(np.float32, view_count * self.ruleset.size)
        for view_index, obs in enumerate(observations):
            self._launch(
                gpu_loops.scale_observations, obs, self._divisors, features, channel_count, view_index, view_count
            )
        return _reshape_rows(features, (*grid_shape, view_count * channel_count))

    def _compute_potentials(self) -> DeviceArray:
        scores = self._acquire_rows(np.float32, self.ruleset.player_count)
        self._launch(batch_loops.write_scores, self.states, self.rule_records, self.all_slots, scores)
        self._launch(gpu_loops.zero_terminal_scores, self.states, scores)
        return scores

    def _upload_actions(self, values: Any) -> DeviceArray:
        """Check the shape and dtype of `values` as `Engine` does, and return them as a device array."""
        if _is_on_device(values):
            actions = cuda.as_cuda_array(values, sync=False)
            if actions.shape == (len(self),) and actions.dtype.kind in "iu":
                return actions
        self._actions.copy_to_device(arguments.validate_integer_array(self.to_host(values), "actions", len(self)))
        return self._actions

    def _raise_illegal_action_error(self) -> NoReturn:
        self._any_illegal.copy_to_device(np.zeros(1, np.bool_))
        slot = int(self._is_illegal.copy_to_host().argmax())
        raise build_illegal_action_error(
            self.copy_slots(np.array([slot])).get_slot_ruleset(0), slot, self._actions[slot]
        )

    def step_all_slots(self, actions: Any, outputs: BatchOutputs, autoreset: bool, shaping: Shaping) -> None:
        """Apply one action in every slot and write `outputs`. With `autoreset`, restart the finished games."""
        cuda.synchronize()  # another stream may still be writing `actions` or reading `outputs`
        validation_outputs = self._actions, self._is_illegal, self._any_illegal
        self._launch(gpu_loops.validate_actions, self.states, self._upload_actions(actions), *validation_outputs)
        finished_count = self.to_host(outputs.done).sum() if MONITOR_STACK and not autoreset else 0
        previous_potentials = self._compute_potentials() if shaping else None
        step_arguments = self.states, self.rule_records, self._actions, *outputs, autoreset
        self._launch(gpu_loops.step_unless_illegal, self._any_illegal, *step_arguments)
        if previous_potentials is not None:
            shaping_arrays = previous_potentials, self._compute_potentials(), outputs.done, outputs.rewards
            self._launch(gpu_loops.shape_rewards, self._any_illegal, *shaping_arrays, *shaping.factors)
        if self._any_illegal.copy_to_host()[0]:  # the copy also waits for all of these launches
            self._raise_illegal_action_error()
        if MONITOR_STACK:
            record_steps(self.ruleset.spec, len(self) - finished_count)
            if shaping:
                record_use(None, "shaping")
