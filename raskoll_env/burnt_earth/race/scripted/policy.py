"""The scripted policy's entry point, which dispatches on the phase."""

from raskoll_env.burnt_earth.race.kernels.damage import get_aboard_mask
from raskoll_env.burnt_earth.race.kernels.rigs import sort_rivals
from raskoll_env.burnt_earth.race.scripted import weights
from raskoll_env.burnt_earth.race.scripted.action_phase import choose_action
from raskoll_env.burnt_earth.race.scripted.attack_evaluation import clear_shot_values, find_best_attack
from raskoll_env.burnt_earth.race.scripted.movement_phase import (
    choose_move,
    choose_roll,
    choose_slingshot,
    choose_stop,
    choose_stunt,
)
from raskoll_env.burnt_earth.race.scripted.objectives import assess_position, choose_route, estimate_turns_to_finish
from raskoll_env.burnt_earth.race.scripted.workspace import Workspace
from raskoll_env.burnt_earth.race.state import ActionType, Phase, RaceState, Rig, Rules
from raskoll_env.burnt_earth.scripted.shopping import ScheduleOutlook, choose_shop_action
from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel.bits import count_bits
from raskoll_env.core.kernel.legal_actions import encode_action, get_nth_legal_action, is_legal_action
from raskoll_env.core.kernel.step_context import StepContext


@kernel
def _evaluate_rig(race: RaceState, rules: Rules, rig: Rig, crew_size: int) -> int:
    """Return the approximate value of driving `rig` with `crew_size` members aboard."""
    condition_value = rig.health * weights.DAMAGE_VALUE + crew_size * weights.OWN_MEMBER_VALUE
    if rules.is_arena:
        return condition_value
    return (
        condition_value * weights.MAX_TARGET_PERCENT // 100
        - estimate_turns_to_finish(race, rules, rig) * weights.TURN_VALUE
    )


@kernel
def _choose_rig(race: RaceState, rules: Rules) -> int:
    team = race.teams[race.player]
    own_value = _evaluate_rig(race, rules, race.rigs[race.player], count_bits(get_aboard_mask(team)))
    should_switch = _evaluate_rig(race, rules, race.rigs[team.boarded], 1) > own_value
    return encode_action(rules, ActionType.SWITCH, 0) if should_switch else encode_action(rules, ActionType.KEEP, 0)


@kernel
def _choose_purchase(race: RaceState, rules: Rules, context: StepContext) -> int:
    build, crew = race.rigs[race.player].build, race.teams[race.player].crew
    first_action = encode_action(rules, ActionType.SHOP, 0)
    schedule_outlook = ScheduleOutlook(1 - rules.is_arena, 0 + rules.is_arena, 0, 0)
    return choose_shop_action(context, first_action, rules.catalogue, build, crew, race.shop_state, schedule_outlook)


@kernel
def choose_scripted_action(race: RaceState, rules: Rules, context: StepContext, workspace: Workspace) -> int:
    """Return the scripted policy's choice among the legal actions in `context`."""
    if race.phase == Phase.SHOP:
        return _choose_purchase(race, rules, context)
    if race.phase == Phase.MELEE:
        return encode_action(rules, ActionType.EJECT, 0)  # The choice arises only if a wound would not eliminate.
    if race.phase == Phase.HIJACK:
        return _choose_rig(race, rules)
    assess_position(race, rules, workspace)
    if race.phase == Phase.STUNT:
        return choose_stunt(race, rules, workspace)
    if race.phase == Phase.ROLL:
        return choose_roll(race, rules, context, workspace)
    workspace.rival_order = sort_rivals(race, rules, race.player)
    clear_shot_values(workspace.shot_cache)
    if race.phase == Phase.ACT:
        return choose_action(race, rules, context, workspace)
    if race.phase == Phase.DEAD_EYE:
        attack_value = find_best_attack(race, rules, context, workspace)[0]
        return attack_value if is_legal_action(context, attack_value) else get_nth_legal_action(context, 0)
    if workspace.is_enemy_near:
        workspace.trial_state = race
    choose_route(race, rules, workspace)
    if race.phase == Phase.STOPPING:
        return choose_stop(race, rules, workspace)
    if race.phase == Phase.CONTACT:
        return choose_slingshot(race, rules, context, workspace)
    return choose_move(race, rules, context, workspace)
