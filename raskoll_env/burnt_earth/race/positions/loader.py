"""Loading a position into a `RaceState`, with checks of every invariant that the kernels assume."""

from itertools import combinations
from typing import Any

from raskoll_env.burnt_earth.conversion import copy_fields_to_record, get_row_index, to_bit_set, to_hundredths
from raskoll_env.burnt_earth.kernels.catalogue import NO_ID, Role
from raskoll_env.burnt_earth.kernels.circuit import compute_point_at_progress, locate_on_circuit
from raskoll_env.burnt_earth.kernels.crews import CrewStatus
from raskoll_env.burnt_earth.kernels.geometry import HEADING_NAMES, compute_distance, discs_overlap
from raskoll_env.burnt_earth.kernels.shop import is_valid_pending_weapon
from raskoll_env.burnt_earth.kernels.terrain import (
    MAX_TRACK_TOKENS,
    NO_INDEX,
    TRACK_OWNER,
    Terrain,
    TokenKind,
    is_disc_clear,
    remove_token,
)
from raskoll_env.burnt_earth.positions.loader import (
    load_ability_state,
    load_build,
    load_members,
    load_tokens,
    parse_position,
)
from raskoll_env.burnt_earth.race.kernels.damage import get_aboard_mask
from raskoll_env.burnt_earth.race.kernels.rigs import is_on_table, is_running, set_rig_position, update_rig_stats
from raskoll_env.burnt_earth.race.kernels.rounds import start_turn
from raskoll_env.burnt_earth.race.kernels.setup import get_unavailable_stars
from raskoll_env.burnt_earth.race.kernels.trajectories import MANOEUVRE_TEMPLATES, get_bend_count
from raskoll_env.burnt_earth.race.kernels.victory import count_running_sides
from raskoll_env.burnt_earth.race.positions.schema import RacePositionSchema, RigSchema, TurnSchema
from raskoll_env.burnt_earth.race.rule_packing import get_rule_record
from raskoll_env.burnt_earth.race.schema import RaceRules
from raskoll_env.burnt_earth.race.state import WALL_OBSTACLE, Card, Ending, Fate, Phase, RaceState, Rig, Rules
from raskoll_env.burnt_earth.schema import ROLE_NAMES, require_row_index
from raskoll_env.burnt_earth.tracks.schema import pack_track
from raskoll_env.core.jit.ctypes_records import create_record
from raskoll_env.core.validation.errors import prefix_errors, require


def read_position(rules: RaceRules, position: Any, race: RaceState) -> None:
    """Validate the JSON `position` and load it into `race`, which holds the opening state, or raise `ValueError`."""
    schema = parse_position(RacePositionSchema, position)
    with prefix_errors("position"):
        load_position(rules, get_rule_record(rules), schema, race)


def _validate_seat(rules: RaceRules, seat: int | None, key: str) -> int:
    require(seat is None or seat < rules.players, f"{key} is {seat}, but seats are 0 to {rules.players - 1}")
    return NO_INDEX if seat is None else seat


def load_position(rules: RaceRules, rule_record: Rules, schema: RacePositionSchema, race: RaceState) -> None:
    """Load the parsed `schema` into `race`, which holds the opening state. Raise `ValueError` if it is inconsistent."""
    require(len(schema.rigs) == rules.players, f"rigs has {len(schema.rigs)} entries, but players is {rules.players}")
    require(
        schema.round <= rule_record.max_rounds, f"round {schema.round} exceeds max_rounds, {rule_record.max_rounds}"
    )
    copy_fields_to_record(schema, race)
    race.player = _validate_seat(rules, schema.to_move, "to_move")
    has_rolled = "speed" in schema.turn.model_fields_set
    race.phase = Phase[(schema.phase or ("move" if has_rolled else "roll")).upper()]
    race.over = race.phase == Phase.OVER
    _load_terrain(rules, rule_record, schema, race)
    for seat, rig in enumerate(schema.rigs):
        with prefix_errors(f"rigs.{seat}"):
            _load_team(rules, rule_record, rig, race, seat)
            _load_rig(rules, rule_record, rig, race, seat)
        load_ability_state(rules, rig, f"rigs.{seat}", race.ability_states[seat])
    _check_rigs(rules, rule_record, race)
    require(race.over == (schema.ending is not None), 'ending must be set if and only if phase is "over"')
    require(schema.buying is None or race.phase == Phase.SHOP, 'buying requires phase "shop"')
    if race.phase in (Phase.SHOP, Phase.OVER):
        has_no_turn = not schema.order and not schema.turn.model_fields_set
        require(has_no_turn, f'phase "{schema.phase}" does not allow turn or order')
    if race.phase == Phase.SHOP:
        _load_shop(rules, rule_record, schema, race)
    elif schema.ending:
        race.ending, race.player = Ending[schema.ending.upper()], 0
    else:
        _load_turn(rules, schema.turn, race)
        _load_order(rules, schema, race)
        _check_phase(race)


