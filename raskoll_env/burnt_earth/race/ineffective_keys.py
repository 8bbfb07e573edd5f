"""The race's rule keys that have no effect because of the values of other keys.

Equipment and tokens never make a key ineffective, since a position can hold any of them.
"""

from collections.abc import Iterator

from raskoll_env.burnt_earth.race.driving_schema import DrivingRules
from raskoll_env.burnt_earth.race.state import MAX_SPEED

IMPOSSIBLE_ROLL = 7
IMPOSSIBLE_SPEED = MAX_SPEED + 1

_EVENT_CARD_KEYS = "leak_distance overheat_penalty god_target god_damage windfall_scrap"
_TACTICAL_CARD_KEYS = "nitro_distance patch_heal dead_eye_bonus"
_BOARDER_KEYS = "hijack_target melee_damage"
_ATTACK_KEYS = (
    f"boarding board_target {_BOARDER_KEYS} ram_distance ram_target ram_damage head_on_damage ram_boost_cost "
    "ram_boost_damage slingshot_damage slingshot_bonus to_hit drift_bonus dead_eye_bonus no_gunner_penalty "
    "aimed_penalty cover_penalty dust_penalty cone_mouth cone_end charge_distance backfire_damage scorch_target "
    "scorch_damage harpoon harpoon_target oil_slicks"
)

# For each (key, value), the keys that this value disables.
_DISABLED_KEYS: dict[tuple[str, object], str] = {
    ("events", False): f"event_target {_EVENT_CARD_KEYS}",
    ("event_target", IMPOSSIBLE_ROLL): _EVENT_CARD_KEYS,
    ("god_target", IMPOSSIBLE_ROLL): "god_damage",
    ("god_damage", 0): "god_target",
    ("cards", "off"): f"hand_size {_TACTICAL_CARD_KEYS}",
    ("hand_size", 0): _TACTICAL_CARD_KEYS,
    ("boarding", False): f"board_target {_BOARDER_KEYS}",
    ("board_target", IMPOSSIBLE_ROLL): _BOARDER_KEYS,
    ("harpoon", "one_turn"): "harpoon_target",
    ("ram_target", IMPOSSIBLE_ROLL): "ram_damage ram_boost_damage head_on_damage",
    ("scorch_target", IMPOSSIBLE_ROLL): "scorch_damage",
    ("scorch_damage", 0): "scorch_target",
    ("stunt_target", IMPOSSIBLE_ROLL): "stunt_scrap",
    ("repair_target", IMPOSSIBLE_ROLL): "repair_heal",
    ("repair_heal", 0): "repair_target",
    ("skid_spin", 0): "short_skid_speed hard_skid_speed",
    ("drift_speed", IMPOSSIBLE_SPEED): "drift_spin drift_bonus",
    ("crash_speed", IMPOSSIBLE_SPEED): "crash_distance crash_damage",
    ("crash_damage", 0): "crash_speed crash_distance",
}


def iterate_ineffective_keys(
    rules: DrivingRules, *, is_arena: bool, surface_degrades: bool, allows_attacks: bool
) -> Iterator[tuple[str, str]]:
    """Yield `(dotted_key, reason)` for each key of `rules` that has no effect in one game on wheels.

    Args:
        rules: The keys that the race shares with the campaign.
        is_arena: The mode is `last_rig`.
        surface_degrades: The mode is `laps`, with more than one lap.
        allows_attacks: The ceasefire ends before the last round does.
    """
    for (switch_key, disabling_value), disabled_keys in _DISABLED_KEYS.items():
        if getattr(rules, switch_key) == disabling_value:
            toml_literal = f'"{disabling_value}"' if isinstance(disabling_value, str) else str(disabling_value).lower()
            yield from ((key, f"{switch_key} = {toml_literal}") for key in disabled_keys.split())
    if rules.cards == "open" and not rules.hand_size:
        yield "cards", "hand_size = 0"
    if not allows_attacks:
        yield from ((key, "ceasefire_rounds covers all of max_rounds") for key in _ATTACK_KEYS.split())
    if not surface_degrades:
        yield "lap_tokens", 'tokens are added only between laps, with mode = "laps"'
    if not (surface_degrades and rules.lap_tokens):
        yield "rough_radius", 'rough ground is added only between laps, by lap_tokens with mode = "laps"'
        if not rules.events or rules.event_target == IMPOSSIBLE_ROLL:
            yield "spot_clearance", "no event card or lap adds a token"
    if is_arena:
        yield from ((key, 'mode = "last_rig" has no finish line') for key in ("laps", "finish"))
