"""Loading a JSON position into a state record.

Kernels do not validate their input, so this module checks every invariant that they assume.
"""

from itertools import combinations
from typing import Any

from raskoll_env.burnt_earth.conversion import select_by_bits, to_bit_set, to_hundredths
from raskoll_env.burnt_earth.kernels.catalogue import ROLE_COUNT
from raskoll_env.burnt_earth.kernels.geometry import discs_overlap
from raskoll_env.burnt_earth.positions.loader import load_ability_state, load_build, load_members, parse_position
from raskoll_env.burnt_earth.positions.schema import BuildSchema
from raskoll_env.burnt_earth.schema import CHARACTER_NAMES, ROLE_NAMES
from raskoll_env.burnt_earth.skirmish.kernels.activation import update_options
from raskoll_env.burnt_earth.skirmish.kernels.line_of_sight import set_fighter_location
from raskoll_env.burnt_earth.skirmish.kernels.setup import get_edge_index, update_effects
from raskoll_env.burnt_earth.skirmish.kernels.victory import is_wipe_out
from raskoll_env.burnt_earth.skirmish.positions.schema import (
    CharacterSchema,
    SkirmishActivationSchema,
    SkirmishCrewSchema,
    SkirmishPositionSchema,
)
from raskoll_env.burnt_earth.skirmish.rule_packing import get_rule_record
from raskoll_env.burnt_earth.skirmish.schema import FootRules, SkirmishRules, is_point_clear
from raskoll_env.burnt_earth.skirmish.state import (
    EDGE_NAMES,
    MAX_CHARACTERS,
    MAX_FIELD_SIZE,
    MAX_SALVAGED,
    Ending,
    Phase,
    Rules,
    SkirmishState,
    get_crew_bits,
    get_seat_after,
    has_bonus_move,
)
from raskoll_env.core.kernel.bits import has_bit
from raskoll_env.core.validation.errors import prefix_errors, require


def read_position(rules: SkirmishRules, position_data: Any, state: SkirmishState) -> None:
    """Load the JSON position `position_data` into `state`, a copy of the opening state.

    Raises:
        ValueError: If the position is malformed, inconsistent or has no legal action.
    """
    position = parse_position(SkirmishPositionSchema, position_data)
    with prefix_errors("position"):
        load_position(rules, get_rule_record(rules), position, state)


def load_position(rules: FootRules, record: Rules, position: SkirmishPositionSchema, state: SkirmishState) -> None:
    """Load the parsed `position` into `state`, a copy of `record.opening`, or raise `ValueError`."""
    crew_count, player_count = len(position.crews), record.players
    require(crew_count == player_count, f"there are {player_count} players, but {crew_count} crews")
    state.phase = Phase[(position.phase or ("act" if position.activation else "activate")).upper()]
    for seat, crew in enumerate(position.crews):
        with prefix_errors(f"crews.{seat}"):
            _load_crew(rules, record, crew, state, seat)
    used_edges = {state.sides[seat].edge for seat in range(player_count)}
    require(len(used_edges) == player_count, "two crews have the same `edge`")
    _load_piles(record, position, state)
    _validate_no_overlap(record, state)
    _load_round(record, position, state)
    is_acting, has_activation = state.phase == Phase.ACT, position.activation is not None
    require(is_acting == has_activation, "`activation` is required in phase `act`, and valid only there")
    if position.activation:
        _load_activation(record, position.activation, state)


def _load_crew(rules: FootRules, record: Rules, crew: SkirmishCrewSchema, state: SkirmishState, seat: int) -> None:
    side = state.sides[seat]
    side.edge = EDGE_NAMES.index(crew.edge) if crew.edge else get_edge_index(record, seat)
    side.crew.scrap, side.salvaged = crew.scrap, crew.salvaged
    require(not crew.build or crew.build.faction is not None, "`build` requires a `faction`")
    load_build(rules, crew.build or BuildSchema(faction=None), side.build)
    load_members(rules, record.catalogue, crew.characters, side.crew)
    update_effects(record, side)
    for character in crew.characters:
        role = ROLE_NAMES.index(character.role)
        default_member = record.opening.sides[seat].crew.members[role]
        if "gun" not in character.model_fields_set and default_member.status:
            side.crew.members[role].gun = default_member.gun
        load_ability_state(
            rules, character, f"the {CHARACTER_NAMES[role]}", state.ability_states[seat * ROLE_COUNT + role]
        )
        try:
            _load_character(record, character, state, seat * ROLE_COUNT + role)
        except ValueError as error:
            raise ValueError(f"the {CHARACTER_NAMES[role]} {error}") from None
    is_standing = get_crew_bits(state.standing | state.ready, seat)
    side.elimination_order = int(bool(crew.characters) and not is_standing) if crew.fell is None else crew.fell
    require(not (is_standing and side.elimination_order), "`fell` is only for a crew that is wiped out")