def _load_terrain(rules: RaceRules, rule_record: Rules, schema: RacePositionSchema, race: RaceState) -> None:
    require(schema.track or rules.layout, 'track is required when the rules have track = "random"')
    if schema.track:
        race.terrain = create_record(Terrain)
        pack_track(schema.track, race.terrain)
    terrain = race.terrain
    require(rule_record.is_arena or terrain.gate_count, "a track with no gates requires mode = last_rig")
    if schema.tokens is not None:
        while terrain.token_count:
            remove_token(terrain, 0)
        load_tokens(rules, schema.tokens, terrain)
    tokens = [terrain.tokens[index] for index in range(terrain.token_count)]
    track_token_count = sum(token.owner == TRACK_OWNER for token in tokens)
    require(track_token_count <= MAX_TRACK_TOKENS, f"at most {MAX_TRACK_TOKENS} tokens may have added=false")
    are_crossings_valid = all(token.kind <= TokenKind.JUMP_RAMP for token in tokens if token.crossed)
    require(are_crossings_valid, "crossed applies only to spike_strip, oil_slick, boom_barrel and jump_ramp")


def _load_team(rules: RaceRules, rule_record: Rules, schema: RigSchema, race: RaceState, seat: int) -> None:
    team = race.teams[seat]
    copy_fields_to_record(schema, team)
    load_members(rules, rule_record.catalogue, schema.crew if schema.faction else (), team.crew)
    team.crew.scrap, team.fallen = schema.scrap, to_bit_set(map(ROLE_NAMES.index, schema.fallen))
    for card in schema.hand:
        team.hand[Card[card.upper()]] += 1
    team.wrecked_by = _validate_seat(rules, schema.wrecked_by, "wrecked_by")
    team.boarded = _validate_seat(rules, schema.boarded, "boarded")
    team.at_wheel = get_row_index(schema.at_wheel, ROLE_NAMES)
    if "at_wheel" not in schema.model_fields_set and get_aboard_mask(team) & 1 << Role.DRIVER:
        team.at_wheel = Role.DRIVER
    require(team.at_wheel == NO_INDEX or get_aboard_mask(team) >> team.at_wheel & 1, "at_wheel must be a fit role")
    boarding_roles = [role for role in Role if team.crew.members[role].status == CrewStatus.BOARDING]
    expected_roles = [] if team.boarded == NO_INDEX else [Role.PASSENGER]
    require(
        boarding_roles == expected_roles,
        'boarded must be set if and only if the passenger, and no other, is "boarding"',
    )
    if schema.fate == "running":
        require(get_aboard_mask(team) or not schema.faction, 'fate "running" requires a fit crew member')
        require(not team.out, f'fate "running" requires out=0, not {team.out}')
    else:
        require(
            not get_aboard_mask(team) and not boarding_roles, f'fate "{schema.fate}" allows no fit or boarding crew'
        )
        team.out = team.out or 1


