"""Skull-Bash: the specs of Pit Brawl and League Edition, which share one set of kernels."""

from functools import partial

from raskoll_env.core.kernel.contract import Kernels
from raskoll_env.core.kernel.value_function import ValueFunction
from raskoll_env.core.rules.game_spec import GameSpec
from raskoll_env.skull_bash import state
from raskoll_env.skull_bash.action_names import list_action_groups
from raskoll_env.skull_bash.kernels import actions, setup, victory
from raskoll_env.skull_bash.kernels.value_function import evaluate_position, get_turn_index
from raskoll_env.skull_bash.observation import encoder
from raskoll_env.skull_bash.observation.layout import build_layout
from raskoll_env.skull_bash.observation.value_inputs import VALUE_INPUTS
from raskoll_env.skull_bash.positions.loader import read_position
from raskoll_env.skull_bash.positions.schema import summarize_outcomes, write_position
from raskoll_env.skull_bash.rendering.commentary import describe_event
from raskoll_env.skull_bash.rendering.controls import CONTROLS
from raskoll_env.skull_bash.rendering.frame import draw_scene
from raskoll_env.skull_bash.rendering.text_format import format_position
from raskoll_env.skull_bash.rule_packing import pack_rules
from raskoll_env.skull_bash.schema import LeagueRules, PitBrawlRules, SkullBashRules
from raskoll_env.skull_bash.scripted.policy import choose_scripted_action as scripted_action
from raskoll_env.skull_bash.scripted.workspace import PitWorkspace

KERNELS = Kernels(
    position=state.PitState,
    rules=state.Rules,
    workspace=PitWorkspace,
    start_game=setup.start_game,
    apply_action=actions.apply_action,
    list_legal_actions=actions.list_legal_actions,
    write_observation=encoder.write_observation,
    compute_return=victory.compute_return,
    compute_potential=victory.compute_potential,
    determinize=actions.determinize,
    choose_scripted_action=scripted_action,
)


def _build_edition_spec(name: str, version: int, title: str, schema: type[SkullBashRules]) -> GameSpec:
    return GameSpec(
        name=name,
        version=version,
        title=title,
        schema=schema,
        kernels=KERNELS,
        value_function=ValueFunction(get_turn_index, evaluate_position),
        observation_styles=("vector", "planes"),
        build_layout=build_layout,
        list_action_groups=list_action_groups,
        pack_rules=pack_rules,
        read_position=read_position,
        write_position=write_position,
        event_types=(state.EventType,),
        summarize_outcomes=summarize_outcomes,
        describe_event=describe_event,
        format_position=format_position,
        draw_scene=partial(draw_scene, title),
        controls=CONTROLS,
        value_inputs=VALUE_INPUTS,
    )


PIT_BRAWL = _build_edition_spec("pit_brawl", 0, "Skull-Bash: Pit Brawl", PitBrawlRules)
LEAGUE = _build_edition_spec("league", 0, "Skull-Bash: League Edition", LeagueRules)
