"""Set-up before round 1: crews, edges and deployment."""

from raskoll_env.burnt_earth.kernels.catalogue import FIRST_RECRUIT, NO_ID, ROLE_COUNT, Role
from raskoll_env.burnt_earth.kernels.crews import CrewStatus
from raskoll_env.burnt_earth.kernels.garage import (
    PurchaseError,
    buy_item,
    buy_random_items,
    check_purchase,
    reset_build,
    sum_effects,
)
from raskoll_env.burnt_earth.skirmish.kernels.activation import advance_activation, advance_player
from raskoll_env.burnt_earth.skirmish.kernels.line_of_sight import set_fighter_location
from raskoll_env.burnt_earth.skirmish.kernels.victory import end_game, is_wipe_out
from raskoll_env.burnt_earth.skirmish.state import (
    DEPLOY_POINT_COUNT,
    FIRST_PLACE_CHOICE,
    CrewState,
    Deployment,
    EventType,
    Phase,
    Rules,
    SkirmishState,
    find_seats,
    get_crew_bits,
    get_seat_after,
    get_side,
)
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel import contract
from raskoll_env.core.kernel.bits import find_lowest_bit, has_bit
from raskoll_env.core.kernel.dice import roll_index, roll_set_bit
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext

MECHANIC_ITEM_ID = FIRST_RECRUIT + Role.PASSENGER.value  # the Mechanic is a rig's Passenger


@kernel
def _roll_random_crews(state: SkirmishState, rules: Rules, context: StepContext) -> None:
    """Give each seat a random faction, a Mechanic if it can afford one, and random purchases."""
    catalogue, stars_taken = rules.catalogue, 0
    first_seat = roll_index(context, rules.players)  # earlier seats have priority for Star Drivers
    for seat_offset in range(rules.players):
        side = state.sides[get_seat_after(rules, first_seat, seat_offset)]
        reset_build(catalogue, side.build, side.crew, roll_set_bit(context, catalogue.enabled_factions))
        if check_purchase(catalogue, side.build, side.crew, MECHANIC_ITEM_ID, 0) == PurchaseError.NONE:
            buy_item(catalogue, side.build, side.crew, MECHANIC_ITEM_ID, NO_ID)
        buy_random_items(context, catalogue, side.build, side.crew, stars_taken)
        stars_taken |= (side.build.star != NO_ID) << side.build.faction


@kernel
def update_effects(rules: Rules, side: CrewState) -> None:
    """Set `side.effects` from its build. A Star Driver's effects apply only if the Driver is present."""
    if side.build.faction != NO_ID:
        has_driver = side.crew.members[Role.DRIVER.value].status != CrewStatus.ABSENT
        sum_effects(rules.catalogue, side.build, has_driver, side.effects)


@kernel
def get_edge_index(rules: Rules, index: int) -> int:
    """Return the edge of the crew at `index`: opposite edges for two crews, consecutive edges for more."""
    return 2 * index if rules.players == 2 else index


@kernel
def get_next_to_deploy(state: SkirmishState) -> int:
    """Return the index of the player's first undeployed fighter."""
    return state.player * ROLE_COUNT + find_lowest_bit(get_crew_bits(state.ready, state.player))


@kernel
def find_free_points(state: SkirmishState, rules: Rules) -> int:
    """Return the bit set of the deploy points on the player's edge that are open and unoccupied."""
    edge, occupied_points = rules.edges[state.sides[state.player].edge], 0
    for role in range(ROLE_COUNT):
        fighter = state.fighters[state.player * ROLE_COUNT + role]
        for point_index in range(DEPLOY_POINT_COUNT):
            deploy_point = edge.deploy_points[point_index]
            occupied_points |= ((deploy_point.x == fighter.x) & (deploy_point.y == fighter.y)) << point_index
    return edge.open_points & ~occupied_points


@kernel
def find_central_point(free_points: int) -> int:
    """Return the index of the point in the bit set `free_points` that is nearest to the middle of the edge."""
    for centrality_rank in range(DEPLOY_POINT_COUNT):
        point_index = DEPLOY_POINT_COUNT // 2 + (centrality_rank + 1) // 2 * (-1 if centrality_rank & 1 else 1)
        if has_bit(free_points, point_index):
            break
    return point_index


@kernel
def deploy_fighter(state: SkirmishState, rules: Rules, fighter_index: int, point_index: int) -> None:
    """Put `fighter_index` on deploy point `point_index` of its crew's edge."""
    deploy_point = rules.edges[get_side(state, fighter_index).edge].deploy_points[point_index]
    state.standing, state.ready = state.standing | 1 << fighter_index, state.ready & ~(1 << fighter_index)
    set_fighter_location(state, rules, fighter_index, deploy_point.x, deploy_point.y)


@kernel
def apply_deployment(state: SkirmishState, rules: Rules, context: StepContext, point_index: int) -> None:
    """Deploy the player's next fighter on `point_index`, then advance to the next seat or start round 1."""
    fighter_index = get_next_to_deploy(state)
    deploy_fighter(state, rules, fighter_index, point_index)
    fighter = state.fighters[fighter_index]
    emit_event(context, EventType.PLACE, fighter_index, fighter.x, fighter.y)
    if state.ready:
        advance_player(state, rules)
    else:
        advance_activation(state, rules, context)


@kernel
def start_game(state: SkirmishState, rules: Rules, context: StepContext) -> None:
    """Assign random edges and a random first seat, and run to the first decision.

    Every fit crew member takes part. A crew without an opponent is deployed automatically and wins.
    """
    if rules.random_crews:
        _roll_random_crews(state, rules, context)
    rotation = roll_index(context, rules.players)  # random edges favor no seat
    for seat in range(rules.players):
        side = state.sides[seat]
        side.edge = get_edge_index(rules, get_seat_after(rules, seat, rotation))
        update_effects(rules, side)
        for role in range(ROLE_COUNT):
            state.ready |= (side.crew.members[role].status == CrewStatus.FIT) << seat * ROLE_COUNT + role
    if not state.ready:
        end_game(state, rules, context)
        return
    state.player = roll_set_bit(context, find_seats(state.ready))
    emit_event(context, EventType.TOSS, state.player)
    players_choose = rules.deployment == Deployment.CHOOSE and not is_wipe_out(state)
    while state.phase == Phase.DEPLOY and not players_choose:
        free_points = find_free_points(state, rules)
        is_random = rules.deployment == Deployment.RANDOM
        point_index = roll_set_bit(context, free_points) if is_random else find_central_point(free_points)
        # A call through the contract links to the compiled turn loop, which a direct call would compile again.
        contract.apply_action(state, rules, context, rules.first_action + FIRST_PLACE_CHOICE + point_index)