def _load_rig(rules: RaceRules, rule_record: Rules, schema: RigSchema, race: RaceState, seat: int) -> None:
    rig = race.rigs[seat]
    copy_fields_to_record(schema, rig)
    load_build(rules, schema, rig.build)
    rig.fate, rig.heading = Fate[schema.fate.upper()], HEADING_NAMES.index(schema.heading)
    rig.maker = seat if schema.maker is None else _validate_seat(rules, schema.maker, "maker")
    rig.spent, rig.hurt_by = to_bit_set(schema.spent), _validate_seat(rules, schema.hurt_by, "hurt_by")
    require(all(rig.build.mounts[mount] != NO_ID for mount in schema.spent), "spent lists an empty mount")
    rig.hurt_rounds = 0 if schema.hurt_by is None else schema.hurt_rounds or rules.credit_rounds
    has_driver = bool(get_aboard_mask(race.teams[seat]) & 1 << Role.DRIVER)
    rig.starred = bool(schema.star) and (has_driver if schema.starred is None else schema.starred)
    if schema.faction:
        update_rig_stats(rule_record, rig)
    rig.health = rig.stats.health * is_on_table(rig) if schema.health is None else schema.health
    require(rig.health <= rig.stats.health, f"health {rig.health} exceeds the maximum, {rig.stats.health}")
    require(
        not schema.faction or is_on_table(rig) == (rig.health > 0),
        'health must be 0 if and only if fate is "destroyed"',
    )
    x, y = map(to_hundredths, schema.at)
    is_clear = is_disc_clear(race.terrain, x, y, rule_record.rig_radius)
    require(is_clear, f"{list(schema.at)} is in a wall or off the table")
    if not rule_record.is_arena:
        rig.sector = _find_sector(race.terrain, schema.sector, x, y)
        is_on_grid = rig.sector == race.terrain.gate_count - 1
        rig.lap = -is_on_grid if schema.lap is None else schema.lap
    set_rig_position(race, rule_record, rig, x, y)


def _find_sector(terrain: Terrain, preferred_sector: int | None, x: int, y: int) -> int:
    """Return `preferred_sector` if it can contain (`x`, `y`), otherwise the nearest sector that can."""

    def get_sort_key(sector: int) -> tuple[bool, bool, int]:
        _, located_sector, progress = locate_on_circuit(terrain, 0, sector, x, y)
        line_x, line_y, _ = compute_point_at_progress(terrain, progress, 0)
        return located_sector != sector, sector != preferred_sector, compute_distance(x - line_x, y - line_y)

    if preferred_sector is not None and preferred_sector < terrain.gate_count and not get_sort_key(preferred_sector)[0]:
        return preferred_sector
    return min(range(terrain.gate_count), key=get_sort_key)


def _check_rigs(rules: RaceRules, rule_record: Rules, race: RaceState) -> None:
    seats = range(rules.players)
    rigs: list[Rig] = [race.rigs[seat] for seat in seats]
    for (seat, rig), (other_seat, other_rig) in combinations(enumerate(rigs), 2):
        do_overlap = discs_overlap(rig.x - other_rig.x, rig.y - other_rig.y, 2 * rule_record.rig_radius)
        are_both_on_table = is_on_table(rig) and is_on_table(other_rig)
        require(not (do_overlap and are_both_on_table), f"rigs {seat} and {other_seat} overlap")
    require(sorted(rig.maker for rig in rigs) == list(seats), "each seat must be the maker of exactly one rig")
    kill_count = sum(race.teams[seat].kills for seat in seats)
    require(kill_count <= sum(not is_on_table(rig) for rig in rigs), "kills exceed the number of destroyed rigs")
    stopped_count = sum(not is_running(rig) for rig in rigs)
    for seat, rig in enumerate(rigs):
        host_seat = race.teams[seat].boarded
        is_valid_host = host_seat == NO_INDEX or (host_seat != seat and is_on_table(rigs[host_seat]))
        require(is_valid_host, f"rigs.{seat}.boarded is {host_seat}, which is not another rig on the table")
        require(race.teams[seat].out <= stopped_count, f"rigs.{seat}.out exceeds the {stopped_count} eliminated rigs")
        is_shopping = race.phase == Phase.SHOP and seat >= race.player
        require(is_shopping or rig.build.chassis != NO_ID, f"rigs.{seat} needs a faction and a chassis")
    require(race.over or count_running_sides(race, rule_record) > 1, "an unfinished game needs two running sides")


def _load_shop(rules: RaceRules, rule_record: Rules, schema: RacePositionSchema, race: RaceState) -> None:
    for seat, rig in enumerate(schema.rigs):
        is_initial = rig.fate == "running" and not rig.hand and rig.boarded is None
        require(is_initial, f'phase "shop" requires rigs.{seat} to be running, with no hand and no boarder')
        require(seat <= race.player or not rig.faction or rig.chassis, f"rigs.{seat} needs a chassis")
        is_unequipped = not (rig.star or rig.upgrades or any(rig.mounts))
        require(rig.faction or is_unequipped, f"rigs.{seat} has equipment but no faction")
    race.round, race.shop_state.stars_taken = 0, get_unavailable_stars(race, rule_record)
    if schema.buying:
        race.shop_state.pending_weapon = item_id = require_row_index("weapon", schema.buying, rules.weapons)
        build, crew = race.rigs[race.player].build, race.teams[race.player].crew
        is_for_sale = is_valid_pending_weapon(rule_record.catalogue, build, crew, item_id)
        require(is_for_sale, f"{schema.buying} is not a crew weapon that this seat may buy")


