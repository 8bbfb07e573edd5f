"""Shopping between games: the turn order, discarding weapons and hiring a Star Driver."""

from raskoll_env.burnt_earth.campaign.kernels.careers import DRIVER_ROLE, replace_member
from raskoll_env.burnt_earth.campaign.state import (
    FIRST_BLADE_SLOT,
    FIRST_GUN_SLOT,
    WEAPON_SLOT_COUNT,
    CampaignState,
    EventType,
    Garage,
    Rules,
    Stage,
)
from raskoll_env.burnt_earth.kernels.catalogue import NO_ID
from raskoll_env.burnt_earth.kernels.shop import DONE_OFFSET, apply_shop_action, has_shop_decision, list_shop_actions
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.legal_actions import allow_actions
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def get_slot_weapon(garage: Garage, weapon_slot: int) -> int:
    """Return the id of the weapon in `weapon_slot` of `garage`, or `NONE`."""
    if weapon_slot < FIRST_GUN_SLOT:
        return garage.build.mounts[weapon_slot]
    if weapon_slot < FIRST_BLADE_SLOT:
        return garage.crew.members[weapon_slot - FIRST_GUN_SLOT].gun
    return garage.crew.members[weapon_slot - FIRST_BLADE_SLOT].blade


@kernel
def empty_slot(garage: Garage, rules: Rules, weapon_slot: int) -> None:
    """Remove the weapon in `weapon_slot` of `garage`. A gun is replaced by the sidearm."""
    if weapon_slot < FIRST_GUN_SLOT:
        garage.build.mounts[weapon_slot] = NO_ID
    elif weapon_slot < FIRST_BLADE_SLOT:
        garage.crew.members[weapon_slot - FIRST_GUN_SLOT].gun = rules.catalogue.sidearm
    else:
        garage.crew.members[weapon_slot - FIRST_BLADE_SLOT].blade = NO_ID


@kernel
def find_discardable_slots(campaign: CampaignState, rules: Rules) -> int:
    """Return the bit set of the weapon slots that the shopper may empty.

    Each slot can be emptied once a visit. Some weapons are free, so shopping could otherwise never end.
    """
    if campaign.stage == Stage.OUTFITTING or campaign.shop.pending_weapon != NO_ID:
        return 0
    weapon_slots = 0
    for weapon_slot in range(WEAPON_SLOT_COUNT):
        weapon_id = get_slot_weapon(campaign.garages[campaign.player], weapon_slot)
        weapon_slots |= (weapon_id != NO_ID and weapon_id != rules.catalogue.sidearm) << weapon_slot
    return weapon_slots & ~campaign.emptied


@kernel
def is_shop_open(campaign: CampaignState, rules: Rules) -> bool:
    """Return whether purchases are allowed. Before the first game, that depends on `loadout`."""
    return campaign.stage != Stage.OUTFITTING or rules.opens_with_shop


@kernel
def has_garage_decision(campaign: CampaignState, rules: Rules) -> bool:
    """Return whether the shopper has a legal action other than `done`."""
    garage = campaign.garages[campaign.player]
    return is_shop_open(campaign, rules) and (
        find_discardable_slots(campaign, rules) != 0
        or has_shop_decision(rules.catalogue, garage.build, garage.crew, campaign.shop)
    )


@kernel
def list_garage_actions(campaign: CampaignState, rules: Rules, context: StepContext) -> None:
    """Mark the shopper's legal purchases and discards, and `done`."""
    garage, first_action = campaign.garages[campaign.player], rules.first_shop_action
    if is_shop_open(campaign, rules):
        list_shop_actions(context, first_action, rules.catalogue, garage.build, garage.crew, campaign.shop)
        allow_actions(context, rules.first_discard_action, find_discardable_slots(campaign, rules))
    else:
        allow_actions(context, first_action + DONE_OFFSET, 1)


@kernel
def select_next_shopper(campaign: CampaignState, rules: Rules, first_turn: int) -> bool:
    """Pass the decision to the first seat that has one, from shop turn `first_turn`. Return False if none has.

    The first shopper always gets a decision before a game that follows another game or is autoplayed, so that no step
    contains two games.
    """
    campaign.emptied = 0
    must_pause = campaign.stage == Stage.RECOVERY or (rules.autoplay and campaign.game_index == 0)
    for shop_turn in range(first_turn, rules.players):
        campaign.player = (campaign.first_shopper + shop_turn) % rules.players
        if has_garage_decision(campaign, rules) or (must_pause and shop_turn == 0):
            return True
    return False


@kernel
def _replace_driver_with_star(campaign: CampaignState, rules: Rules, garage: Garage) -> None:
    """Replace the Driver with the hired Star Driver, who keeps the weapons and has a new Driver's stats."""
    driver = garage.crew.members[DRIVER_ROLE]
    gun_id, blade = driver.gun, driver.blade
    replace_member(garage, rules, DRIVER_ROLE)
    driver.gun, driver.blade = gun_id, blade
    campaign.shop.stars_taken |= 1 << garage.build.faction


@kernel
def apply_garage_action(campaign: CampaignState, rules: Rules, context: StepContext, action: int) -> bool:
    """Apply the shopper's `action`, and return whether the shopper has another decision."""
    seat, shop_action = campaign.player, action - rules.first_shop_action
    garage, weapon_slot = campaign.garages[seat], action - rules.first_discard_action
    if shop_action == DONE_OFFSET:
        return False
    if weapon_slot >= 0:
        emit_event(context, EventType.DISCARD, seat, get_slot_weapon(garage, weapon_slot))
        empty_slot(garage, rules, weapon_slot)
        campaign.emptied |= 1 << weapon_slot
    else:
        build, had_no_star = garage.build, garage.build.star == NO_ID
        apply_shop_action(context, seat, shop_action, rules.catalogue, build, garage.crew, campaign.shop)
        if had_no_star and build.star != NO_ID:
            _replace_driver_with_star(campaign, rules, garage)
    return has_garage_decision(campaign, rules)
