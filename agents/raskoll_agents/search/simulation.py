"""One MCTS simulation: determinization, selection to a fixed depth, evaluation and backup."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from raskoll_agents.search.tree import (
    OVERFLOW_NODE,
    UNKNOWN_ACTION,
    Tree,
    back_up_values,
    expand_node,
    find_or_add_node,
    select_greedy_edge,
    select_ucb_edge,
)
from raskoll_env.core.jit.records import Flag, Int32, Int64, Record, Row, kernel
from raskoll_env.core.kernel import contract, value_function
from raskoll_env.core.kernel.contract import Position, RuleRecord
from raskoll_env.core.kernel.dice import derive_stream
from raskoll_env.core.kernel.legal_actions import clear_legal_actions
from raskoll_env.core.kernel.step_context import RngState, StepContext
from raskoll_env.core.kernel.value_function import SETUP_TURN, WinProbabilities

MAX_PATH_LENGTH = 256  # steps that are backed up; a simulation may continue past them
EXPANSION_VISITS = 64  # of a node's scripted action, before the node is expanded
MIN_STEPS_PER_NODE = 64  # the search explores only while it reuses nodes this much
DETERMINIZATION_STREAM = -1  # distinct from every turn index


class PathStep(Record):
    """The choice at one node of a simulation, as edge indices."""

    selected_edge: Int32
    greedy_edge: Int32


class Simulation(Record):
    """The working state and the result of a simulation."""

    context: StepContext  # has its own dice, and logs no events
    path: Annotated[Row[PathStep], MAX_PATH_LENGTH]
    values: WinProbabilities  # the backed-up win probability of each seat
    turn_end_hash: RngState  # of the position at the end of the first turn
    step_count: Int64  # over all the simulations of a decision
    is_bot_stochastic: Flag  # the scripted bot's last call sampled its action, as the default bot of a new game does


class SearchWorkspace(NamedTuple):
    """One thread's buffers. All but `hash_multipliers` have one element."""

    positions: Any
    simulations: Row[Simulation]
    bot_workspaces: Row[Record]
    hash_multipliers: Row[RngState]  # a random word for every two bytes of a position


@kernel
def hash_position(workspace: SearchWorkspace) -> RngState:
    """Return a multilinear hash of the workspace's position. Equal positions have equal bytes."""
    position_bytes, even_byte_count = workspace.positions.view(np.uint8), 2 * len(workspace.hash_multipliers)
    position_words = position_bytes[:even_byte_count].view(np.uint16)
    position_hash = np.uint64(position_bytes[even_byte_count] if even_byte_count < len(position_bytes) else 0)
    for index in range(len(workspace.hash_multipliers)):
        position_hash += np.uint64(position_words[index]) * workspace.hash_multipliers[index]
    return position_hash


@kernel
def determinize_root(workspace: SearchWorkspace, root_position: Position, rules: RuleRecord, rng: RngState) -> None:
    """Copy `root_position` into the workspace, and resample from `rng` whatever its deciding seat cannot see."""
    context = workspace.simulations[0].context
    workspace.positions[0] = root_position
    context.dice_rng = derive_stream(rng, DETERMINIZATION_STREAM)
    contract.determinize(workspace.positions[0], rules, context, root_position.player)
    context.dice_rng = derive_stream(rng, SETUP_TURN)
    context.sampling_rng = rng  # for a scripted bot that samples its actions


@kernel
def _refresh_legal_actions(workspace: SearchWorkspace, rules: RuleRecord) -> StepContext:
    context = workspace.simulations[0].context
    clear_legal_actions(context)
    contract.list_legal_actions(workspace.positions[0], rules, context)
    return context


@kernel
def get_scripted_action(workspace: SearchWorkspace, rules: RuleRecord) -> int:
    """Return the scripted bot's action in the workspace's position, and leave the legal actions in its context."""
    context = _refresh_legal_actions(workspace, rules)
    sampling_rng = context.sampling_rng
    action = contract.choose_scripted_action(workspace.positions[0], rules, context, workspace.bot_workspaces[0])
    workspace.simulations[0].is_bot_stochastic = context.sampling_rng != sampling_rng
    return action


@kernel
def _select_edge(tree: Tree, workspace: SearchWorkspace, rules: RuleRecord, node_index: int) -> tuple[int, int]:
    """Return the edge to follow, and the greedy edge.

    Exploration reaches new positions, where the scripted bot costs about a hundred steps. So a node is expanded only
    after its scripted action has `EXPANSION_VISITS` visits, and then explores on every second visit.
    """
    node, scripted_edge, seat = tree.nodes[node_index], tree.edges[node_index], workspace.positions[0].player
    if scripted_edge.action == UNKNOWN_ACTION or (workspace.simulations[0].is_bot_stochastic and not node.is_expanded):
        scripted_edge.action = get_scripted_action(workspace, rules)
    node.visit_count += 1
    step_count = workspace.simulations[0].step_count
    is_exploring = node.visit_count % 2 == 0 and step_count > MIN_STEPS_PER_NODE * tree.sizes[0].node_count
    if is_exploring and scripted_edge.visit_count >= EXPANSION_VISITS and not node.is_expanded:
        expand_node(tree, node_index, _refresh_legal_actions(workspace, rules))
    if node.extra_edge_count == 0:
        return node_index, node_index
    greedy_edge = select_greedy_edge(tree, node_index, seat)
    return select_ucb_edge(tree, node_index, seat) if is_exploring else greedy_edge, greedy_edge


@kernel
def run_simulation(
    tree: Tree,
    workspace: SearchWorkspace,
    root_position: Position,
    rules: RuleRecord,
    action: int,
    max_depth: int,
    rng: RngState,
) -> Simulation:
    """Play `action` from `root_position`, continue through the tree for `max_depth` turns, and back up the value.

    Each turn's dice depend only on `rng` and the turn index, so different actions get common random numbers.
    """
    determinize_root(workspace, root_position, rules, rng)
    position, simulation = workspace.positions[0], workspace.simulations[0]
    turn_index, turn_count, path_length = value_function.get_turn_index(position, rules), 0, 0
    while True:
        contract.apply_action(position, rules, simulation.context, action)
        simulation.step_count += 1
        position_hash = hash_position(workspace)
        node_index = find_or_add_node(tree, position_hash)
        if turn_count == 0:
            simulation.turn_end_hash = position_hash
        if position.over:
            break
        next_turn = value_function.get_turn_index(position, rules)
        if next_turn > 0 and next_turn != turn_index:
            simulation.context.dice_rng, turn_index, turn_count = (
                derive_stream(rng, next_turn),
                next_turn,
                turn_count + 1,
            )
        turn_count += next_turn == SETUP_TURN
        if turn_count == max_depth:
            break
        selected_edge, greedy_edge = _select_edge(tree, workspace, rules, node_index)
        action = tree.edges[selected_edge].action
        if path_length < MAX_PATH_LENGTH and node_index != OVERFLOW_NODE:
            simulation.path[path_length].selected_edge = selected_edge
            simulation.path[path_length].greedy_edge = greedy_edge
            path_length += 1

    leaf_node = tree.nodes[node_index]
    if not leaf_node.is_evaluated:
        value_function.evaluate_position(position, rules, workspace.bot_workspaces[0], leaf_node.values)
        leaf_node.is_evaluated = True
    simulation.values = leaf_node.values
    for index in range(path_length - 1, -1, -1):
        path_step = simulation.path[index]
        back_up_values(tree, path_step.selected_edge, path_step.greedy_edge, simulation.values)
    return simulation
