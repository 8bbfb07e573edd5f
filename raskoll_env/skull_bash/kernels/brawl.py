"""The Brawl, and the winner's choice of Push, Stun or Slam."""

from raskoll_env.core.abilities.terms import Roll
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import find_lowest_bit
from raskoll_env.core.kernel.dice import roll_opposed
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext
from raskoll_env.skull_bash.kernels.abilities import create_roll_context
from raskoll_env.skull_bash.kernels.adjacency import find_adjacent_enemies
from raskoll_env.skull_bash.kernels.damage import push_basher, stun_basher
from raskoll_env.skull_bash.kernels.grid import (
    NO_SQUARE,
    compute_clear_rays,
    get_distance,
    to_neighbor_directions,
)
from raskoll_env.skull_bash.kernels.modified_rolls import roll_with_abilities
from raskoll_env.skull_bash.kernels.outcomes import resolve_outcome, scrap_surrounded, stun_by_margin
from raskoll_env.skull_bash.kernels.victory import check_wipe_out
from raskoll_env.skull_bash.state import (
    NO_BASHER,
    EventType,
    Phase,
    PitState,
    Rules,
    Skill,
    get_archetype,
    get_side,
    has_skill,
    is_out_of_turn,
)


@kernel
def is_distracted(state: PitState, rules: Rules, basher_index: int) -> bool:
    """Return whether an unstunned enemy with Distracting Advance is adjacent to `basher_index`."""
    if not rules.is_league:
        return False
    side = get_side(rules, basher_index)
    adjacent_enemies = find_adjacent_enemies(state, rules, side, state.bashers[basher_index].square)
    has_distraction = False
    while adjacent_enemies:
        has_distraction |= has_skill(state, rules, find_lowest_bit(adjacent_enemies), Skill.DISTRACTING_ADVANCE)
        adjacent_enemies &= adjacent_enemies - 1
    return has_distraction


@kernel
def is_immovable_against(state: PitState, rules: Rules, attacker_index: int, defender_index: int) -> bool:
    """Return whether the defender has Immovable Object, and the attacker is a Brawler or `immovable` is "anyone"."""
    is_affected = rules.immovable_to_anyone or get_archetype(state, rules, attacker_index).is_brawler
    return is_affected and has_skill(state, rules, defender_index, Skill.IMMOVABLE_OBJECT)


@kernel
def count_attack_dice(state: PitState, rules: Rules, defender_index: int) -> int:
    """Return the attacker's dice count: `brawl_dice`, minus `guard_dice` if the defender is on Guard."""
    return rules.brawl_dice - rules.guard_dice * state.bashers[defender_index].guarding


@kernel
def compute_attack_bonus(state: PitState, rules: Rules, attacker_index: int, defender_index: int) -> int:
    """Return the attacker's net modifier from Br, Block, Immovable Object and Distracting Advance."""
    attack_bonus = get_archetype(state, rules, attacker_index).brawl
    attack_bonus -= rules.block_bonus * state.bashers[defender_index].guarding
    if rules.defender_adds_br:
        attack_bonus -= get_archetype(state, rules, defender_index).brawl
    if is_immovable_against(state, rules, attacker_index, defender_index):
        attack_bonus -= rules.immovable_penalty
    if state.distracted and attacker_index == state.active:
        attack_bonus -= rules.distraction_penalty
    return attack_bonus


@kernel
def resolve_brawl(state: PitState, rules: Rules, context: StepContext, defender_index: int) -> None:
    """Roll the active Basher's attack on `defender_index`. A tie stuns both; otherwise the winner decides next."""
    attacker_index = state.active
    if is_immovable_against(state, rules, attacker_index, defender_index):
        emit_event(context, EventType.SKILL, defender_index, Skill.IMMOVABLE_OBJECT)
    attack_bonus = compute_attack_bonus(state, rules, attacker_index, defender_index)
    attack_dice = count_attack_dice(state, rules, defender_index)
    if rules.has_roll_abilities:
        roll = create_roll_context(Roll.BRAWL, attacker_index, defender_index)
        roll_margin = roll_with_abilities(state, rules, context, roll, attack_dice, rules.brawl_dice, attack_bonus)
    else:
        roll_margin = roll_opposed(context, attack_dice, rules.brawl_dice, attack_bonus)
        emit_event(context, EventType.BRAWL, attacker_index, defender_index, roll_margin, attack_bonus)
    if roll_margin == 0:
        stun_by_margin(state, rules, context, Roll.BRAWL, attacker_index, defender_index, roll_margin)
    else:
        begin_push_or_stun(state, rules, defender_index, roll_margin)


