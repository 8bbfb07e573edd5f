"""Event details and commentary text."""

from collections.abc import Callable, Sequence
from typing import Any

from raskoll_env.core.abilities.description import format_ability_name
from raskoll_env.core.abilities.terms import Roll
from raskoll_env.core.presentation.text_format import format_count, format_point, get_enum_name
from raskoll_env.core.rules.game_spec import EventDescription
from raskoll_env.skull_bash.kernels.modified_rolls import DEFENDER_DICE_STRIDE
from raskoll_env.skull_bash.rule_packing import unpack_square
from raskoll_env.skull_bash.schema import LeagueRules, SkullBashRules
from raskoll_env.skull_bash.state import NO_BASHER, Ending, EventType, Skill

TEAM_NAMES = ("Rust Dogs", "Billabong Blighters")
BASHER_NAMES = ("Dog", "Blighter")

# By event type: the detail names, in the order in which kernels emit them, and the commentary template.
EVENT_FORMATS: dict[EventType, tuple[str, str]] = {
    EventType.TOSS: ("side", "The {side} win the toss and set up first."),
    EventType.DRAFT: ("basher archetype", "{basher} is drafted: {archetype}."),
    EventType.PLACE: ("basher square", "{basher} lines up at {square}."),
    EventType.TEAMS: ("", "The teams {arrive}."),
    EventType.INITIATIVE: ("side round", "Round {round}: the {side} win the initiative{roll_off}."),
    EventType.START: ("side round", "The {side} start round {round}."),
    EventType.ACTIVATE: ("basher distracted", "{basher} activates{distracted}."),
    EventType.MOVE: ("basher origin square", "{basher} runs from {origin} to {square}."),
    EventType.CONTEST: ("basher enemy margin bonus", "{basher} is contested by {enemy} and {margin}."),
    EventType.BRAWL: ("basher enemy margin bonus", "{basher} attacks {enemy} and {margin}."),
    EventType.PUSH: ("basher enemy origin square", "{basher} pushes {enemy} to {square}."),
    EventType.STUN: ("basher tokens", "{basher} is stunned{tokens}."),
    EventType.SCRAP: ("basher square", "{basher} runs out of Resilience and is Scrapped."),
    EventType.SURROUNDED: ("basher square", "{basher} is surrounded and Scrapped."),
    EventType.RECOVER: ("basher", "{basher} gets back up."),
    EventType.PICK_UP: ("basher", "{basher} picks up the Skull."),
    EventType.DROP: ("basher", "{basher} puts the Skull down."),
    EventType.FUMBLE: ("basher square", "{basher} loses the Skull, which lies at {square}."),
    EventType.PASS: ("basher mate range caught", "{basher} passes to {mate} at range {range}: {caught}{total}."),
    EventType.SCATTER: ("origin square", "The Skull scatters from {origin} to {square}{flight}."),
    EventType.INTERCEPT: ("basher", "{basher} snatches the Skull."),
    EventType.MARK: ("basher", "{basher} takes a Brutal Mark and may run."),
    EventType.GUARD: ("basher", "{basher} stands firm on {stance}."),
    EventType.SKILL: ("basher skill", "{basher} uses {skill}{re_roll}."),
    EventType.ABILITY: ("basher ability target", "{ability} affects {target}."),
    EventType.REROLL: ("basher roll", "{basher} gets a re-roll{re_roll}."),
    EventType.DESTROY: ("basher square", "{basher} is Scrapped outright."),
    EventType.POINTS: ("first second", f"Points: {TEAM_NAMES[0]} {{first}}, {TEAM_NAMES[1]} {{second}}."),
    EventType.RESULT: ("winner ending", "{ending} {winner}"),
}

ENDING_TEXTS = {
    "goal": "Skull to Spike!",
    "wipe_out": "A team is wiped out.",
    "round_cap": "Time is up.",
    "points": "The points decide it.",
    "skull_holder": "Points are level, so the Skull decides it.",
}


def format_title(name: str) -> str:
    """Return the display form of an archetype or skill `name`."""
    is_hyphenated = name in ("skull_runner", "all_rounder")
    return name.replace("_", "-" if is_hyphenated else " ").title()


def format_basher_name(side: int, index: int) -> str:
    """Return the display name of Basher `index` in the team of `side`."""
    return f"{BASHER_NAMES[side]} {index}"


def format_result(winning_side: int | None) -> str:
    """Return the result as a sentence. `winning_side` is `None` for a draw."""
    return "It is a draw." if winning_side is None else f"The {TEAM_NAMES[winning_side]} win."


def _decode_detail(rules: SkullBashRules, name: str, detail_value: int) -> Any:
    """Convert the logged integer `detail_value` to JSON. A Basher is `[side, index]` and a square is `[x, y]`."""
    match name:
        case "basher" | "enemy" | "mate" | "target":
            return list(divmod(detail_value, rules.team_size))
        case "square" | "origin":
            return unpack_square(rules, detail_value)
        case "archetype":
            return list(rules.cards)[detail_value]
        case "ability":
            return list(rules.abilities)[detail_value]
        case "roll":
            return get_enum_name(Roll, detail_value)
        case "skill":
            return get_enum_name(Skill, detail_value)
        case "ending":
            return get_enum_name(Ending, detail_value)
        case "winner":
            return None if detail_value == NO_BASHER else detail_value
        case "caught" | "distracted":
            return bool(detail_value)
    return detail_value


