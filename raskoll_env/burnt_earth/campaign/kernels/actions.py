"""Applying an action and advancing the campaign to its next decision."""

from raskoll_env.burnt_earth.campaign.kernels.careers import roll_injuries
from raskoll_env.burnt_earth.campaign.kernels.games import finish_game, set_up_game, withdraw_member
from raskoll_env.burnt_earth.campaign.kernels.legal_actions import list_legal_actions
from raskoll_env.burnt_earth.campaign.kernels.shopping import apply_garage_action, select_next_shopper
from raskoll_env.burnt_earth.campaign.observation.garage_encoder import encode_garage, encode_garages
from raskoll_env.burnt_earth.campaign.scripted.workspace import Workspace, choose_game_action
from raskoll_env.burnt_earth.campaign.state import CampaignState, Rules, Stage, compute_seat_offset, iterate_seats
from raskoll_env.burnt_earth.race.state import ActionType
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.jit.stack_allocation import define_stack_allocator
from raskoll_env.core.kernel import contract
from raskoll_env.core.kernel.event_log import suspend_logging
from raskoll_env.core.kernel.legal_actions import clear_legal_actions
from raskoll_env.core.kernel.step_context import StepContext

_allocate_workspace = define_stack_allocator(Workspace)


@kernel
def _sync_game_player(campaign: CampaignState) -> bool:
    """Copy the current game's deciding seat to `campaign.player`, and return whether that game continues."""
    if campaign.stage == Stage.RACE:
        campaign.player = campaign.race.player
        return not campaign.race.over
    campaign.player = campaign.skirmish.player
    return not campaign.skirmish.over


@kernel
def _apply_game_action(campaign: CampaignState, rules: Rules, context: StepContext, action: int) -> bool:
    """Apply `action` to the current game, and return whether that game continues."""
    if campaign.stage == Stage.SKIRMISH:
        contract.apply_action(campaign.skirmish, rules.skirmishes[campaign.game_index], context, action)
        return _sync_game_player(campaign)
    race, race_rules = campaign.race, rules.races[campaign.game_index]
    if race_rules.action_types[action] == ActionType.RECRUIT:  # the recruit overwrites the role's previous member
        seat, role = race.player, race_rules.action_choices[action]
        withdraw_member(campaign.garages[seat], rules, role, race.teams[seat].crew.members[role])
        encode_garages(campaign, rules)
    contract.apply_action(race, race_rules, context, action)
    return _sync_game_player(campaign)


@kernel
def _start_scheduled_game(campaign: CampaignState, rules: Rules, context: StepContext) -> bool:
    if campaign.stage == Stage.RACE:
        contract.start_game(campaign.race, rules.races[campaign.game_index], context)
    else:
        contract.start_game(campaign.skirmish, rules.skirmishes[campaign.game_index], context)
    return _sync_game_player(campaign)


@kernel
def _autoplay_game(campaign: CampaignState, rules: Rules, context: StepContext) -> None:
    """Play the whole game with the scripted bot in every seat, without logging its events."""
    logging_enabled, workspace = suspend_logging(context), _allocate_workspace()
    in_progress = _start_scheduled_game(campaign, rules, context)
    while in_progress:
        clear_legal_actions(context)
        list_legal_actions(campaign, rules, context)
        action = choose_game_action(campaign, rules, context, workspace)
        in_progress = _apply_game_action(campaign, rules, context, action)
    context.logging_enabled = logging_enabled


@kernel
def advance_to_decision(campaign: CampaignState, rules: Rules, context: StepContext, shop_turn: int) -> None:
    """Advance until a seat must decide or the campaign ends.

    During a game's stage, that game must be over. In a shop stage, `shop_turn` is the first turn still to be taken.
    """
    while not campaign.over:
        if campaign.stage >= Stage.RACE.value:
            finish_game(campaign, rules, context)
        elif select_next_shopper(campaign, rules, shop_turn):
            break
        elif campaign.stage == Stage.SALVAGE:
            for seat in iterate_seats(rules):
                roll_injuries(campaign.garages[seat], rules, context, seat)
            campaign.stage = Stage.RECOVERY
        else:
            set_up_game(campaign, rules, context)
            if rules.autoplay:
                _autoplay_game(campaign, rules, context)
            elif _start_scheduled_game(campaign, rules, context):
                break
        shop_turn = 0
    encode_garages(campaign, rules)


@kernel
def apply_action(campaign: CampaignState, rules: Rules, context: StepContext, action: int) -> None:
    """Apply the legal `action` for `campaign.player`, and advance to the next decision."""
    if campaign.stage >= Stage.RACE.value:
        if not _apply_game_action(campaign, rules, context, action):
            advance_to_decision(campaign, rules, context, 0)
        return
    shopper_seat, stars_taken = campaign.player, campaign.shop.stars_taken
    has_decision = apply_garage_action(campaign, rules, context, action)
    encode_garage(campaign, rules, shopper_seat)
    if campaign.shop.stars_taken != stars_taken:
        encode_garages(campaign, rules)
    if not has_decision:
        shop_turn = compute_seat_offset(rules, campaign.first_shopper, shopper_seat) + 1
        if not select_next_shopper(campaign, rules, shop_turn):
            advance_to_decision(campaign, rules, context, rules.players)
