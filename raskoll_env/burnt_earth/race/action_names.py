"""The names and descriptions of the race's actions, in action id order."""

from raskoll_env.burnt_earth.action_names import list_shop_action_groups
from raskoll_env.burnt_earth.conversion import list_enum_names
from raskoll_env.burnt_earth.kernels.catalogue import MAX_MOUNTS
from raskoll_env.burnt_earth.race.kernels.cards import HANDBRAKE_TURNS
from raskoll_env.burnt_earth.race.kernels.trajectories import MANOEUVRE_TEMPLATES
from raskoll_env.burnt_earth.race.schema import RaceRules
from raskoll_env.burnt_earth.race.state import MAX_ROLLED_DICE, ActionType, Card
from raskoll_env.burnt_earth.schema import ROLE_NAMES
from raskoll_env.core.rules.game_spec import ActionGroup

SIDE_NAMES = ("left", "right")


def _build_single_action(name: str, description: str) -> ActionGroup:
    return ActionGroup([name], description)


def build_action_groups(rules: RaceRules) -> dict[ActionType, ActionGroup]:
    """Return the group of each `ActionType` except `SHOP`, with its names in choice order."""
    rival_names, mount_indices = [f"rival {rank}" for rank in range(rules.players - 1)], range(MAX_MOUNTS)
    card_action_names = [f"play {card.replace('_', ' ')}" for card in list_enum_names(Card)]
    handbrake_action_name = card_action_names.pop()
    card_action_names += [
        f"{handbrake_action_name} {SIDE_NAMES[turn < 0]} {45 * abs(turn)}" for turn in HANDBRAKE_TURNS
    ]
    return {
        ActionType.MANOEUVRE: ActionGroup(
            list(MANOEUVRE_TEMPLATES), "Drive the whole roll; a skid bends after this part of it"
        ),
        ActionType.PIVOT: ActionGroup([f"pivot {side}" for side in SIDE_NAMES], "Turn 45 degrees in place"),
        ActionType.STAY: _build_single_action("stay", "Stay put, on a roll of 0 or in a place where a rig may stop"),
        ActionType.REROLL: ActionGroup(
            ["reroll", *(f"reroll {die}" for die in range(1, MAX_ROLLED_DICE))],
            "Re-roll the lowest movement die, or the one this far above it",
        ),
        ActionType.EASE_OFF: _build_single_action("ease off", 'Take an inch off the roll, with `throttle = "up_to"`'),
        ActionType.ROLL: _build_single_action("roll", "Roll to move, keeping the booster"),
        ActionType.BOOST: _build_single_action("boost", "Roll to move, with the booster"),
        ActionType.STOP: _build_single_action("stop", "End the move here"),
        ActionType.DRIVE_ON: _build_single_action("drive on", "Neither stop early nor try a stunt"),
        ActionType.SLINGSHOT: ActionGroup(
            [f"slingshot {side}" for side in SIDE_NAMES], "Bounce off the rig in contact"
        ),
        ActionType.STUNT: _build_single_action("stunt", "Try an aerial stunt"),
        ActionType.END: _build_single_action("end", "Take no Action"),
        ActionType.RAM: ActionGroup(["ram", "ram boost"], "Ram the rig in contact"),
        ActionType.USE_MOUNT: ActionGroup(
            [f"fire mount {mount}" for mount in mount_indices], "Fire a cone ahead, or drop something behind"
        ),
        ActionType.FIRE: ActionGroup(
            [f"fire mount {mount} at {rival}" for rival in rival_names for mount in mount_indices],
            "Fire a mounted gun; rival 0 is the nearest",
        ),
        ActionType.SHOOT: ActionGroup(
            [f"{role} shoots {rival}" for rival in rival_names for role in ROLE_NAMES], "Fire a crew gun at a rig"
        ),
        ActionType.SNIPE: ActionGroup(
            [
                f"{role} shoots {aimed_role} of {rival}"
                for rival in rival_names
                for role in ROLE_NAMES
                for aimed_role in ROLE_NAMES
            ],
            "Fire a crew gun at one of its crew",
        ),
        ActionType.STRIKE: ActionGroup(
            [f"{role} strikes {rival}" for rival in rival_names for role in ROLE_NAMES], "Use a melee weapon on a rig"
        ),
        ActionType.BOARD: ActionGroup([f"board {rival}" for rival in rival_names], "The Passenger leaps"),
        ActionType.WOUND: _build_single_action("wound", "Deal damage to the loser of a melee"),
        ActionType.EJECT: _build_single_action("eject", "Throw the loser of a melee off the rig"),
        ActionType.SWITCH: _build_single_action("switch", "Drive the hijacked rig from now on"),
        ActionType.KEEP: _build_single_action("keep", "Let the hijacked rig go"),
        ActionType.REPAIR: _build_single_action("repair", "Try a repair, in a Pit Zone"),
        ActionType.RELOAD: ActionGroup([f"reload mount {mount}" for mount in mount_indices], "Reload, in a Pit Zone"),
        ActionType.RECRUIT: ActionGroup(
            [f"recruit {role}" for role in ROLE_NAMES], "Replace a lost member, in a Pit Zone"
        ),
        ActionType.SALVAGE: _build_single_action("salvage", "Empty the Scrap Pile"),
        ActionType.FIELD_REPAIR: _build_single_action("field repair", "Try a repair anywhere, as Grin can"),
        ActionType.TINKER: _build_single_action("tinker", 'Heal beside an enemy, with `goblin_heal = "action"`'),
        ActionType.SMOKE: _build_single_action("smoke", "Open the Smoke Chutes"),
        ActionType.PLAY: ActionGroup(card_action_names, "Play a Tactical Card"),
    }


def list_action_groups(rules: RaceRules) -> list[ActionGroup]:
    """Return all action groups in action id order, ending with the shop's."""
    return [*build_action_groups(rules).values(), *list_shop_action_groups(rules)]
