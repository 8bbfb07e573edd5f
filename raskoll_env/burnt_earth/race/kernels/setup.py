"""Game setup: the track, grid slots, loadouts, shop and initial hands."""

from raskoll_env.burnt_earth.kernels.catalogue import FIRST_STAR, MAX_FACTIONS, NO_ID, Effect, Role
from raskoll_env.burnt_earth.kernels.circuit import compute_point_at_progress
from raskoll_env.burnt_earth.kernels.crews import CrewStatus
from raskoll_env.burnt_earth.kernels.garage import buy_random_items, buy_shopping_list, reset_build
from raskoll_env.burnt_earth.kernels.geometry import INCH, find_nearest_heading
from raskoll_env.burnt_earth.kernels.shop import DONE_OFFSET, apply_shop_action, has_shop_decision
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.burnt_earth.race.event_types import EventType
from raskoll_env.burnt_earth.race.kernels.cards import deal_cards
from raskoll_env.burnt_earth.race.kernels.rigs import (
    emit_rig_event,
    get_effect,
    get_seat_range,
    set_rig_position,
    update_rig_stats,
)
from raskoll_env.burnt_earth.race.kernels.trajectories import find_nearby_objects, slide_rig
from raskoll_env.burnt_earth.race.state import STAR_SEAT, ActionType, Loadout, Phase, RaceState, Rules
from raskoll_env.burnt_earth.tracks.generator import generate_circuit
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel import contract
from raskoll_env.core.kernel.dice import roll_set_bit
from raskoll_env.core.kernel.legal_actions import encode_action
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def start_game(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Generate a random track if required, place and equip the rigs, and advance to the first decision."""
    if rules.has_random_track:
        generate_circuit(race.terrain, context)
    _assign_grid_slots(race, rules, context)
    if rules.loadout != Loadout.GIVEN:
        assign_loadouts(race, rules, context)
    for seat in get_seat_range(rules):
        initialize_rig(race, rules, seat)
    # `done` by the seat before seat 0 opens the shop or starts the first round. A call through the contract links to
    # the compiled turn loop, which a direct call would compile again.
    race.player = NO_INDEX
    contract.apply_action(race, rules, context, encode_action(rules, ActionType.SHOP, DONE_OFFSET))


@kernel
def _assign_grid_slots(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Place each rig in a random grid slot, then move a scenario's Star Driver back by `star_start_offset`."""
    terrain, free_slots = race.terrain, (1 << rules.players) - 1
    for seat in get_seat_range(rules):
        slot_index, rig = roll_set_bit(context, free_slots), race.rigs[seat]
        free_slots &= ~(1 << slot_index)
        if not rules.is_arena:
            rig.lap, rig.sector = -1, terrain.gate_count - 1
        rig.heading = terrain.grid[slot_index].heading
        set_rig_position(race, rules, rig, terrain.grid[slot_index].x, terrain.grid[slot_index].y)
    if rules.star_start_offset:
        rig = race.rigs[STAR_SEAT]
        x, y, sector = compute_point_at_progress(terrain, -rules.star_start_offset, 0)
        if not find_nearby_objects(race, rules, STAR_SEAT, x, y, 0).rigs:  # A long grid can occupy this point.
            rig.heading = find_nearest_heading(terrain.gates[sector].direction_x, terrain.gates[sector].direction_y)
            rig.lap, rig.sector = -rules.star_start_offset // terrain.lap_length, sector
            set_rig_position(race, rules, rig, x, y)


@kernel
def get_unavailable_stars(race: RaceState, rules: Rules) -> int:
    """Return the bit set of factions whose Star Driver cannot be hired: all in a scenario, else those already hired."""
    faction_mask = 0 if rules.star == NO_ID else (1 << MAX_FACTIONS) - 1
    for seat in get_seat_range(rules):
        build = race.rigs[seat].build
        faction_mask |= 0 if build.star == NO_ID else 1 << build.faction
    return faction_mask


@kernel
def assign_loadouts(race: RaceState, rules: Rules, context: StepContext) -> None:
    """Build each seat's rig and crew as `rules.loadout` specifies. Under `SHOP`, only a scenario's star is built."""
    catalogue, undealt_factions, faction = rules.catalogue, 0, NO_ID
    for seat in get_seat_range(rules):
        build, crew = race.rigs[seat].build, race.teams[seat].crew
        if seat == STAR_SEAT and rules.star != NO_ID:
            reset_build(catalogue, build, crew, catalogue.shop_items[FIRST_STAR + rules.star].faction)
            build.star, crew.scrap = rules.star, rules.star_budget
            buy_shopping_list(catalogue, build, crew, rules.star_stock)
        elif rules.loadout == Loadout.RANDOM:
            reset_build(catalogue, build, crew, roll_set_bit(context, catalogue.enabled_factions))
            buy_random_items(context, catalogue, build, crew, get_unavailable_stars(race, rules))
        elif rules.loadout != Loadout.SHOP:
            if rules.loadout == Loadout.STOCK or faction == NO_ID:
                undealt_factions = undealt_factions if undealt_factions else catalogue.enabled_factions
                faction = roll_set_bit(context, undealt_factions)
                undealt_factions &= ~(1 << faction)
            reset_build(catalogue, build, crew, faction)
            build.chassis = catalogue.factions[faction].stock.chassis
            if rules.loadout != Loadout.MIRROR:
                buy_shopping_list(catalogue, build, crew, catalogue.factions[faction].stock)


@kernel
def initialize_rig(race: RaceState, rules: Rules, seat: int) -> None:
    """Set the stats, Health and driver of the rig of `seat` from its build, if it has a faction."""
    rig, team = race.rigs[seat], race.teams[seat]
    if rig.build.faction != NO_ID:
        has_driver = team.crew.members[Role.DRIVER.value].status == CrewStatus.FIT
        rig.starred = has_driver and rig.build.star != NO_ID
        update_rig_stats(rules, rig)
        rig.health, team.at_wheel = rig.stats.health, Role.DRIVER.value if has_driver else NO_INDEX


@kernel
def _advance_shop(race: RaceState, rules: Rules, context: StepContext, first_seat: int) -> None:
    """Open the shop for the next unbuilt seat from `first_seat`. After the last, apply head starts and deal."""
    race.shop_state.stars_taken = 0
    for seat in range(first_seat, rules.players):
        if race.rigs[seat].build.faction == NO_ID:
            race.phase, race.player = Phase.SHOP, seat
            race.shop_state.stars_taken = get_unavailable_stars(race, rules)
            return
    for seat in get_seat_range(rules):
        rig = race.rigs[seat]
        head_start = 0 if rules.is_arena else get_effect(rig, Effect.HEAD_START) * INCH
        if head_start:
            slide_rig(race, rules, seat, rig.heading, head_start)
        emit_rig_event(race, context, EventType.LINE_UP, seat, rig.build.faction, rig.build.chassis)
        deal_cards(race, rules, context, seat, rules.hand_size)
    race.phase = Phase.NEXT_TURN


@kernel
def apply_race_shop_action(race: RaceState, rules: Rules, context: StepContext, choice_index: int) -> None:
    """Apply the shop action `choice_index` for the deciding seat. Advance when it is done or can buy nothing."""
    seat = race.player
    if choice_index != DONE_OFFSET:
        build, crew = race.rigs[seat].build, race.teams[seat].crew
        apply_shop_action(context, seat, choice_index, rules.catalogue, build, crew, race.shop_state)
        initialize_rig(race, rules, seat)
        race.shop_state.stars_taken = get_unavailable_stars(race, rules)
        if has_shop_decision(rules.catalogue, build, crew, race.shop_state):
            return
    _advance_shop(race, rules, context, seat + 1)
