"""The names of the actions, in the order of the action offsets in `state`."""

from raskoll_env.burnt_earth.kernels.geometry import HEADING_NAMES
from raskoll_env.burnt_earth.schema import CHARACTER_NAMES
from raskoll_env.burnt_earth.skirmish.schema import FootRules
from raskoll_env.burnt_earth.skirmish.state import DEPLOY_POINT_COUNT
from raskoll_env.core.rules.game_spec import ActionGroup

MOVE_NAMES = tuple(f"move {direction} {length}" for length in ("half", "full") for direction in HEADING_NAMES)
PLACE_NAMES = tuple(f"place {point_index}" for point_index in range(DEPLOY_POINT_COUNT))


def list_action_groups(rules: FootRules) -> list[ActionGroup]:
    """Return the action groups in action id order."""
    target_names = [f"{seat_offset} {role}" for seat_offset in range(1, rules.seats) for role in CHARACTER_NAMES]
    return [
        ActionGroup([f"activate {role}" for role in CHARACTER_NAMES], "Activate this character"),
        ActionGroup(MOVE_NAMES, "Move straight, until it touches something; N is away from the seat's own edge"),
        ActionGroup(["salvage"], "Search the Scrap Pile underfoot"),
        ActionGroup(["end"], "End the activation"),
        ActionGroup(PLACE_NAMES, "Deploy the next character on this spot, counted from the seat's left"),
        ActionGroup(
            [f"shoot {target}" for target in target_names],
            "Shoot at a character of the crew that sits this many seats later",
        ),
        ActionGroup([f"melee {target}" for target in target_names], "Fight that character"),
        ActionGroup(
            [f"fire {target}" for target in target_names], "The vehicle action: fire the wreck's gun at that character"
        ),
    ]
