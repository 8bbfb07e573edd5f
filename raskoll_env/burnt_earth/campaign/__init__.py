"""The campaign: a schedule of races, arena games and Skirmishes played for Points, with shopping between games."""

from raskoll_env.burnt_earth.campaign import state
from raskoll_env.burnt_earth.campaign.action_names import list_action_groups
from raskoll_env.burnt_earth.campaign.kernels import actions, legal_actions, ranking, setup
from raskoll_env.burnt_earth.campaign.kernels.value_function import evaluate_position, get_turn_index
from raskoll_env.burnt_earth.campaign.observation import encoder
from raskoll_env.burnt_earth.campaign.observation.layout import build_layout
from raskoll_env.burnt_earth.campaign.observation.value_inputs import SEAT_FEATURES
from raskoll_env.burnt_earth.campaign.positions.loader import read_position
from raskoll_env.burnt_earth.campaign.positions.schema import summarize_outcomes, write_position
from raskoll_env.burnt_earth.campaign.rendering.commentary import describe_event
from raskoll_env.burnt_earth.campaign.rendering.controls import CONTROLS
from raskoll_env.burnt_earth.campaign.rendering.frame import draw_scene
from raskoll_env.burnt_earth.campaign.rendering.text_format import format_position
from raskoll_env.burnt_earth.campaign.rule_packing import pack_rules
from raskoll_env.burnt_earth.campaign.schema import CampaignRules
from raskoll_env.burnt_earth.campaign.scripted.policy import choose_scripted_action
from raskoll_env.burnt_earth.campaign.scripted.workspace import Workspace
from raskoll_env.burnt_earth.race import RACE
from raskoll_env.burnt_earth.skirmish import SKIRMISH
from raskoll_env.core.kernel.contract import Kernels
from raskoll_env.core.kernel.value_function import ValueFunction
from raskoll_env.core.rules.game_spec import GameSpec

CAMPAIGN = GameSpec(
    name="campaign",
    version=0,
    title="Burnt Earth Drivers: Campaign",
    schema=CampaignRules,
    kernels=Kernels(
        position=state.CampaignState,
        rules=state.Rules,
        workspace=Workspace,
        start_game=setup.start_game,
        apply_action=actions.apply_action,
        list_legal_actions=legal_actions.list_legal_actions,
        write_observation=encoder.write_observation,
        compute_return=ranking.compute_return,
        compute_potential=ranking.compute_potential,
        determinize=legal_actions.determinize,
        choose_scripted_action=choose_scripted_action,
    ),
    value_function=ValueFunction(get_turn_index, evaluate_position),
    observation_styles=("vector",),
    build_layout=build_layout,
    list_action_groups=list_action_groups,
    pack_rules=pack_rules,
    read_position=read_position,
    write_position=write_position,
    event_types=(*RACE.event_types, *SKIRMISH.event_types, state.EventType),
    summarize_outcomes=summarize_outcomes,
    describe_event=describe_event,
    format_position=format_position,
    draw_scene=draw_scene,
    controls=CONTROLS,
    value_inputs=SEAT_FEATURES,
    optional_event_kinds=frozenset({"token_evicted"}),
)
