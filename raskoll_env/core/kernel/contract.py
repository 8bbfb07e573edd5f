"""The kernels that every game implements. The batch loops depend on nothing else of a game.

In compiled code, a call to a declaration below runs the implementation of the game that `position` belongs to.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

from numba import from_dtype, types

from raskoll_env.core.jit.dispatch import dispatch_by_position, register_implementation
from raskoll_env.core.jit.records import Flag, Int8, Record, Row, get_dtype, memoize
from raskoll_env.core.kernel.step_context import StepContext


class Position(Record):
    """The base of a game's position record. Equal positions must have equal bytes, so kernels zero unused fields."""

    player: Int8  # the seat that decides next, which may be out of turn
    over: Flag  # whether the game has ended


class RuleRecord(Record):
    """The base of a game's rule record, which holds the rules as kernels read them."""

    opening: Position  # the position before `start_game`; each game overrides this with its own position class


class Kernels(NamedTuple):
    """A game's record classes, and its implementation of each kernel that this module declares."""

    position: type[Position]
    rules: type[RuleRecord]
    workspace: type[Record]  # temporary storage for the scripted bot
    start_game: Callable[..., None]
    apply_action: Callable[..., None]
    list_legal_actions: Callable[..., None]
    write_observation: Callable[..., None]
    compute_return: Callable[..., float]
    compute_potential: Callable[..., float]
    determinize: Callable[..., None]
    choose_scripted_action: Callable[..., int]


_KERNELS_BY_POSITION: dict[type, Kernels] = {}  # the first game that was registered with each position class


@memoize
def get_kernel_signatures(kernels: Kernels) -> dict[str, Any]:
    """Return the Numba signature of each of a game's kernels, by name."""
    record_classes = kernels.position, kernels.rules, kernels.workspace, StepContext
    position, rules, workspace, context = (from_dtype(get_dtype(record)) for record in record_classes)
    int64_type = types.int64
    return {
        "start_game": types.none(position, rules, context),
        "apply_action": types.none(position, rules, context, int64_type),
        "list_legal_actions": types.none(position, rules, context),
        "write_observation": types.none(position, rules, int64_type, types.int8[::1]),
        "compute_return": types.float64(position, rules, int64_type),
        "compute_potential": types.float64(position, rules, int64_type),
        "determinize": types.none(position, rules, context, int64_type),
        "choose_scripted_action": int64_type(position, rules, context, workspace),
    }


def register_kernels(kernels: Kernels) -> None:
    """Make a game's kernels callable through the declarations in this module."""
    _KERNELS_BY_POSITION.setdefault(kernels.position, kernels)
    for name, signature in get_kernel_signatures(kernels).items():
        register_implementation(kernels, name, getattr(kernels, name), signature)


def find_nested_kernels(record_class: Any) -> Iterator[Kernels]:
    """Yield the kernels of each registered game whose position is a field of the class `record`, at any depth."""
    for type_hint in get_type_hints(record_class).values():
        while get_origin(type_hint) is Row:
            (type_hint,) = get_args(type_hint)
        if isinstance(type_hint, type) and issubclass(type_hint, Record):
            yield from find_nested_kernels(type_hint)
            if type_hint in _KERNELS_BY_POSITION:
                yield _KERNELS_BY_POSITION[type_hint]


@dispatch_by_position
def start_game(position: Position, rules: RuleRecord, context: StepContext) -> None:
    """Advance `position`, a copy of `rules.opening`, to the first decision."""


@dispatch_by_position
def apply_action(position: Position, rules: RuleRecord, context: StepContext, action: int) -> None:
    """Apply the legal `action`, and everything that follows from it up to the next decision."""


@dispatch_by_position
def list_legal_actions(position: Position, rules: RuleRecord, context: StepContext) -> None:
    """Call `allow_actions` for each action of the current player. A live game has at least one."""


@dispatch_by_position
def write_observation(position: Position, rules: RuleRecord, seat: int, observation: Row[int]) -> None:
    """Overwrite the flat int8 array `observation` with what `seat` can see."""


@dispatch_by_position
def compute_return(position: Position, rules: RuleRecord, seat: int) -> float:
    """Return the result of `seat` in a finished game, from -1 to 1. The seats' returns sum to zero."""
    raise NotImplementedError


@dispatch_by_position
def compute_potential(position: Position, rules: RuleRecord, seat: int) -> float:
    """Return the lead of `seat` in a live game, from -1 to 1. This is the potential for reward shaping."""
    raise NotImplementedError


@dispatch_by_position
def determinize(position: Position, rules: RuleRecord, context: StepContext, seat: int) -> None:
    """Resample all information that is hidden from `seat`, using the dice."""


@dispatch_by_position
def choose_scripted_action(position: Position, rules: RuleRecord, context: StepContext, workspace: Record) -> int:
    """Return the scripted bot's action. It may read only the legal actions from `context`."""
    raise NotImplementedError