def _load_turn(rules: RaceRules, schema: TurnSchema, race: RaceState) -> None:
    deciding_seat, turn = race.player, race.turn
    start_turn(race, deciding_seat if schema.seat is None else _validate_seat(rules, schema.seat, "turn.seat"))
    race.player = deciding_seat
    copy_fields_to_record(schema, turn)
    turn.arrived |= race.phase in (Phase.ACT, Phase.DEAD_EYE)
    turn.manoeuvre = list(MANOEUVRE_TEMPLATES).index(schema.manoeuvre)
    turn.defender = ROLE_NAMES.index(schema.defender)
    require(turn.leg <= get_bend_count(turn.manoeuvre), f"{schema.manoeuvre} has no leg {turn.leg}")
    turn.near = to_bit_set(_validate_seat(rules, seat, "turn.near") for seat in schema.near)
    turn.overtaken = to_bit_set(_validate_seat(rules, seat, "turn.overtaken") for seat in schema.overtaken)
    if schema.met is not None:
        turn.met = WALL_OBSTACLE if schema.met == "wall" else schema.met
    require(turn.met < rules.players and turn.met != turn.seat, "turn.met is not another rig")
    if schema.start:
        x, y = map(to_hundredths, schema.start)
        require(is_disc_clear(race.terrain, x, y, 0), "turn.start is off the table")
        turn.start_x, turn.start_y = x, y
    if schema.start_progress is not None:
        turn.start_progress = to_hundredths(schema.start_progress)
    extra_dice = len(schema.dice) - race.rigs[turn.seat].stats.move_dice
    is_rerollable = race.phase == Phase.MOVE and extra_dice in (0, 1)
    require(not schema.dice or is_rerollable, 'turn.dice requires phase "move" and move_dice faces, or one more on oil')
    require(schema.dice or not schema.ability_speed, "turn.ability_speed requires turn.dice")
    for die_face, face in enumerate(sorted(schema.dice)):
        turn.dice[die_face] = face


def _load_order(rules: RaceRules, schema: RacePositionSchema, race: RaceState) -> None:
    active_seat = race.turn.seat
    default_order = [(active_seat + offset) % rules.players for offset in range(rules.players)]
    turn_order = [_validate_seat(rules, seat, "order") for seat in schema.order or default_order]
    is_unique = len(set(turn_order)) == len(turn_order)
    require(
        active_seat in turn_order and is_unique, f"order must contain the active seat, {active_seat}, and no duplicates"
    )
    race.order_length, race.next_order_index = len(turn_order), turn_order.index(active_seat) + 1
    for index, seat in enumerate(turn_order):
        race.order[index] = seat


def _check_phase(race: RaceState) -> None:
    turn, host_seat = race.turn, race.teams[race.turn.seat].boarded
    require(race.round > 0, "round must be at least 1 once play has begun")
    require(is_running(race.rigs[turn.seat]), f"rig {turn.seat} is not running, so it has no turn")
    if race.phase == Phase.MELEE:
        has_defender = host_seat != NO_INDEX and get_aboard_mask(race.teams[host_seat]) >> turn.defender & 1
        require(has_defender, 'phase "melee" requires a boarder, and a fit turn.defender on the boarded rig')
        require(
            race.player in (turn.seat, host_seat), 'in phase "melee", to_move must be turn.seat or the boarded seat'
        )
        return
    require(race.player == turn.seat, f"turn.seat is {turn.seat}, but to_move is {race.player}")
    if race.phase == Phase.HIJACK:
        is_on_empty_rig = host_seat != NO_INDEX and not is_running(race.rigs[host_seat])
        require(is_on_empty_rig, 'phase "hijack" requires a boarder on an Out of Control rig')
    if race.phase == Phase.CONTACT:
        require(turn.met >= 0 and is_on_table(race.rigs[turn.met]), "turn.met is not a rig on the table")
