"""The action names: the race's (which include the shop's), the discards, then Skirmish's."""

from raskoll_env.burnt_earth.campaign.schema import CampaignRules
from raskoll_env.burnt_earth.kernels.catalogue import MAX_MOUNTS
from raskoll_env.burnt_earth.race import action_names as race_action_names
from raskoll_env.burnt_earth.schema import ROLE_NAMES
from raskoll_env.burnt_earth.skirmish import action_names as skirmish_action_names
from raskoll_env.core.rules.game_spec import ActionGroup

SKIRMISH_SUFFIX = " on foot"  # appended to a Skirmish action name that the race also uses
WEAPON_SLOT_NAMES = (
    *(f"mount {mount}" for mount in range(MAX_MOUNTS)),
    *(f"{role} {weapon}" for weapon in ("gun", "blade") for role in ROLE_NAMES),
)


def list_race_action_names(rules: CampaignRules) -> list[str]:
    """Return the names of the race's actions, in id order."""
    return [name for group in race_action_names.list_action_groups(rules.build_race_rules()) for name in group.names]


def list_action_groups(rules: CampaignRules) -> list[ActionGroup]:
    """Return the campaign's action groups, in id order."""
    race_actions = set(list_race_action_names(rules))
    discard_names = [f"discard {weapon_slot}" for weapon_slot in WEAPON_SLOT_NAMES]
    return [
        *race_action_names.list_action_groups(rules.build_race_rules()),
        ActionGroup(discard_names, "Between games, give up a weapon for nothing"),
        *(
            ActionGroup([name + SKIRMISH_SUFFIX * (name in race_actions) for name in names], description)
            for names, description in skirmish_action_names.list_action_groups(rules)
        ),
    ]
