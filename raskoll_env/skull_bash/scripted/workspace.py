"""The bot's preallocated memory, since kernels cannot allocate."""

from typing import Annotated

from raskoll_env.core.jit.records import Flag, Int8, Int16, Int32, Record, Row, kernel
from raskoll_env.core.kernel.step_context import StepContext
from raskoll_env.skull_bash.kernels.grid import ROW_MASK, ROW_STRIDE
from raskoll_env.skull_bash.state import MAX_TEAM_SIZE, PitState, Rules

MAX_ROUTES = 1024
SQUARE_MASK = ROW_STRIDE * (ROW_MASK + 1) - 1  # maps `NO_SQUARE` and the squares next to the Pit to unused entries


class Route(Record):
    """A path to a square. Only its first leg is stored, since the bot replans after each action."""

    square: Int16
    cost: Int8
    direction: Int8  # of the first leg
    length: Int8  # of the first leg; 0 for not moving
    on_first_leg: Flag  # the route has only one leg so far
    arrival_probability: Int16  # of winning every contest on the route
    contested_enemies: Int32  # bit set of the enemies that contest the route
    adjacent_enemies: Int32  # bit set of the enemies next to `square`
    stun_value: Int32  # the value of stunning those enemies
    failure_value: Int32  # probability-weighted value of the outcomes in which the mover is stunned


class SquareEntry(Record):
    """The search's data for one square. All fields but `cost` are 0 between searches."""

    probability: Int16  # of the last route stored
    cost: Int8  # of that route
    extra_cost: Int8  # of entering the square, beyond 1
    adjacent_enemies: Int32  # bit set


class CachedPlan(Record):
    """The first action of the Basher that the bot last chose to activate, with all the inputs of its plan."""

    state: PitState
    rules: Rules
    action: Int16


class PitWorkspace(Record):
    """Search memory. Each of the five states is derived from an earlier one."""

    initial_state: PitState
    moved_state: PitState
    brawl_state: PitState
    tie_state: PitState
    trial_state: PitState
    cached_plan: CachedPlan
    context: StepContext  # for simulations: logging is off, and the random stream is separate from the game's
    routes: Annotated[Row[Route], MAX_ROUTES]
    route_count: Int16
    spare_routes: Int16  # entries left for further routes to squares that already have one
    squares: Annotated[Row[SquareEntry], SQUARE_MASK + 1]
    evaluated_enemies: Int32  # bit set of the valid entries in the two arrays below
    value_if_lost: Annotated[Row[Int32], 2 * MAX_TEAM_SIZE]
    value_if_tied: Annotated[Row[Int32], 2 * MAX_TEAM_SIZE]


@kernel
def can_skip_simulations(rules: Rules) -> bool:
    """Return whether simulations are independent. Simulated bounces are not, since they share one random stream."""
    return not rules.fumble_bounces
