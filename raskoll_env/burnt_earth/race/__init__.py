"""The race of Burnt Earth Drivers: the modes `race`, `laps` and `last_rig`, and the scenarios."""

from raskoll_env.burnt_earth.kernels.shop import ShopEventType
from raskoll_env.burnt_earth.race import state
from raskoll_env.burnt_earth.race.action_names import list_action_groups
from raskoll_env.burnt_earth.race.event_types import EventType
from raskoll_env.burnt_earth.race.kernels import actions, cards, legal_actions, ranking, setup
from raskoll_env.burnt_earth.race.kernels.value_function import evaluate_position, get_turn_index
from raskoll_env.burnt_earth.race.observation import encoder
from raskoll_env.burnt_earth.race.observation.layout import build_layout
from raskoll_env.burnt_earth.race.observation.value_inputs import SEAT_FEATURES
from raskoll_env.burnt_earth.race.positions.loader import read_position
from raskoll_env.burnt_earth.race.positions.schema import summarize_outcomes, write_position
from raskoll_env.burnt_earth.race.rendering.commentary import describe_event
from raskoll_env.burnt_earth.race.rendering.controls import CONTROLS
from raskoll_env.burnt_earth.race.rendering.frame import draw_scene
from raskoll_env.burnt_earth.race.rendering.text_format import format_position
from raskoll_env.burnt_earth.race.rule_packing import pack_rules
from raskoll_env.burnt_earth.race.schema import RaceRules
from raskoll_env.burnt_earth.race.scripted.policy import choose_scripted_action
from raskoll_env.burnt_earth.race.scripted.workspace import Workspace
from raskoll_env.core.kernel.contract import Kernels
from raskoll_env.core.kernel.value_function import ValueFunction
from raskoll_env.core.rules.game_spec import GameSpec

RACE = GameSpec(
    name="race",
    version=0,
    title="Burnt Earth Drivers: Race",
    schema=RaceRules,
    kernels=Kernels(
        position=state.RaceState,
        rules=state.Rules,
        workspace=Workspace,
        start_game=setup.start_game,
        apply_action=actions.apply_action,
        list_legal_actions=legal_actions.list_legal_actions,
        write_observation=encoder.write_observation,
        compute_return=ranking.compute_return,
        compute_potential=ranking.compute_potential,
        determinize=cards.determinize,
        choose_scripted_action=choose_scripted_action,
    ),
    value_function=ValueFunction(get_turn_index, evaluate_position),
    observation_styles=("vector",),
    build_layout=build_layout,
    list_action_groups=list_action_groups,
    pack_rules=pack_rules,
    read_position=read_position,
    write_position=write_position,
    event_types=(ShopEventType, EventType),
    summarize_outcomes=summarize_outcomes,
    describe_event=describe_event,
    format_position=format_position,
    draw_scene=draw_scene,
    controls=CONTROLS,
    value_inputs=SEAT_FEATURES,
    optional_event_kinds=frozenset({"token_evicted"}),
)
