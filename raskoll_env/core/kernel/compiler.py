"""Compilation of functions that call a game's kernels, and of the batch loops in particular."""

from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np

from raskoll_env.core.jit.dispatch import select_implementations
from raskoll_env.core.jit.linker import CompileNotice, compile_unit, lock_compiler
from raskoll_env.core.jit.records import get_dtype, memoize
from raskoll_env.core.kernel import batch_loops, contract
from raskoll_env.core.kernel.contract import Kernels
from raskoll_env.core.kernel.successors import DiceEnumerator, advance_enumeration

_COMPILED_FUNCTIONS: dict[tuple[Any, Kernels | None], Any] = {}


def compile_function[Result](
    function: Callable[..., Result],
    example_arguments: Sequence[Any],
    kernels: Kernels | None = None,
    description: str | None = None,
) -> Callable[..., Result]:
    """Compile a function that calls kernels, or load it from the disk cache. The result is memoized.

    Args:
        function: A plain function that obeys the rules for kernels.
        example_arguments: Values of the types to compile for. Only those of the first call are read.
        kernels: The game whose records `function` takes, if any.
        description: What to call the function in the notice that a cache miss writes to stderr, such as
            `"search kernels"`. With `None` there is no notice.

    Returns:
        The compiled function, which releases the GIL.
    """
    key = function, kernels
    if key not in _COMPILED_FUNCTIONS:
        with lock_compiler(get_compile_notice(kernels, description)):
            if kernels is not None:
                select_kernels(kernels)
            if key not in _COMPILED_FUNCTIONS:  # another thread may have held the lock
                _COMPILED_FUNCTIONS[key] = compile_unit(function, tuple(map(numba.typeof, example_arguments)))
    return _COMPILED_FUNCTIONS[key]  # type: ignore[no-any-return]


def run_compiled[Result](function: Callable[..., Result], *arguments: Any, kernels: Kernels | None = None) -> Result:
    """Call `function(*arguments)` as compiled code. See `compile_function`."""
    return compile_function(function, arguments, kernels)(*arguments)


@memoize
def get_compile_notice(kernels: Kernels | None, description: str | None) -> CompileNotice:
    """Return the notice that `description` of a game is being compiled. A process shows each notice once."""
    if kernels is None or description is None:
        return CompileNotice("")
    game_family = kernels.position.__module__.split(".")[-2:][0]  # the game's package, if it has one
    return CompileNotice(f"Raskoll: compiling the {game_family} {description}. Later runs load them from disk.\n")


@memoize
def list_played_kernels(kernels: Kernels) -> list[Kernels]:
    """Return the kernels of the games that a game can play within its own, followed by `kernels`."""
    return [*dict.fromkeys(contract.find_nested_kernels(kernels.position)), kernels]


def select_kernels(kernels: Kernels) -> None:
    """Link the functions that are compiled or loaded from now on to `kernels`, and to the games that it plays."""
    for played_kernels in list_played_kernels(kernels):
        select_implementations(played_kernels)


def _build_example_arguments(kernels: Kernels) -> dict[Any, tuple[Any, ...]]:
    states = np.empty(1, batch_loops.get_state_dtype(kernels.position))
    rule_records, thread_workspaces = np.empty(1, get_dtype(kernels.rules)), np.empty(1, get_dtype(kernels.workspace))
    int64_array, int8_array, float_array = np.empty(1, np.int64), np.empty(1, np.int8), np.empty(1, np.float32)
    int8_rows, float_rows = int8_array[None], float_array[None]
    slot_arguments = states, rule_records, int64_array
    output_arrays = int8_rows, int8_rows, int64_array, float_rows, np.empty(1, np.bool_)
    return {
        batch_loops.reseed_slots: (states, int64_array, np.uint64(0), 0, 0),
        batch_loops.restart_slots: slot_arguments,
        batch_loops.trace_actions: (*slot_arguments, int64_array, 0),
        batch_loops.restart_counted_slots: (*slot_arguments, 0),
        batch_loops.apply_counted_actions: (*slot_arguments, int64_array, 0),
        batch_loops.refresh_slots: (states, rule_records),
        batch_loops.fork_slots: (*slot_arguments, int64_array),
        batch_loops.find_illegal_rows: (states, int64_array, int64_array, int64_array),
        batch_loops.sample_actions: (states, int64_array, int64_array),
        batch_loops.choose_scripted_actions: (*slot_arguments, int64_array, thread_workspaces),
        batch_loops.write_observations: (*slot_arguments, int64_array, int8_rows, int8_rows),
        batch_loops.write_scores: (*slot_arguments, float_rows),
        batch_loops.step_slots: (*slot_arguments, int64_array, *output_arrays, False),
        batch_loops.refresh_outputs: (*slot_arguments, *output_arrays),
        batch_loops.play_actions: (*slot_arguments, int64_array, int64_array[None], thread_workspaces, 0, False),
        batch_loops.scale_observations: (int8_rows, float_array, float_rows),
        batch_loops.step_single_game: (states, rule_records, 0),
        batch_loops.step_env_game: (states, rule_records, 0, 0, int8_array),
        batch_loops.reseed_single_game: (states,),
        batch_loops.write_single_mask: (states, int8_array),
        batch_loops.write_single_features: (states, rule_records, 0, int8_array, float_array, float_array),
        advance_enumeration: (states, rule_records, DiceEnumerator().tree, 0),
    }


class CompiledLoops:
    """The batch loops of one game, as attributes. Each is compiled, or loaded from the disk cache, on first access."""

    def __init__(self, kernels: Kernels) -> None:
        self._kernels = kernels
        self._examples = {loop.__name__: (loop, example) for loop, example in _build_example_arguments(kernels).items()}

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_") or name not in self._examples:
            raise AttributeError(f"there is no batch loop named {name!r}")
        compiled_loop = compile_function(*self._examples[name], self._kernels, "kernels")
        setattr(self, name, compiled_loop)
        return compiled_loop

    def compile_all(self) -> None:
        """Compile or load every loop, and so every kernel of the contract."""
        for name in self._examples:
            getattr(self, name)


@memoize
def get_loops(kernels: Kernels) -> CompiledLoops:
    """Return the batch loops of the game with `kernels`."""
    return CompiledLoops(kernels)
