"""Starting a campaign."""

from raskoll_env.burnt_earth.campaign.kernels.actions import advance_to_decision
from raskoll_env.burnt_earth.campaign.state import CampaignState, Rules, iterate_seats
from raskoll_env.burnt_earth.kernels.catalogue import NO_ID
from raskoll_env.burnt_earth.kernels.garage import reset_build
from raskoll_env.burnt_earth.kernels.shop import ShopEventType
from raskoll_env.burnt_earth.race.kernels.setup import assign_loadouts, get_unavailable_stars
from raskoll_env.burnt_earth.race.state import Loadout
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.dice import roll_index
from raskoll_env.core.kernel.events import emit_event
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def start_game(campaign: CampaignState, rules: Rules, context: StepContext) -> None:
    """Choose the first shopper, create the builds as a single race would, and advance to the first decision."""
    campaign.first_shopper = roll_index(context, rules.players)
    campaign.race = rules.loadout_rules.opening
    if rules.loadout_rules.loadout != Loadout.GIVEN:
        assign_loadouts(campaign.race, rules.loadout_rules, context)
    campaign.shop.stars_taken = get_unavailable_stars(campaign.race, rules.loadout_rules)
    for seat in iterate_seats(rules):
        garage = campaign.garages[seat]
        garage.build, garage.crew = campaign.race.rigs[seat].build, campaign.race.teams[seat].crew
        if rules.deals_factions:
            reset_build(rules.catalogue, garage.build, garage.crew, garage.build.faction)
        if garage.build.faction != NO_ID:
            emit_event(context, ShopEventType.FACTION, seat, garage.build.faction)
    campaign.race = rules.opening.race
    advance_to_decision(campaign, rules, context, 0)
