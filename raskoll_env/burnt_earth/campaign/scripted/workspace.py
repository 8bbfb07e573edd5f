"""The scripted bot's workspace and its in-game policy, which autoplay also uses."""

from raskoll_env.burnt_earth.campaign.state import CampaignState, Rules, Stage
from raskoll_env.burnt_earth.race.scripted.workspace import Workspace as RaceNotes
from raskoll_env.burnt_earth.skirmish.scripted.policy import SkirmishWorkspace as SkirmishNotes
from raskoll_env.core.jit.records import Record, kernel
from raskoll_env.core.kernel import contract
from raskoll_env.core.kernel.step_context import StepContext


class Workspace(Record):
    """The workspaces of the race's bot and of Skirmish's."""

    race: RaceNotes
    skirmish: SkirmishNotes


@kernel
def choose_game_action(campaign: CampaignState, rules: Rules, context: StepContext, workspace: Workspace) -> int:
    """Return the action that the current game's scripted bot chooses."""
    if campaign.stage == Stage.RACE:
        return contract.choose_scripted_action(campaign.race, rules.races[campaign.game_index], context, workspace.race)
    return contract.choose_scripted_action(
        campaign.skirmish, rules.skirmishes[campaign.game_index], context, workspace.skirmish
    )