def _load_character(record: Rules, character: CharacterSchema, state: SkirmishState, fighter_index: int) -> None:
    seat, role = divmod(fighter_index, ROLE_COUNT)
    can_be_affected = record.catalogue.abilities.enabled and character.at and state.phase != Phase.DEPLOY
    require(
        can_be_affected or not (character.stun_rounds or character.bonus_move),
        "can have `stun_rounds` or `bonus_move` only on the table, after deployment, under rules with abilities",
    )
    if character.status == "out_of_action":
        is_absent = not (character.at or character.activated)
        require(is_absent, "is Out of Action, so it cannot have `at` or `activated`")
        credited_seat = (
            character.downed_by if "downed_by" in character.model_fields_set else get_seat_after(record, seat, 1)
        )
        if credited_seat is not None:
            require(
                credited_seat != seat and credited_seat < record.players,
                f"cannot have been downed by seat {credited_seat}",
            )
            state.sides[seat].downed_by[role] = credited_seat
            state.sides[credited_seat].down_count += 1
        return
    is_fit = character.status == "fit" and character.downed_by is None
    require(is_fit, "must be `fit` without `downed_by`, or `out_of_action`")
    in_round = state.phase in (Phase.ACTIVATE, Phase.ACT)
    require(in_round or not character.activated, "can be `activated` only in phase `activate` or `act`")
    if character.at is None:
        require(state.phase == Phase.DEPLOY, "requires `at` outside phase `deploy`")
        state.ready |= 1 << fighter_index
        return
    x, y = (to_hundredths(min(max(coordinate, 0), MAX_FIELD_SIZE)) for coordinate in character.at)
    is_clear = is_point_clear(record, x, y)
    require(is_clear, f"at {list(character.at)} is off the table, or overlaps a wall or the wreck")
    on_deploy_point = state.phase != Phase.DEPLOY or _is_deploy_point(record, state.sides[seat].edge, x, y)
    require(on_deploy_point, f"at {list(character.at)} is not on one of its crew's deployment points")
    state.standing |= 1 << fighter_index
    state.ready |= (in_round and not character.activated and not character.stun_rounds) << fighter_index
    set_fighter_location(state, record, fighter_index, x, y)


def _is_deploy_point(record: Rules, edge: int, x: int, y: int) -> bool:
    deploy_points = record.edges[edge].deploy_points
    return any((deploy_points[index].x, deploy_points[index].y) == (x, y) for index in range(len(deploy_points)))


def _load_piles(record: Rules, position: SkirmishPositionSchema, state: SkirmishState) -> None:
    if position.piles is not None:
        for pile_index in sorted(position.piles):
            require(0 <= pile_index < record.terrain.token_count, f"piles: `field_piles` has no pile {pile_index}")
        state.piles = to_bit_set(position.piles)
    remaining_scrap = state.piles.bit_count() * record.foot_salvage
    max_salvaged = max(crew.salvaged for crew in position.crews) + remaining_scrap
    require(
        max_salvaged <= MAX_SALVAGED,
        f"`salvaged` plus the remaining piles is {max_salvaged}, over {MAX_SALVAGED} Scrap",
    )


def _validate_no_overlap(record: Rules, state: SkirmishState) -> None:
    standing_indices = select_by_bits(state.standing, range(MAX_CHARACTERS))
    for fighter_pair in combinations(standing_indices, 2):
        first_fighter, second_fighter = (state.fighters[fighter_index] for fighter_index in fighter_pair)
        is_overlapping = discs_overlap(
            first_fighter.x - second_fighter.x, first_fighter.y - second_fighter.y, 2 * record.body_radius
        )
        fighter_names = (
            f"the {CHARACTER_NAMES[fighter_index % ROLE_COUNT]} of crew {fighter_index // ROLE_COUNT}"
            for fighter_index in fighter_pair
        )
        require(not is_overlapping, " overlaps ".join(fighter_names))


def _load_round(record: Rules, position: SkirmishPositionSchema, state: SkirmishState) -> None:
    is_deploying, state.over = state.phase == Phase.DEPLOY, state.phase == Phase.OVER
    state.round = int(not is_deploying) if position.round is None else position.round
    last_round = record.max_rounds
    require(state.round <= last_round, f"round {position.round} is over max_rounds = {last_round}")
    if state.over:
        state.ending = Ending.WIPE_OUT if is_wipe_out(state) else Ending.POINTS
        is_decided = state.ending == Ending.WIPE_OUT or state.round == last_round
        require(is_decided, f"phase `over` requires a wipe-out or round {last_round}")
        return
    require(
        is_deploying == (state.round == 0),
        f"`round` must be 0 in phase `deploy` and positive otherwise, not {state.round}",
    )
    require(not is_wipe_out(state), "fewer than two crews are left, so the phase must be `over`")
    state.player = position.to_move
    can_decide = state.phase == Phase.ACT or get_crew_bits(state.ready, state.player)
    require(can_decide, f"seat {position.to_move} is to move, but has no character ready")


def _load_activation(record: Rules, activation_data: SkirmishActivationSchema, state: SkirmishState) -> None:
    activation, fighter_index = state.activation, state.player * ROLE_COUNT + ROLE_NAMES.index(activation_data.role)
    is_standing = has_bit(state.standing, fighter_index)
    require(is_standing, f"seat {state.player} has no {CHARACTER_NAMES[fighter_index % ROLE_COUNT]} on the table")
    activation.fighter_index = fighter_index
    max_actions = record.foot_actions
    activation.actions_left = max_actions if activation_data.actions_left is None else activation_data.actions_left
    require(activation.actions_left or has_bonus_move(state, record), "`actions_left=0` requires a `bonus_move`")
    require(not state.ability_states[fighter_index].stun_rounds, "the active character cannot have `stun_rounds`")
    require(
        activation.actions_left <= max_actions,
        f"`actions_left={activation.actions_left}` is over foot_actions = {max_actions}",
    )
    state.ready &= ~(1 << fighter_index)
    activation.wreck_fired, activation.travelled = activation_data.wreck_fired, to_hundredths(activation_data.travelled)
    near_indices = (seat * ROLE_COUNT + ROLE_NAMES.index(role) for seat, role in activation_data.began_near)
    activation.began_near = to_bit_set(near_indices)
    update_options(state, record)
