"""The names of the actions, grouped by action type in action id order."""

from raskoll_env.core.rules.game_spec import ActionGroup
from raskoll_env.skull_bash.kernels.grid import DIRECTION_NAMES, MAX_LEG_LENGTH
from raskoll_env.skull_bash.schema import LeagueRules, SkullBashRules
from raskoll_env.skull_bash.state import MAX_ARCHETYPES, ActionType


def build_action_groups(rules: SkullBashRules) -> dict[ActionType, ActionGroup]:
    """Return the actions of each action type of this edition, in choice order."""
    is_league = isinstance(rules, LeagueRules)
    team_indices = range(rules.team_size)
    move_names = [f"move {direction} {length + 1}" for direction in DIRECTION_NAMES for length in range(MAX_LEG_LENGTH)]
    place_names = [f"place {x} {y}" for y in range(rules.zone_rows) for x in range(rules.width)]
    draft_names = [f"draft {name}" for name in rules.cards]
    draft_names += [f"draft slot {archetype_index}" for archetype_index in range(len(draft_names), MAX_ARCHETYPES)]
    action_groups = {
        ActionType.MOVE: ActionGroup(move_names, "One straight leg of a move"),
        ActionType.BRAWL: ActionGroup(
            [f"brawl {direction}" for direction in DIRECTION_NAMES], "Attack the adjacent enemy"
        ),
        ActionType.PUSH: ActionGroup([f"push {direction}" for direction in DIRECTION_NAMES], "Push the Brawl's loser"),
        ActionType.STUN: ActionGroup(["stun"], "Stun the Brawl's loser"),
        ActionType.SLAM: ActionGroup(["slam"], "Brutal Slam the Brawl's loser"),
        ActionType.PICK_UP: ActionGroup(["pick up"], "Pick up the Skull"),
        ActionType.DROP: ActionGroup(["drop"], "Drop the Skull"),
        ActionType.GUARD: ActionGroup(["guard" if is_league else "block"], "Stand firm"),
        ActionType.END: ActionGroup(["end"], "End the activation" + is_league * ", or a bonus move"),
        ActionType.START: ActionGroup(["go first", "go second"], "The initiative winner's choice"),
        ActionType.ACTIVATE: ActionGroup(
            [f"activate {index}" for index in team_indices], "Activate this Basher of the team"
        ),
        ActionType.PASS: ActionGroup([f"pass {index}" for index in team_indices], "Pass to this Basher of the team"),
        ActionType.DRAFT: ActionGroup(draft_names, "Pick this archetype; the spare slots are for your own"),
        ActionType.PLACE: ActionGroup(place_names, "Place the next Basher at x, y, seen from its own end"),
    }
    if not is_league:
        del action_groups[ActionType.SLAM], action_groups[ActionType.DRAFT]
    return action_groups


def list_action_groups(rules: SkullBashRules) -> list[ActionGroup]:
    """Return the action groups in action id order."""
    return list(build_action_groups(rules).values())
