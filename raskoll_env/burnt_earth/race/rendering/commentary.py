"""Decoding of logged events into JSON details and commentary text."""

import re
from collections.abc import Sequence
from typing import Any

from raskoll_env.burnt_earth.conversion import format_title, get_row_name, select_by_bits, to_inches
from raskoll_env.burnt_earth.kernels.catalogue import Chassis
from raskoll_env.burnt_earth.kernels.geometry import HEADING_NAMES, get_step_x, get_step_y
from raskoll_env.burnt_earth.kernels.shop import ShopEventType
from raskoll_env.burnt_earth.kernels.terrain import TokenKind
from raskoll_env.burnt_earth.race.event_types import DamageCause, EventCard, EventType, HealingSource
from raskoll_env.burnt_earth.race.kernels.trajectories import MANOEUVRE_TEMPLATES
from raskoll_env.burnt_earth.race.state import STAR_SEAT, WALL_OBSTACLE, Card, Ending
from raskoll_env.burnt_earth.rendering.commentary import describe_shop_event
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES, format_winners
from raskoll_env.burnt_earth.schema import ROLE_NAMES, RoadRules
from raskoll_env.core.abilities.description import format_ability_name
from raskoll_env.core.kernel.step_context import MAX_PLAYERS
from raskoll_env.core.presentation.text_format import format_point, get_enum_name
from raskoll_env.core.rules.game_spec import EventDescription

H = EventType

# For each event type: its detail names, in the order in which kernels emit them, and its text template.
# `[name:a|b]` selects `b` if `name` is truthy, and `[name:a|b|c]` selects by a value of -1, 0 or 1.
EVENT_FORMATS: dict[EventType, tuple[str, str]] = {
    H.LINE_UP: ("seat faction chassis", "{seat} lines up for the {faction} in a {chassis}."),
    H.DEAL: ("seat card", "{seat_name} is dealt {card}."),
    H.ROUND: ("round", "Round {round}."),
    H.EVENT_CARD: ("seat omen", "{seat} rolls for the wasteland: [omen:nothing stirs|{omen}]."),
    H.GOD: ("seat struck", "A god notices {seat}, and [struck:looks away|strikes]."),
    H.TOKEN: ("token x y owner", "[owner:The road gains|{owner} lays] {a_token} at {at}."),
    H.TOKEN_EVICTED: ("token x y", "The table is full, so the {token} at {at} is removed."),
    H.WHEEL: ("seat role success", "{seats} {role} [success:fails to take|takes] the wheel."),
    H.STUCK: ("seat held", "{seat} loses its move to the harpoon[held:|, which still holds]."),
    H.ROLL: (
        "seat speed oiled boost",
        '{seat} rolls {speed}"[oiled:| on oil][boost:|, {boost}" of it from the booster].',
    ),
    H.REROLL: ("seat speed", '{seat} re-rolls a die, for {speed}".'),
    H.EASE_OFF: ("seat speed", '{seat} eases off to {speed}".'),
    H.MANOEUVRE: (
        "seat manoeuvre speed",
        '{seat} [skid:drives straight|throws a {skid}] at {speed}"[bend:|, bending at {bend}].',
    ),
    H.DRIVE: ("course x y steps", "{seat_name} runs {heading} to {at}."),
    H.PIVOT: ("seat heading", "{seat} Pivots to face {heading}."),
    H.SKID: (
        "seat held rerolled saved",
        "{seat} [held:loses|holds] the skid[rerolled:| after a re-roll][saved:|, by sheer skill].",
    ),
    H.SPIN_OUT: ("seat heading", "{seat} spins out, and faces {heading}."),
    H.DRIFT: ("seat", "{seat} finishes the Tokyo Drift upright."),
    H.CONTACT: ("seat met", "{seat} runs into {met}."),
    H.SLINGSHOT: ("seat target heading", "{seat} takes a Slingshot Slide {heading} off {target}."),
    H.STOP: ("seat", "{seat} pulls up."),
    H.HAZARD: ("seat token ignored", "{seat} [ignored:hits|ignores] the {token}."),
    H.STUNT: ("seat landing", "{seat} tries a stunt, and lands [landing:badly|safely|in style]."),
    H.OVERTAKE: ("seat target spun", "{seat} overtakes {target}, who [spun:holds the road|loses control]."),
    H.LAP: ("seat lap finished", "{seat} completes lap {lap}[finished:| and crosses the line]."),
    H.AIM: ("seat target role", "{seat} aims at {target}'s {role}."),
    H.ATTACK: (
        "seat target weapon need",
        "{seat} attacks {target} with the {weapon}[rolled:|, needing {need}+], and [hit:misses|hits].",
    ),
    H.RAM: ("seat target hit boosted", "{seat} rams {target}[boosted:| with a Ram Boost], and [hit:misses|hits]."),
    H.ARMOUR: ("seat held", "{seats} armour [held:gives way|holds]."),
    H.DAMAGE: (
        "seat amount cause health",
        "{seat} takes {amount} damage{cause}[health:|, and has {health} Health left].",
    ),
    H.SCORCH: ("seat reached", "The flames [reached:spare|reach] {seats} crew."),
    H.IMMOBILISE: ("seat", "{seat} is immobilised."),
    H.DRAG: ("seat x y", "{seat} is dragged to {at}."),
    H.DESTROYED: ("seat killer", "{seat} is destroyed[killer:| by {killer}]."),
    H.EXPLOSION: ("seat source faction lit", "{seats} wreck [lit:fizzles|explodes] ({source})."),
    H.BLAST: ("x y radius", 'The blast reaches {radius}" from {at}.'),
    H.WOUND: ("seat role amount health", "{seats} {role} takes {amount} damage[health:, and is Out of Action|]."),
    H.BOARD: (
        "seat target landing",
        "{seats} Passenger leaps at {target}, and [landing:falls|thinks better of it|lands aboard].",
    ),
    H.MELEE: (
        "seat target role margin",
        "{seats} Passenger fights {target}'s {role}, and [margin:loses|neither wins|wins].",
    ),
    H.EJECT: ("seat role", "{seats} {role} is ejected."),
    H.HIJACK: ("seat target success", "{seats} Passenger [success:cannot get hold of|hijacks] {target}'s rig."),
    H.SWITCH: ("seat target switched", "{seat} [switched:lets go of|switches to] {target}'s rig."),
    H.OUT_OF_CONTROL: ("seat", "{seats} rig is empty, and Out of Control."),
    H.HEAL: ("seat amount cure health", "{seat} is back up to {health} Health ({cure})."),
    H.REPAIR: ("seat cure success", "{seat} tries a {cure}, which [success:fails|works]."),
    H.RELOAD: ("seat weapon", "{seat} reloads the {weapon}."),
    H.RECRUIT: ("seat role cost", "{seat} recruits a {role} for {cost} Scrap."),
    H.SALVAGE: ("seat scrap", "{seat} salvages {scrap} Scrap from the Scrap Pile."),
    H.SMOKE: ("seat", "{seat} opens the Smoke Chutes."),
    H.CARD: ("seat card heading", "{seat} plays {card}[turned:|, and faces {heading}]."),
    H.ABILITY: ("seat ability target", "{seats} {ability} takes effect[other_target:| on {target}]."),
    H.STUN: ("seat", "{seat} is stunned."),
    H.LOST_TURN: ("seat", "{seat} is stunned, and loses its move and its Action."),
    H.PUSH: ("seat x y", "{seat} is pushed to {at}."),
    H.BONUS_MOVE: ("seat x y", "{seat} makes a bonus move to {at}."),
    H.SCRAP: ("seat scrap", "{seat} gains {scrap} Scrap."),
    H.RESULT: ("winners ending", "{ending} {verdict}"),
}

