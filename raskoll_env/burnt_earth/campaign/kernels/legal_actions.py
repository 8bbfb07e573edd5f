"""Legal actions and determinization, which delegate to the current game if there is one."""

from raskoll_env.burnt_earth.campaign.kernels.shopping import list_garage_actions
from raskoll_env.burnt_earth.campaign.state import CampaignState, Rules, Stage
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel import contract
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def list_legal_actions(campaign: CampaignState, rules: Rules, context: StepContext) -> None:
    """Mark the legal actions of `campaign.player`."""
    if campaign.stage == Stage.RACE:
        contract.list_legal_actions(campaign.race, rules.races[campaign.game_index], context)
    elif campaign.stage == Stage.SKIRMISH:
        contract.list_legal_actions(campaign.skirmish, rules.skirmishes[campaign.game_index], context)
    else:
        list_garage_actions(campaign, rules, context)


@kernel
def determinize(campaign: CampaignState, rules: Rules, context: StepContext, seat: int) -> None:
    """Resample what the current game hides from `seat`. Nothing is hidden between games."""
    if campaign.stage == Stage.RACE:
        contract.determinize(campaign.race, rules.races[campaign.game_index], context, seat)
    elif campaign.stage == Stage.SKIRMISH:
        contract.determinize(campaign.skirmish, rules.skirmishes[campaign.game_index], context, seat)
