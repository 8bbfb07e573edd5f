"""Event details and commentary text."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from raskoll_env.burnt_earth.conversion import format_title, get_row_name, select_by_bits, to_inches, to_optional_seat
from raskoll_env.burnt_earth.kernels.catalogue import ROLE_COUNT
from raskoll_env.burnt_earth.kernels.combat import AUTOMATIC_HIT
from raskoll_env.burnt_earth.kernels.geometry import get_step_x, get_step_y
from raskoll_env.burnt_earth.kernels.terrain import NO_INDEX
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES, format_winners
from raskoll_env.burnt_earth.schema import CHARACTER_NAMES
from raskoll_env.burnt_earth.skirmish.schema import FootRules
from raskoll_env.burnt_earth.skirmish.state import HEADING_COUNT, DamageCause, Ending, EventType
from raskoll_env.core.abilities.description import format_ability_name
from raskoll_env.core.presentation.text_format import format_point, get_enum_name
from raskoll_env.core.rules.game_spec import EventDescription

_SHOT_DETAILS = "who target weapon need"

# By event type: the detail names, in the order in which kernels emit them, and the commentary template.
EVENT_FORMATS: dict[EventType, tuple[str, str]] = {
    EventType.TOSS: ("seat", "{seat} wins the toss and deploys first."),
    EventType.PLACE: ("who x y", "{who} deploys at {at}."),
    EventType.INITIATIVE: ("seat round", "Round {round}: {seat} wins the roll-off."),
    EventType.ACTIVATE: ("who", "{who} activates."),
    EventType.MOVE: ("who x y path", "{who} moves from {origin} to {at}."),
    EventType.VEHICLE_ACTION: ("who", "{who} takes the wreck's gun."),
    EventType.HIT: (_SHOT_DETAILS, "{who} hits {target} with {weapon}{roll}."),
    EventType.MISS: (_SHOT_DETAILS, "{who} misses {target} with {weapon}{roll}."),
    EventType.SWING: ("who weapon need", "{who} fights with {weapon}{roll}."),
    EventType.MELEE: ("who target winner", "{winner} wins the melee."),
    EventType.WOUND: ("who damage health cause", "{who} takes {damage} damage{cause}{health}."),
    EventType.FIREPROOF: ("who", "{who} ignores the flames."),
    EventType.OUT_OF_ACTION: ("who by x y", "{who} is put Out of Action{by_enemy}."),
    EventType.DRAG: ("who x y path", "{who} is dragged from {origin} to {at}."),
    EventType.BREAK: ("who weapon", "{who} has used up {weapon}."),
    EventType.SALVAGE: ("who need pile", "{who} searches a Scrap Pile and {pile}{roll}."),
    EventType.WIPED_OUT: ("seat", "{seat} is wiped out."),
    EventType.POINTS: ("seat points", "{seat} scores {points}."),
    EventType.ABILITY: ("who ability target", "{who}'s {ability} takes effect{on_target}."),
    EventType.HEAL: ("who amount health", "{who} regains {amount} Health{health}."),
    EventType.PUSH: ("who x y path", "{who} is pushed from {origin} to {at}."),
    EventType.STUN: ("who", "{who} is stunned, and misses its next activation."),
    EventType.SCRAP: ("who scrap", "{who} gains {scrap} Scrap."),
    EventType.BONUS_MOVE: ("who inches", '{who} gets a bonus move of {inches}".'),
    EventType.RESULT: ("winners ending", "{ending} {winners}"),
}

# A logged fighter index becomes two details: the seat and the role.
FIGHTER_DETAIL_KEYS = {name: (name, f"{name}_role") for name in ("target", "by", "winner")}
FIGHTER_DETAIL_KEYS["who"] = ("seat", "role")
ENDING_TEXTS = {"wipe_out": "A wipe-out.", "points": "Time is up, and the points decide."}
CAUSE_TEXTS = {"hit": "", "backfire": " from its own weapon", "burning_touch": " from a burning touch", "ability": ""}


def format_character_name(seat: int, role: str) -> str:
    """Return the display name of the character of `seat` with `role`."""
    return f"{SEAT_NAMES[seat]} {format_title(role)}"


def _get_seat_and_role(fighter_index: int) -> tuple[int, str]:
    return fighter_index // ROLE_COUNT, CHARACTER_NAMES[fighter_index % ROLE_COUNT]


def _decode_detail(rules: FootRules, name: str, detail_value: int) -> Any:
    """Convert the logged integer `detail_value` to JSON."""
    match name:
        case "weapon":
            return get_row_name(detail_value, rules.weapons)
        case "ability":
            return get_row_name(detail_value, rules.abilities)
        case "pile":
            return to_optional_seat(detail_value)
        case "cause":
            return get_enum_name(DamageCause, detail_value)
        case "ending":
            return get_enum_name(Ending, detail_value)
        case "winners":
            return select_by_bits(detail_value, range(rules.seats))
    return detail_value


def _decode_details(rules: FootRules, raw_details: Mapping[str, int]) -> dict[str, Any]:
    details: dict[str, Any] = {}
    for name, detail_value in raw_details.items():
        if name in FIGHTER_DETAIL_KEYS:
            seat_and_role = (None, None) if detail_value == NO_INDEX else _get_seat_and_role(detail_value)
            details.update(zip(FIGHTER_DETAIL_KEYS[name], seat_and_role, strict=True))
        else:
            details[name] = _decode_detail(rules, name, detail_value)
    if "x" in details:
        x, y = details.pop("x"), details.pop("y")
        details["at"] = [to_inches(x), to_inches(y)]
    if "path" in details:
        step_count, heading = divmod(details.pop("path"), HEADING_COUNT)
        details["origin"] = [
            to_inches(x - step_count * get_step_x(heading)),
            to_inches(y - step_count * get_step_y(heading)),
        ]
    return details


_DETAIL_FORMATTERS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(("at", "origin"), format_point),
    "seat": SEAT_NAMES.__getitem__,
    "weapon": lambda weapon: f"the {format_title(weapon)}" if weapon else "bare hands",
    "health": lambda health: f", and has {health} Health left" if health else "",
    "ability": format_ability_name,
    "cause": CAUSE_TEXTS.__getitem__,
    "ending": ENDING_TEXTS.__getitem__,
    "winners": format_winners,
}


def describe_event(
    rules: FootRules, event_code: int, raw_details: Sequence[int], die_faces: Sequence[int]
) -> EventDescription:
    """Return the name, JSON details and commentary of a logged event. `die_faces` holds the faces rolled for it."""
    event_type = EventType(event_code)
    detail_names, template = EVENT_FORMATS[event_type]
    raw_by_name = dict(zip(detail_names.split(), raw_details, strict=False))
    details = _decode_details(rules, raw_by_name)
    formatted_details = {name: _DETAIL_FORMATTERS.get(name, str)(value) for name, value in details.items()}
    formatted_details |= {"by_enemy": "", "on_target": ""}
    for name in FIGHTER_DETAIL_KEYS.keys() & raw_by_name:
        fighter_index = raw_by_name[name]
        formatted_details[name] = (
            "Nobody" if fighter_index == NO_INDEX else format_character_name(*_get_seat_and_role(fighter_index))
        )
    if details.get("by") is not None:
        formatted_details["by_enemy"] = f" by {formatted_details['by']}"
    if event_type == EventType.ABILITY and raw_by_name["target"] not in (NO_INDEX, raw_by_name["who"]):
        formatted_details["on_target"] = f" on {formatted_details['target']}"
    if "need" in details:
        dice_text = ", then ".join(map(str, die_faces))
        is_automatic_hit = details["need"] == AUTOMATIC_HIT
        formatted_details["roll"] = "" if is_automatic_hit else f" (rolled {dice_text}, needing {details['need']}+)"
    if event_type == EventType.SALVAGE:
        details["scrap"] = 0 if details["pile"] is None else rules.foot_salvage
        formatted_details["pile"] = f"finds {details['scrap'] or 'no'} Scrap"
    return EventDescription(get_enum_name(EventType, event_code), details, template.format(**formatted_details))
