"""The legal actions of each phase."""

from raskoll_env.burnt_earth.kernels.catalogue import MAX_MOUNTS, MAX_RANGE, NO_ID, ROLE_COUNT, Delivery, Effect
from raskoll_env.burnt_earth.kernels.geometry import INCH
from raskoll_env.burnt_earth.kernels.shop import list_shop_actions
from raskoll_env.burnt_earth.kernels.terrain import TokenKind
from raskoll_env.burnt_earth.race.kernels.boarding import has_boarder
from raskoll_env.burnt_earth.race.kernels.damage import get_aboard_mask
from raskoll_env.burnt_earth.race.kernels.hazards import can_tinker
from raskoll_env.burnt_earth.race.kernels.movement import can_boost, get_legal_slingshots
from raskoll_env.burnt_earth.race.kernels.ramming import can_ram
from raskoll_env.burnt_earth.race.kernels.rigs import (
    STOP_TOKEN_MASK,
    are_enemies,
    get_effect,
    get_rival_seat,
    get_token_kinds_under,
    is_ceasefire,
    is_damaged,
    is_on_table,
    is_within_range,
    sort_rivals,
)
from raskoll_env.burnt_earth.race.kernels.shooting import (
    can_target,
    compute_gun_range,
    compute_target_geometry,
    find_front_cone_targets,
    get_blade_for_target,
    get_ready_weapon,
)
from raskoll_env.burnt_earth.race.kernels.support_actions import get_recruitable_roles
from raskoll_env.burnt_earth.race.kernels.trajectories import count_legal_manoeuvres
from raskoll_env.burnt_earth.race.state import CARD_COUNT, MAX_ROLLED_DICE, ActionType, Card, Phase, RaceState, Rules
from raskoll_env.core.abilities.terms import Modifier
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import has_bit
from raskoll_env.core.kernel.legal_actions import allow_choices, encode_action
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def list_legal_actions(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Mark the deciding seat's legal actions in `context`."""
    seat = race.player
    if race.phase == Phase.MOVE:
        _list_movement_actions(race, rules, context)
    elif race.phase == Phase.ACT:
        list_action_phase_actions(race, rules, context)
    elif race.phase == Phase.ROLL:
        allow_choices(rules, context, ActionType.ROLL, 1)
        allow_choices(rules, context, ActionType.BOOST, can_boost(race.rigs[seat]))
    elif race.phase == Phase.STOPPING:
        allow_choices(rules, context, ActionType.STOP, 1)
        allow_choices(rules, context, ActionType.DRIVE_ON, 1)
    elif race.phase == Phase.CONTACT:
        allow_choices(rules, context, ActionType.STOP, 1)
        allow_choices(rules, context, ActionType.SLINGSHOT, get_legal_slingshots(race, rules))
    elif race.phase == Phase.STUNT:
        allow_choices(rules, context, ActionType.STUNT, 1)
        allow_choices(rules, context, ActionType.DRIVE_ON, 1)
    elif race.phase == Phase.DEAD_EYE:
        allow_choices(rules, context, ActionType.END, not _list_sorted_attacks(race, rules, context, True))
    elif race.phase == Phase.MELEE:
        allow_choices(rules, context, ActionType.WOUND, 1)
        allow_choices(rules, context, ActionType.EJECT, 1)
    elif race.phase == Phase.HIJACK:
        allow_choices(rules, context, ActionType.SWITCH, 1)
        allow_choices(rules, context, ActionType.KEEP, 1)
    else:
        build, crew = race.rigs[seat].build, race.teams[seat].crew
        first_action = encode_action(rules, ActionType.SHOP, 0)
        list_shop_actions(context, first_action, rules.catalogue, build, crew, race.shop_state)


@kernel
def _list_movement_actions(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Allow the manoeuvres, Pivots, `stay`, `ease off`, and one re-roll action for each distinct face."""
    turn, rig = race.turn, race.rigs[race.turn.seat]
    allow_choices(rules, context, ActionType.MANOEUVRE, (1 << count_legal_manoeuvres(rules, turn.speed)) - 1)
    allow_choices(rules, context, ActionType.PIVOT, 0b11)
    is_in_stop_token = get_token_kinds_under(race, rules, rig) & STOP_TOKEN_MASK != 0
    allow_choices(rules, context, ActionType.STAY, is_in_stop_token or turn.speed == 0)
    allow_choices(rules, context, ActionType.EASE_OFF, rules.can_ease_off and turn.speed > 0)
    reroll_mask, previous_face = 0, 0
    for die_index in range(MAX_ROLLED_DICE):
        reroll_mask, previous_face = (
            reroll_mask | (turn.dice[die_index] > previous_face) << die_index,
            turn.dice[die_index],
        )
    allow_choices(rules, context, ActionType.REROLL, reroll_mask)


@kernel
def list_action_phase_actions(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Mark `end` and the active rig's legal attacks, support actions and cards in `context`."""
    turn, rig, team = race.turn, race.rigs[race.turn.seat], race.teams[race.turn.seat]
    allow_choices(rules, context, ActionType.END, 1)
    has_shot = _list_sorted_attacks(race, rules, context, False)
    token_kinds = get_token_kinds_under(race, rules, rig)
    if has_bit(token_kinds, TokenKind.PIT_ZONE):
        allow_choices(rules, context, ActionType.REPAIR, is_damaged(rig))
        allow_choices(rules, context, ActionType.RELOAD, rig.spent)
        allow_choices(rules, context, ActionType.RECRUIT, get_recruitable_roles(rules, team))
    allow_choices(rules, context, ActionType.SALVAGE, has_bit(token_kinds, TokenKind.SCRAP_PILE))
    allow_choices(rules, context, ActionType.FIELD_REPAIR, is_damaged(rig) & (get_effect(rig, Effect.FIELD_REPAIR) > 0))
    allow_choices(rules, context, ActionType.TINKER, rules.tinkering_is_action and can_tinker(race, rules))
    allow_choices(rules, context, ActionType.SMOKE, (get_effect(rig, Effect.SMOKE) > 0) & (not rig.smoke_used))
    playable_mask = 0
    for card in range(CARD_COUNT):
        playable_mask |= (team.hand[card] > 0) << card
    playable_mask &= ~(turn.stalled << Card.NITRO.value | turn.stalled << Card.HANDBRAKE.value)
    playable_mask &= ~((not is_damaged(rig)) << Card.FIELD_PATCH.value)
    playable_mask &= ~((not has_shot) << Card.DEAD_EYE.value)
    handbrake_mask = (playable_mask >> Card.HANDBRAKE.value) * 0b1111
    allow_choices(rules, context, ActionType.PLAY, playable_mask | handbrake_mask << Card.HANDBRAKE.value)


@kernel
def _list_sorted_attacks(race: RaceState, rules: Rules, context: StepContext, shots_only: int) -> bool:
    """Call `list_attacks` with the rivals ranked by distance, unless a ceasefire forbids all attacks."""
    if is_ceasefire(race, rules):
        return False
    return list_attacks(race, rules, context, sort_rivals(race, rules, race.turn.seat), shots_only)


@kernel
def _find_max_attack_range(race: RaceState, rules: Rules) -> int:
    """Return an upper bound on the range of the active rig's attacks on a rival."""
    rig, team, weapons = race.rigs[race.turn.seat], race.teams[race.turn.seat], rules.catalogue.weapons
    has_range_abilities = rules.catalogue.abilities.with_modifier[Modifier.RANGE.value] != 0
    max_range = MAX_RANGE * INCH if has_range_abilities else rules.catalogue.adjacent
    for mount in range(MAX_MOUNTS):
        weapon_id = rig.build.mounts[mount]
        max_range = max(max_range, weapons[max(weapon_id, 0)].range * (weapon_id != NO_ID))
    for role in range(ROLE_COUNT):
        member = team.crew.members[role]
        for weapon_id in (member.gun, member.blade):
            max_range = max(max_range, weapons[max(weapon_id, 0)].range * (weapon_id != NO_ID))
    return max_range


@kernel
def list_attacks(race: RaceState, rules: Rules, context: StepContext, rival_order: int, shots_only: int) -> bool:
    """Allow the legal attacks, or only shots with a hit roll if `shots_only`. Return whether any such shot is legal.

    There must be no ceasefire. Action ids refer to the ranks in `rival_order`, which has the destroyed rigs last.
    """
    seat, weapons, max_range = race.turn.seat, rules.catalogue.weapons, _find_max_attack_range(race, rules)
    rig, team = race.rigs[seat], race.teams[seat]
    aboard_mask, can_board = get_aboard_mask(team), has_boarder(rules, team)
    fire_mask = shoot_mask = snipe_mask = strike_mask = board_mask = rolled_fire_mask = 0
    for rival_rank in range(rules.players - 1):
        target_seat = get_rival_seat(rival_order, rival_rank)
        target_rig = race.rigs[target_seat]
        if not is_on_table(target_rig):
            break
        if not (are_enemies(rules, seat, target_seat) and is_within_range(rules, rig, target_rig, max_range)):
            continue
        # Empty weapon slots are evaluated and then masked out, which is faster than a mispredicted branch.
        target_geometry = compute_target_geometry(race, rig, target_rig)
        defender_mask = get_aboard_mask(race.teams[target_seat])
        for mount in range(MAX_MOUNTS):
            weapon_id = get_ready_weapon(race, seat, mount)
            weapon = weapons[max(weapon_id, 0)]
            needs_target = (weapon_id != NO_ID) & (weapon.delivery <= Delivery.SCATTER.value)
            is_reached = can_target(rules, weapon, compute_gun_range(race, rules, weapon), target_geometry)
            fire_bit = (needs_target & is_reached) << (rival_rank * MAX_MOUNTS + mount)
            fire_mask, rolled_fire_mask = fire_mask | fire_bit, rolled_fire_mask | fire_bit * (weapon.hits_on > 1)
        for role in range(ROLE_COUNT):
            member, is_aboard = team.crew.members[role], has_bit(aboard_mask, role)
            gun, blade = weapons[max(member.gun, 0)], weapons[max(member.blade, 0)]
            is_reached = can_target(rules, gun, compute_gun_range(race, rules, gun), target_geometry)
            can_shoot = is_aboard & (member.gun != NO_ID) & is_reached
            shoot_mask |= can_shoot << (rival_rank * ROLE_COUNT + role)
            snipe_mask |= can_shoot * defender_mask << ((rival_rank * ROLE_COUNT + role) * ROLE_COUNT)
            if is_aboard & (member.blade != NO_ID) & can_target(rules, blade, blade.range, target_geometry):
                strike_mask |= (get_blade_for_target(race, rules, role, target_seat) != NO_ID) << (
                    rival_rank * ROLE_COUNT + role
                )
        board_mask |= (
            can_board & target_geometry.is_visible & is_within_range(rules, rig, target_rig, rules.catalogue.adjacent)
        ) << rival_rank
    allow_choices(rules, context, ActionType.FIRE, rolled_fire_mask if shots_only else fire_mask)
    allow_choices(rules, context, ActionType.SHOOT, shoot_mask)
    allow_choices(rules, context, ActionType.SNIPE, snipe_mask)
    if not shots_only:
        allow_choices(rules, context, ActionType.STRIKE, strike_mask)
        allow_choices(rules, context, ActionType.BOARD, board_mask)
        allow_choices(rules, context, ActionType.USE_MOUNT, _get_untargeted_mounts(race, rules))
        if can_ram(race, rules):
            allow_choices(rules, context, ActionType.RAM, 1 | (rig.health > rules.ram_boost_cost) << 1)
    return rolled_fire_mask | shoot_mask != 0


@kernel
def _get_untargeted_mounts(race: RaceState, rules: Rules) -> int:
    """Return the bit set of ready mounts that drop a token or have a rig in their cone."""
    seat, mount_mask = race.turn.seat, 0
    for mount in range(MAX_MOUNTS):
        weapon_id = get_ready_weapon(race, seat, mount)
        if weapon_id != NO_ID:
            weapon = rules.catalogue.weapons[weapon_id]
            drops_token = weapon.delivery == Delivery.OIL or weapon.delivery == Delivery.BARREL
            is_cone, cone_length = weapon.delivery == Delivery.CONE, compute_gun_range(race, rules, weapon)
            is_usable = drops_token or (is_cone and find_front_cone_targets(race, rules, seat, cone_length) != 0)
            mount_mask |= is_usable << mount
    return mount_mask