ENDING_TEXTS = {
    "finish_line": "The line is crossed.",
    "last_standing": "Only one side is still moving.",
    "nobody_left": "Nobody is left.",
    "round_cap": "Time is up.",
}

_BOOLEAN_DETAILS = (
    *("struck", "success", "held", "oiled", "rerolled", "saved", "ignored"),
    *("spun", "finished", "hit", "boosted", "reached", "lit", "switched"),
)
_ENUM_DETAILS: dict[str, Any] = {
    "chassis": Chassis,
    "card": Card,
    "omen": EventCard,
    "token": TokenKind,
    "cause": DamageCause,
    "cure": HealingSource,
    "ending": Ending,
}


DAMAGE_CAUSE_TEXTS = {
    "blast": " from the blast",
    "ram": " from the ram",
    "slingshot_slide": " from the Slingshot Slide",
    "burning_touch": " from the flames",
    "piercing_hit": " from a piercing hit",
    "spike_strip": " from the spikes",
    "crash": " in the crash",
    "head_on": " for ramming head-on",
    "ram_boost": " for the Ram Boost",
    "own_slingshot": " for the Slingshot Slide",
    "booster": " from the booster",
    "stunt": " on landing",
    "a_god_notices": " from on high",
}

_SEAT_DETAILS = ("seat", "target", "owner", "killer")
_CONDITIONAL_PATTERN = re.compile(r"\[(\w+):(.*?)]")


def split_manoeuvre_name(name: str) -> tuple[str, str]:
    """Return the rulebook name and the bend fraction of the manoeuvre `name`, each empty if it does not apply."""
    match name.split():
        case ["drift", side]:
            return f"Tokyo Drift {side}", ""
        case [skid, side, bend]:
            return f"{skid.title()} Skid {side}", bend
    return "", ""


def format_race_result(winner_seats: Sequence[int], is_scenario: bool) -> str:
    """Return the sentence that names `winner_seats`, as allies if they beat a scenario's Star Driver."""
    return format_winners(winner_seats, is_allied=is_scenario and STAR_SEAT not in winner_seats)


