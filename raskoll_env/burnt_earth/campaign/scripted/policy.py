"""The campaign's scripted policy: each game's own bot, and the shopping policy between games."""

from raskoll_env.burnt_earth.campaign.kernels.shopping import is_shop_open
from raskoll_env.burnt_earth.campaign.scripted.workspace import Workspace, choose_game_action
from raskoll_env.burnt_earth.campaign.state import CampaignState, Rules, Stage
from raskoll_env.burnt_earth.kernels.catalogue import NO_ID
from raskoll_env.burnt_earth.kernels.shop import DONE_OFFSET
from raskoll_env.burnt_earth.scripted.shopping import ScheduleOutlook, choose_shop_action
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def count_remaining_games(campaign: CampaignState, rules: Rules) -> ScheduleOutlook:
    """Return the games of each type that are left, the current one included."""
    arena_count = skirmish_count = 0
    for game_index in range(campaign.game_index, rules.game_count):
        arena_count += rules.races[game_index].is_arena
        skirmish_count += rules.is_skirmish[game_index]
    race_count = rules.game_count - campaign.game_index - arena_count - skirmish_count
    return ScheduleOutlook(
        race_count, arena_count, skirmish_count, 0 + rules.income
    )  # `0 +` widens the Int8 to 64 bits


@kernel
def choose_scripted_action(campaign: CampaignState, rules: Rules, context: StepContext, workspace: Workspace) -> int:
    """Return the bot's action. It postpones purchases until after the injury rolls."""
    if campaign.stage >= Stage.RACE.value:
        return choose_game_action(campaign, rules, context, workspace)
    garage, shop, first_action = campaign.garages[campaign.player], campaign.shop, rules.first_shop_action
    awaits_injury_rolls = campaign.stage == Stage.SALVAGE and shop.pending_weapon == NO_ID
    if awaits_injury_rolls or not is_shop_open(campaign, rules):
        return first_action + DONE_OFFSET
    schedule_outlook = count_remaining_games(campaign, rules)
    return choose_shop_action(context, first_action, rules.catalogue, garage.build, garage.crew, shop, schedule_outlook)