@kernel
def begin_push_or_stun(state: PitState, rules: Rules, defender_index: int, roll_margin: int) -> None:
    """Give the next decision to the Brawl's winner: the attacker if `roll_margin` is positive, else the defender."""
    state.phase, state.target = Phase.PUSH_OR_STUN, defender_index
    state.player = get_side(rules, state.active if roll_margin > 0 else defender_index)


@kernel
def get_winner_and_loser(state: PitState, rules: Rules) -> tuple[int, int]:
    """Return the Basher indices of the Brawl's winner and loser, during PUSH_OR_STUN."""
    attacker, defender = state.active, state.target
    return (defender, attacker) if is_out_of_turn(state, rules) else (attacker, defender)


@kernel
def find_push_directions(state: PitState, rules: Rules) -> int:
    """Return the bit set of the absolute directions from the loser to an empty square not adjacent to the winner."""
    winner_index, loser_index = get_winner_and_loser(state, rules)
    winner_square, square = state.bashers[winner_index].square, state.bashers[loser_index].square
    outward_directions = 0
    for direction in range(8):
        destination = square + rules.direction_offsets[direction]
        outward_directions |= (get_distance(rules, winner_square, destination) > 1) << direction
    return outward_directions & to_neighbor_directions(compute_clear_rays(state, rules, square))


@kernel
def can_slam(state: PitState, rules: Rules) -> bool:
    """Return whether the Brawl's winner has Brutal Slam."""
    return has_skill(state, rules, get_winner_and_loser(state, rules)[0], Skill.BRUTAL_SLAM)


@kernel
def _resume_activation(state: PitState, rules: Rules) -> None:
    state.phase, state.target, state.player = Phase.ACT, NO_BASHER, get_side(rules, state.active)


@kernel
def _resolve_brawl_result_with_abilities(
    state: PitState, rules: Rules, context: StepContext, token_count: int, push_square: int
) -> None:
    roll, roll_margin = (
        create_roll_context(Roll.BRAWL, state.active, state.target),
        1 - 2 * is_out_of_turn(state, rules),
    )
    _resume_activation(state, rules)  # first, since a trigger may start a bonus move
    resolve_outcome(state, rules, context, roll, roll_margin, token_count, push_square)


@kernel
def push_loser(state: PitState, rules: Rules, context: StepContext, direction: int) -> None:
    """Push the loser one square in the absolute `direction`, then Scrap surrounded Bashers."""
    winner_index, loser_index = get_winner_and_loser(state, rules)
    square = state.bashers[loser_index].square + rules.direction_offsets[direction]
    if rules.has_outcome_abilities:
        _resolve_brawl_result_with_abilities(state, rules, context, 0, square)
    else:
        push_basher(state, rules, context, winner_index, loser_index, square)
        _resume_activation(state, rules)
    scrap_surrounded(state, rules, context, get_side(rules, state.active))


@kernel
def stun_loser(state: PitState, rules: Rules, context: StepContext, is_slam: bool) -> None:
    """Give the Brawl's loser one Stunned Token, or `slam_tokens` if `is_slam`."""
    winner_index, loser_index = get_winner_and_loser(state, rules)
    token_count = rules.slam_tokens if is_slam else 1
    if is_slam:
        emit_event(context, EventType.SKILL, winner_index, Skill.BRUTAL_SLAM)
    if rules.has_outcome_abilities:
        _resolve_brawl_result_with_abilities(state, rules, context, token_count, NO_SQUARE)
    else:
        stun_basher(state, rules, context, loser_index, token_count)
        _resume_activation(state, rules)
        check_wipe_out(state, rules, context)
