"""Skirmish: the spec of the Burnt Earth Drivers game in which crews fight on foot."""

from raskoll_env.burnt_earth.skirmish import state
from raskoll_env.burnt_earth.skirmish.action_names import list_action_groups
from raskoll_env.burnt_earth.skirmish.kernels import actions, ranking, setup
from raskoll_env.burnt_earth.skirmish.kernels.value_function import evaluate_position, get_turn_index
from raskoll_env.burnt_earth.skirmish.observation import encoder
from raskoll_env.burnt_earth.skirmish.observation.layout import build_layout
from raskoll_env.burnt_earth.skirmish.observation.value_inputs import SEAT_FEATURES
from raskoll_env.burnt_earth.skirmish.positions.loader import read_position
from raskoll_env.burnt_earth.skirmish.positions.schema import summarize_outcomes, write_position
from raskoll_env.burnt_earth.skirmish.rendering.commentary import describe_event
from raskoll_env.burnt_earth.skirmish.rendering.controls import CONTROLS
from raskoll_env.burnt_earth.skirmish.rendering.frame import draw_scene
from raskoll_env.burnt_earth.skirmish.rendering.text_format import format_position
from raskoll_env.burnt_earth.skirmish.rule_packing import pack_rules
from raskoll_env.burnt_earth.skirmish.schema import SkirmishRules
from raskoll_env.burnt_earth.skirmish.scripted.policy import SkirmishWorkspace, choose_scripted_action
from raskoll_env.core.kernel.contract import Kernels
from raskoll_env.core.kernel.value_function import ValueFunction
from raskoll_env.core.rules.game_spec import GameSpec

SKIRMISH = GameSpec(
    name="skirmish",
    version=0,
    title="Burnt Earth Drivers: Skirmish",
    schema=SkirmishRules,
    kernels=Kernels(
        position=state.SkirmishState,
        rules=state.Rules,
        workspace=SkirmishWorkspace,
        start_game=setup.start_game,
        apply_action=actions.apply_action,
        list_legal_actions=actions.list_legal_actions,
        write_observation=encoder.write_observation,
        compute_return=ranking.compute_return,
        compute_potential=ranking.compute_potential,
        determinize=actions.determinize,
        choose_scripted_action=choose_scripted_action,
    ),
    value_function=ValueFunction(get_turn_index, evaluate_position),
    observation_styles=("vector",),
    build_layout=build_layout,
    list_action_groups=list_action_groups,
    pack_rules=pack_rules,
    read_position=read_position,
    write_position=write_position,
    event_types=(state.EventType,),
    summarize_outcomes=summarize_outcomes,
    describe_event=describe_event,
    format_position=format_position,
    draw_scene=draw_scene,
    controls=CONTROLS,
    value_inputs=SEAT_FEATURES,
)