def _decode_detail(rules: RoadRules, name: str, detail_value: int) -> dict[str, Any]:
    """Return the JSON details that the logged integer `detail_value` encodes for the detail `name`."""
    if name in _ENUM_DETAILS:
        return {name: get_enum_name(_ENUM_DETAILS[name], detail_value) if detail_value >= 0 else None}
    if name in _BOOLEAN_DETAILS:
        return {name: bool(detail_value)}
    tables_by_detail: dict[str, Any] = {
        "faction": rules.factions,
        "weapon": rules.weapons,
        "ability": rules.abilities,
        "role": ROLE_NAMES,
        "heading": HEADING_NAMES,
        "manoeuvre": MANOEUVRE_TEMPLATES,
    }
    if name in tables_by_detail:
        return {name: get_row_name(detail_value, tables_by_detail[name])}
    quotient, remainder = divmod(detail_value, MAX_PLAYERS)
    match name:
        case "seat":
            return {"seat": remainder, "star": get_row_name(quotient - 1, rules.stars)}
        case "course":
            star_code, heading = divmod(quotient, len(HEADING_NAMES))
            return {
                "seat": remainder,
                "star": get_row_name(star_code - 1, rules.stars),
                "heading": HEADING_NAMES[heading],
            }
        case "owner" | "killer" | "target":
            return {name: detail_value if detail_value >= 0 else None}
        case "met":
            return {name: "wall" if detail_value == WALL_OBSTACLE else detail_value}
        case "need":
            return {name: abs(detail_value), "hit": detail_value > 0}
        case "radius":
            return {name: to_inches(detail_value)}
        case "winners":
            return {name: select_by_bits(detail_value, range(MAX_PLAYERS))}
    return {name: detail_value}


def _combine_details(rules: RoadRules, details: dict[str, Any]) -> None:
    """Merge the coordinates into `at` and `origin`, and resolve an explosion's `source`, in place."""
    if "x" in details:
        x, y = details.pop("x"), details.pop("y")
        details["at"] = [to_inches(x), to_inches(y)]
        if step_count := details.pop("steps", 0):
            heading = HEADING_NAMES.index(details["heading"])
            details["origin"] = [
                to_inches(x - step_count * get_step_x(heading)),
                to_inches(y - step_count * get_step_y(heading)),
            ]
    if "source" in details:
        perk_sources = [details.pop("faction"), details["star"], *rules.upgrades]
        details["source"] = perk_sources[details["source"]]


def _format_detail(name: str, detail_value: Any) -> Any:
    """Return the display form of the detail `name`."""
    match name, detail_value:
        case _, None:
            return None
        case _, seat if name in _SEAT_DETAILS:
            return SEAT_NAMES[seat]
        case "met", obstacle:
            return "a wall" if obstacle == "wall" else SEAT_NAMES[obstacle]
        case "at", (x, y):
            return format_point((round(x, 1), round(y, 1)))
        case "radius", radius:
            return f"{radius:g}"
        case "cause", cause:
            return DAMAGE_CAUSE_TEXTS.get(cause, "")
        case "ability", ability_name:
            return format_ability_name(ability_name)
        case "ending", ending:
            return ENDING_TEXTS[ending]
    return format_title(detail_value) if isinstance(detail_value, str) and name != "heading" else detail_value


def _build_template_values(rules: RoadRules, details: dict[str, Any]) -> dict[str, Any]:
    """Return the formatted `details`, plus the derived values that only templates use."""
    template_values = {name: _format_detail(name, value) for name, value in details.items()}
    template_values["rolled"] = details.get("need", 0) > 1
    template_values["other_target"] = details.get("target") not in (None, details.get("seat"))
    template_values["turned"] = details.get("card") == "handbrake"
    template_values["seat_name"] = template_values.get("seat")  # Without the Star Driver's name.
    template_values["seats"] = f"{template_values['seat_name']}'s"
    if details.get("star"):
        template_values["seat"] += f" ({template_values['star']})"
    if token := template_values.get("token"):
        template_values["a_token"] = {"Oil Slick": "an ", "Rough Ground": ""}.get(token, "a ") + token
    if manoeuvre := details.get("manoeuvre"):
        template_values["skid"], template_values["bend"] = split_manoeuvre_name(manoeuvre)
    if winner_seats := details.get("winners"):
        template_values["verdict"] = format_race_result(winner_seats, is_scenario=len(set(rules.sides)) < rules.seats)
    return template_values


def _render_template(template: str, template_values: dict[str, Any]) -> str:
    def select_option(match: re.Match[str]) -> str:
        detail_value, options = template_values[match[1]], match[2].split("|")
        return options[int(detail_value) + 1 if len(options) == 3 else bool(detail_value)]

    return _CONDITIONAL_PATTERN.sub(select_option, template).format_map(template_values)


def describe_event(
    rules: RoadRules, event_type: int, raw_details: Sequence[int], die_faces: Sequence[int]
) -> EventDescription:
    """Return the kind, JSON details and text of a logged event with the integers `raw_details`."""
    if event_type < len(ShopEventType):
        return describe_shop_event(rules, event_type, raw_details)
    detail_names, template = EVENT_FORMATS[EventType(event_type)]
    details: dict[str, Any] = {}
    for name, detail_value in zip(detail_names.split(), raw_details, strict=False):
        details |= _decode_detail(rules, name, detail_value)
    _combine_details(rules, details)
    return EventDescription(
        get_enum_name(EventType, event_type),
        details,
        _render_template(template, _build_template_values(rules, details)),
    )
