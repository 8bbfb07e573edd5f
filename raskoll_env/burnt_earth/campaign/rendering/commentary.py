"""Descriptions of the campaign's events. A game's events are delegated to that game."""

from collections.abc import Sequence
from typing import Any

from raskoll_env.burnt_earth.campaign.kernels.careers import STAT_COUNT
from raskoll_env.burnt_earth.campaign.schema import CampaignRules
from raskoll_env.burnt_earth.campaign.state import Ending, EventType, Injury, Stat
from raskoll_env.burnt_earth.conversion import format_title, get_row_name, select_by_bits, to_optional_seat
from raskoll_env.burnt_earth.kernels.shop import ShopEventType
from raskoll_env.burnt_earth.race.rendering import commentary as race_commentary
from raskoll_env.burnt_earth.rendering.commentary import describe_shop_event
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES, format_winners
from raskoll_env.burnt_earth.schema import ROLE_NAMES
from raskoll_env.burnt_earth.skirmish.rendering import commentary as skirmish_commentary
from raskoll_env.burnt_earth.skirmish.state import EventType as SkirmishEventType
from raskoll_env.core.presentation.text_format import get_enum_name, join_with_and
from raskoll_env.core.rules.game_spec import EventDescription

# Each event type's detail names, in the order in which kernels emit them, and its text template.
EVENT_FORMATS: dict[EventType, tuple[str, str]] = {
    EventType.GAME: ("game", "Game {game} of {games}: {mode}."),
    EventType.STAND_IN: ("seat", "{seat}'s Driver misses this game, and a stand-in takes over."),
    EventType.GAME_RESULT: ("game winner", "Game {game}, {mode}, {winner}."),
    EventType.KILL: ("seat victim", "{seat} has the credit for destroying {victim}'s rig."),
    EventType.STAR_LOST: ("seat star", "{seat} loses {star} for good."),
    EventType.EXPERIENCE: ("seat roles xp", "{xp} XP for {seat}'s {roles}."),
    EventType.ADVANCEMENT: ("seat role stat value", "{seat}'s {role} advances: {change}."),
    EventType.INCOME: ("seat gained income scrap", "{seat} earns {income} Scrap{gained}, and has {scrap}."),
    EventType.DISCARD: ("seat weapon", "{seat} discards the {weapon}."),
    EventType.INJURY: ("seat role injury change", "{seat}'s {role} {injury}."),
    EventType.DEATH: ("seat role", "{seat}'s {role} dies."),
    EventType.NEW_DRIVER: ("seat", "{seat} takes on a new Driver for nothing."),
    EventType.CAMPAIGN_RESULT: ("winners ending", "{ending} {winners}"),
}
MODE_TITLES = {"race": "Race", "last_rig": "Last Rig Standing", "laps": "Laps", "skirmish": "Skirmish"}
ENDING_TEXTS = {
    "points": "Points decide the campaign.",
    "wins": "Level on points, so wins decide.",
    "draw": "Level on points and on wins.",
}
STAT_TEMPLATES = {
    "move": 'Move {}"',
    "health": "Health {}",
    "aim": "Aim {}+",
    "melee": "Melee {}+",
    "salvage": "Salvage {}+",
    "rerolls": "re-rolls {}",
}
INJURY_TEMPLATES = {
    "permanent_injury": "has a permanent injury: {change}",
    "crippled": "is Crippled: {change}",
    "knocked_out": "is Knocked out, and misses the next game",
    "heros_return": "makes a Hero's Return, for {xp} XP",
}


def _decode_detail(rules: CampaignRules, name: str, detail_value: int) -> dict[str, Any]:
    """Return the JSON details that the logged integer `detail_value` encodes for the detail `name`."""
    decoded_value: Any = detail_value
    match name:
        case "game":
            return {"game": detail_value, "mode": rules.schedule[detail_value].mode}
        case "change":
            return {"stat": get_enum_name(Stat, detail_value % STAT_COUNT), "value": detail_value // STAT_COUNT}
        case "winner":
            decoded_value = to_optional_seat(detail_value)
        case "winners":
            decoded_value = select_by_bits(detail_value, range(rules.players))
        case "roles":
            decoded_value = select_by_bits(detail_value, ROLE_NAMES)
        case "role" | "star" | "weapon":
            decoded_value = get_row_name(detail_value, ROLE_NAMES if name == "role" else getattr(rules, f"{name}s"))
        case "stat" | "injury" | "ending":
            decoded_value = get_enum_name({"stat": Stat, "injury": Injury, "ending": Ending}[name], detail_value)
    return {name: decoded_value}


def _format_detail(name: str, detail_value: Any) -> str:
    match name:
        case "game":
            return str(detail_value + 1)
        case "mode":
            return MODE_TITLES[detail_value]
        case "seat" | "victim":
            return str(SEAT_NAMES[detail_value])
        case "winner":
            return "has no winner" if detail_value is None else f"goes to {SEAT_NAMES[detail_value]}"
        case "winners":
            return format_winners(detail_value)
        case "roles":
            return join_with_and(map(format_title, detail_value))
        case "role" | "star" | "weapon":
            return format_title(detail_value)
        case "gained":
            verb = "salvaged" if detail_value > 0 else "spent"
            return f" after {abs(detail_value)} {verb} in the game" if detail_value else ""
        case "ending":
            return ENDING_TEXTS[detail_value]
    return str(detail_value)


def _describe_campaign_event(rules: CampaignRules, event_type: int, raw_details: Sequence[int]) -> EventDescription:
    detail_names, template = EVENT_FORMATS[EventType(event_type)]
    details: dict[str, Any] = {}
    for name, detail_value in zip(detail_names.split(), raw_details, strict=False):
        details |= _decode_detail(rules, name, detail_value)
    detail_texts = {name: _format_detail(name, detail_value) for name, detail_value in details.items()}
    if "stat" in details:
        detail_texts["change"] = STAT_TEMPLATES[details["stat"]].format(details["value"])
    if injury := details.get("injury"):
        detail_texts["injury"] = INJURY_TEMPLATES[injury].format(change=detail_texts["change"], xp=rules.hero_xp)
        if "{change}" not in INJURY_TEMPLATES[injury]:
            del details["stat"], details["value"]
    return EventDescription(
        get_enum_name(EventType, event_type), details, template.format(**detail_texts, games=len(rules.schedule))
    )


def describe_event(
    rules: CampaignRules, event_type: int, raw_details: Sequence[int], die_faces: Sequence[int]
) -> EventDescription:
    """Return the description of an event. The games share some event names, so the detail `part` gives its source."""
    if event_type < len(ShopEventType):
        event_source, description = "campaign", describe_shop_event(rules, event_type, raw_details)
    elif event_type < min(SkirmishEventType):
        event_source, description = "race", race_commentary.describe_event(rules, event_type, raw_details, die_faces)
    elif event_type < min(EventType):
        event_source, description = (
            "skirmish",
            skirmish_commentary.describe_event(rules, event_type, raw_details, die_faces),
        )
    else:
        event_source, description = "campaign", _describe_campaign_event(rules, event_type, raw_details)
    return description._replace(details={**description.details, "part": event_source})
