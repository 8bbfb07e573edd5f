"""The dice game Pig, as an example of adding a game. See docs/guides/adding-a-game.md.

In a turn, a player rolls a die into the pot any number of times, then holds to bank the pot. A 1 loses the pot and ends
the turn. The first player to bank `goal` points wins, and the game is drawn after `max_rounds` rounds.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from raskoll_env import sdk

from . import kernels
from .kernels import Action, PigRules, PigState


def validate_position(state: PigState, rules: PigRules) -> None:
    """Reject a position that play cannot reach, and derive `over`."""
    state.over = kernels.is_over(state, rules)  # plain Python can call a kernel
    max_pot = 0 if state.over else rules.goal - state.banked[state.player] - 1
    sdk.require(
        all(0 <= state.banked[seat] <= rules.goal for seat in range(2)), f"banked must be from 0 to {rules.goal}"
    )
    sdk.require(0 <= state.turns <= 2 * rules.max_rounds, f"turns must be from 0 to {2 * rules.max_rounds}")
    sdk.require(0 <= state.pot <= max_pot, f"pot must be from 0 to {max_pot}")


def describe_event(rules: PigRules, action: int, details: Sequence[int], dice: Sequence[int]) -> sdk.EventDescription:
    """Describe the event that `apply_action` emits."""
    seat, pot = details[:2]
    outcome = f"banks {pot}" if action == Action.HOLD else f"rolls a {dice[0]}, and the pot is {pot}"
    return sdk.EventDescription(
        Action(action).name.lower(), {"seat": seat, "pot": pot}, f"Player {seat + 1} {outcome}."
    )


def summarize_outcomes(rules: PigRules, states: Any) -> sdk.OutcomeSummary:
    """Count the rounds and endings in a structured array of finished states."""
    endings = ("goal" if rules.goal in banked else "round_cap" for banked in states["banked"])
    return sdk.OutcomeSummary(int(((states["turns"] + 1) // 2).sum()), Counter(endings))


PIG = sdk.define_game(
    "pig",
    position=PigState,
    actions=Action,
    features=kernels.Features,
    apply_action=kernels.apply_action,
    list_legal_actions=kernels.list_legal_actions,
    write_observation=kernels.write_observation,
    compute_return=kernels.compute_return,
    # The remaining arguments are optional.
    schema=PigRules,
    start_game=kernels.start_game,
    compute_potential=kernels.compute_potential,
    choose_scripted_action=kernels.choose_scripted_action,
    validate_position=validate_position,
    event_types=Action,
    describe_event=describe_event,
    summarize_outcomes=summarize_outcomes,
)
