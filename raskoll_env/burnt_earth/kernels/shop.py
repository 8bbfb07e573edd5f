"""The shop as a sequence of decisions: a faction, a chassis, then purchases until `done`."""

from enum import IntEnum

from raskoll_env.burnt_earth.kernels.catalogue import (
    CHASSIS_COUNT,
    ITEM_COUNT,
    MAX_FACTIONS,
    NO_ID,
    ROLE_COUNT,
    Catalogue,
)
from raskoll_env.burnt_earth.kernels.crews import Crew
from raskoll_env.burnt_earth.kernels.garage import (
    Build,
    PurchaseError,
    buy_item,
    check_purchase,
    find_eligible_carriers,
    find_purchasable_items,
    is_crew_weapon,
    reset_build,
)
from raskoll_env.core.jit.records import Int8, Int16, Record, kernel
from raskoll_env.core.kernel.bits import count_bits, find_lowest_bit
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.legal_actions import allow_actions
from raskoll_env.core.kernel.step_context import StepContext

# Offsets of the shop's actions from a game's `first_action`.
JOIN_OFFSET = 0
CHASSIS_OFFSET = JOIN_OFFSET + MAX_FACTIONS
BUY_OFFSET = CHASSIS_OFFSET + CHASSIS_COUNT
GIVE_OFFSET = BUY_OFFSET + ITEM_COUNT
DONE_OFFSET = GIVE_OFFSET + ROLE_COUNT
SHOP_ACTION_COUNT = DONE_OFFSET + 1


class ShopEventType(IntEnum):
    """The shop's event types, with their details. A game numbers its own from `len(ShopEventType)`."""

    FACTION = 0  # seat, faction
    CHASSIS = 1  # seat, chassis
    PURCHASE = 2  # seat, item id, carrier, cost


class ShopState(Record):
    """The shop's state between decisions."""

    pending_weapon: Int8  # id of a crew weapon whose carrier is yet to be chosen, or `NONE`
    stars_taken: Int16  # bit set of the factions whose Star Driver is unavailable


@kernel
def list_shop_actions(
    context: StepContext, first_action: int, catalogue: Catalogue, build: Build, crew: Crew, shop: ShopState
) -> None:
    """Mark the legal shop actions for `build` and `crew`. `first_action` is the game's id of the first shop action."""
    if build.faction == NO_ID:
        allow_actions(context, first_action + JOIN_OFFSET, catalogue.enabled_factions)
    elif build.chassis == NO_ID:
        allow_actions(context, first_action + CHASSIS_OFFSET, (1 << CHASSIS_COUNT) - 1)
    elif shop.pending_weapon != NO_ID:
        allow_actions(context, first_action + GIVE_OFFSET, find_eligible_carriers(catalogue, crew, shop.pending_weapon))
    else:
        allow_actions(
            context, first_action + BUY_OFFSET, find_purchasable_items(catalogue, build, crew, shop.stars_taken)
        )
        allow_actions(context, first_action + DONE_OFFSET, 1)


@kernel
def has_shop_decision(catalogue: Catalogue, build: Build, crew: Crew, shop: ShopState) -> bool:
    """Return whether the buyer has a chassis to choose or a legal purchase."""
    return build.chassis == NO_ID or find_purchasable_items(catalogue, build, crew, shop.stars_taken) != 0


def is_valid_pending_weapon(catalogue: Catalogue, build: Build, crew: Crew, item_id: int) -> bool:
    """Return whether a loaded position may have `item_id` as its pending weapon."""
    is_purchasable = check_purchase(catalogue, build, crew, item_id, 0) == PurchaseError.NONE
    return is_purchasable and build.chassis != NO_ID and is_crew_weapon(catalogue, item_id)


@kernel
def apply_shop_action(
    context: StepContext, seat: int, shop_action: int, catalogue: Catalogue, build: Build, crew: Crew, shop: ShopState
) -> None:
    """Apply the shop action at offset `shop_action`, which must not be `DONE_OFFSET`, for `seat`.

    A crew weapon that several members could carry becomes pending, and is paid for when its carrier is chosen.
    """
    if shop_action < CHASSIS_OFFSET:
        reset_build(catalogue, build, crew, shop_action - JOIN_OFFSET)
        emit_event(context, ShopEventType.FACTION, seat, build.faction)
        return
    if shop_action < BUY_OFFSET:
        build.chassis = shop_action - CHASSIS_OFFSET
        emit_event(context, ShopEventType.CHASSIS, seat, build.chassis)
        return
    item_id, carrier = shop_action - BUY_OFFSET, NO_ID
    if shop_action >= GIVE_OFFSET:
        item_id, carrier, shop.pending_weapon = shop.pending_weapon, shop_action - GIVE_OFFSET, NO_ID
    elif is_crew_weapon(catalogue, item_id):
        carrier_mask = find_eligible_carriers(catalogue, crew, item_id)
        if count_bits(carrier_mask) > 1:
            shop.pending_weapon = item_id
            return
        carrier = find_lowest_bit(carrier_mask)
    buy_item(catalogue, build, crew, item_id, carrier)
    emit_event(context, ShopEventType.PURCHASE, seat, item_id, carrier, catalogue.shop_items[item_id].cost)