_DETAIL_FORMATTERS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(("basher", "enemy", "mate", "target"), lambda basher_id: format_basher_name(*basher_id)),
    **dict.fromkeys(("square", "origin"), format_point),
    **dict.fromkeys(("archetype", "skill"), format_title),
    "ability": format_ability_name,
    "side": TEAM_NAMES.__getitem__,
    "margin": {1: "wins", 0: "ties", -1: "loses"}.__getitem__,
    "caught": lambda caught: "caught" if caught else "missed",
    "distracted": lambda distracted: ", put off by a Distracting Advance" if distracted else "",
    "ending": ENDING_TEXTS.__getitem__,
    "winner": format_result,
}


def _format_dice(die_faces: Sequence[int]) -> str:
    return "+".join(map(str, die_faces)) or "0"


def _format_opposed_roll(die_faces: Sequence[int], defender_dice_count: int, roll_bonus: int) -> str:
    attacker_dice, defender_dice = (
        _format_dice(die_faces[:-defender_dice_count]),
        _format_dice(die_faces[-defender_dice_count:]),
    )
    return f" ({attacker_dice}{f', modified by {roll_bonus:+},' if roll_bonus else ''} against {defender_dice})"


def _decode_roll_details(rules: SkullBashRules, event_type: EventType, details: dict[str, Any]) -> tuple[int, int]:
    """Return the defender's dice count and the bonus, and put them in `details` where abilities changed them."""
    extra_dice = round(details["bonus"] / DEFENDER_DICE_STRIDE)
    bonus = details.pop("bonus") - extra_dice * DEFENDER_DICE_STRIDE
    dice_count = extra_dice + (rules.brawl_dice if event_type == EventType.BRAWL else rules.contest_dice)
    if bonus or event_type == EventType.BRAWL:
        details["bonus"] = bonus
    if extra_dice:
        details["enemy_dice"] = dice_count
    return dice_count, bonus


def _format_roll_off(die_faces: Sequence[int]) -> str:
    """Format the deciding pair of `die_faces`, the winner's first. With an odd count, one die broke a repeated tie."""
    if len(die_faces) % 2:
        return " after a repeated tie"
    return f" ({max(die_faces[-2:])} against {min(die_faces[-2:])})" if die_faces else ""


def _format_pass_reroll(rules: SkullBashRules, die_faces: Sequence[int]) -> str:
    """Format the failed roll `die_faces`, naming the die that is rolled again and those that are kept."""
    rolls_low = isinstance(rules, LeagueRules) and rules.pass_rule == "at_most_range"
    worst_face, *kept_faces = sorted(die_faces, reverse=rolls_low)
    kept_text = f"keeps the {_format_dice(kept_faces)} and " if kept_faces else ""
    return f" after rolling {_format_dice(die_faces)}: it {kept_text}re-rolls the {worst_face}"


def describe_event(
    rules: SkullBashRules, event_code: int, raw_details: Sequence[int], die_faces: Sequence[int]
) -> EventDescription:
    """Return the name, JSON details and commentary of a logged event. `die_faces` holds the faces rolled for it."""
    event_type, is_league = EventType(event_code), isinstance(rules, LeagueRules)
    detail_names, template = EVENT_FORMATS[event_type]
    named_details = zip(detail_names.split(), raw_details, strict=False)
    details = {name: _decode_detail(rules, name, value) for name, value in named_details}
    formatted_details = {name: _DETAIL_FORMATTERS.get(name, str)(value) for name, value in details.items()}
    match event_type:
        case EventType.TEAMS:
            formatted_details["arrive"] = "are drawn by lot" if rules.deploy == "choose" else "take their places"
        case EventType.INITIATIVE:
            formatted_details["roll_off"] = _format_roll_off(die_faces)
        case EventType.CONTEST | EventType.BRAWL:
            formatted_details["margin"] += _format_opposed_roll(
                die_faces, *_decode_roll_details(rules, event_type, details)
            )
        case EventType.STUN:
            formatted_details["tokens"] = f" ({format_count(details['tokens'], 'token')})" if is_league else ""
        case EventType.PASS:
            formatted_details["total"] = f" (rolled {_format_dice(die_faces)})"
            if (kept_count := rules.pass_dice - len(die_faces)) and die_faces:
                kept_text = "the die" if kept_count == 1 else "the dice"
                formatted_details["total"] = f" (re-rolled a {die_faces[0]}, added to {kept_text} that it kept)"
        case EventType.SCATTER:
            formatted_details["flight"] = f" (rolled {die_faces[0]} for direction, {die_faces[1]} for distance)"
        case EventType.GUARD:
            formatted_details["stance"] = "Guard" if is_league else "Block"
        case EventType.SKILL:
            formatted_details["re_roll"] = _format_pass_reroll(rules, die_faces) if die_faces else ""
        case EventType.ABILITY if details["basher"] != details["target"]:
            formatted_details["ability"] = f"{formatted_details['basher']}'s {formatted_details['ability']}"
        case EventType.REROLL if details["roll"] == "pass":
            formatted_details["re_roll"] = _format_pass_reroll(rules, die_faces)
        case EventType.REROLL:
            formatted_details["re_roll"] = f" after losing (the dice were {', '.join(map(str, die_faces))})"
    return EventDescription(get_enum_name(EventType, event_code), details, template.format(**formatted_details))
