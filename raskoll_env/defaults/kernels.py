"""The default of each optional kernel. Each is compiled separately for every game that uses it."""

from raskoll_env.core.jit.records import Int8, Record, kernel
from raskoll_env.core.kernel import contract
from raskoll_env.core.kernel.contract import Position, RuleRecord
from raskoll_env.core.kernel.legal_actions import sample_legal_action
from raskoll_env.core.kernel.step_context import StepContext
from raskoll_env.core.kernel.value_function import MID_TURN, WinProbabilities
from raskoll_env.defaults.rule_records import SeatedRuleRecord

_MIN_WEIGHT = 1e-6  # keeps the total weight positive if every potential is -1


class EmptyWorkspace(Record):
    """The workspace of a scripted bot that needs none. A record must have at least one field."""

    padding: Int8


@kernel
def start_game(position: Position, rules: RuleRecord, context: StepContext) -> None:
    """Leave the opening position unchanged."""


@kernel
def compute_potential(position: Position, rules: RuleRecord, seat: int) -> float:
    """Return 0, so that reward shaping adds nothing."""
    return 0.0


@kernel
def determinize(position: Position, rules: RuleRecord, context: StepContext, seat: int) -> None:
    """Leave the position unchanged, which is correct for a game without hidden information."""


@kernel
def choose_scripted_action(position: Position, rules: RuleRecord, context: StepContext, workspace: Record) -> int:
    """Return a uniformly sampled legal action."""
    return sample_legal_action(context)


@kernel
def get_turn_index(position: Position, rules: RuleRecord) -> int:
    """Report no turn boundaries, so that a search plays every simulation to the end of the game."""
    return MID_TURN


@kernel
def evaluate_position(
    position: Position, rules: SeatedRuleRecord, workspace: Record, probabilities: WinProbabilities
) -> None:
    """Split the win among the top sides if the game is over, and otherwise in proportion to `1 + potential`."""
    seat_weights, max_return = probabilities.seats, -1.0
    if position.over:
        for seat in range(rules.seat_count):
            seat_weights[seat] = contract.compute_return(position, rules, seat)
            max_return = max(max_return, seat_weights[seat])
    total_weight, counted_side_bits = 0.0, 0
    for seat in range(rules.seat_count):
        if position.over:
            seat_weights[seat] = 1.0 if seat_weights[seat] == max_return else 0.0
        else:
            seat_weights[seat] = max(1.0 + contract.compute_potential(position, rules, seat), _MIN_WEIGHT)
        if not counted_side_bits >> rules.seat_sides[seat] & 1:
            counted_side_bits |= 1 << rules.seat_sides[seat]
            total_weight += seat_weights[seat]
    for seat in range(rules.seat_count):
        seat_weights[seat] /= total_weight
