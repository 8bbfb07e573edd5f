"""A campaign position as plain text, for the `ansi` render mode. The functions take JSON objects of a position."""

from collections.abc import Sequence

from raskoll_env.burnt_earth.campaign.rendering.commentary import ENDING_TEXTS, MODE_TITLES, STAT_TEMPLATES
from raskoll_env.burnt_earth.campaign.schema import CampaignRules
from raskoll_env.burnt_earth.conversion import format_title
from raskoll_env.burnt_earth.race.rendering.text_format import format_position as race_text
from raskoll_env.burnt_earth.race.schema import RaceRules
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES, format_winners
from raskoll_env.burnt_earth.skirmish.rendering.text_format import format_position as skirmish_text
from raskoll_env.burnt_earth.skirmish.rendering.text_format import format_weapons
from raskoll_env.core.presentation.text_format import JsonObject, format_count

SHOP_STAGE_TEXTS = {
    "outfitting": "to build a rig",
    "salvage": "to shop, before the injury rolls",
    "recovery": "to shop, after the injury rolls",
}


def format_heading(game_modes: Sequence[str], position: JsonObject) -> str:
    """Return the number and mode of the current or next game, given the schedule's `game_modes`."""
    if position["stage"] == "over":
        return f"After {format_count(len(game_modes), 'game')}"
    played_count, is_before_game = len(position["results"]), position["stage"] in SHOP_STAGE_TEXTS
    game_text = f"{'Before game' if is_before_game else 'Game'} {played_count + 1} of {len(game_modes)}"
    return f"{game_text}, {MODE_TITLES[game_modes[played_count]]}"


def format_status(position: JsonObject) -> str:
    """Return the shopper and the shop stage, or the result if the campaign is over."""
    if position["stage"] == "over":
        return f"{ENDING_TEXTS[position['ending']]} {format_winners(position['winners'])}"
    return f"{SEAT_NAMES[position['to_move']]} {SHOP_STAGE_TEXTS[position['stage']]}"


def format_score(garage: JsonObject) -> str:
    """Return the points and wins of `garage`."""
    return f"{format_count(garage['points'], 'point')}, {format_count(garage['wins'], 'win')}"


def list_equipment(garage: JsonObject) -> list[str]:
    """Return the titles of the mounted weapons and upgrades of `garage`."""
    return [format_title(name) for name in (*garage["mounts"], *garage["upgrades"]) if name]


def format_stats(member: JsonObject) -> str:
    """Return the stats and any re-rolls of `member`."""
    member_stats = {**member["stats"], **({"rerolls": member["rerolls"]} if member["rerolls"] else {})}
    return ", ".join(
        template.format(member_stats[stat]) for stat, template in STAT_TEMPLATES.items() if stat in member_stats
    )


def format_condition(member: JsonObject) -> str:
    """Return the status or injury count of `member`, or "" if it is unhurt."""
    if member["status"] != "fit":
        return "Out of Action"
    if member["knocked_out"]:
        return "Knocked out"
    return {0: "", 1: "1 injury"}.get(member["injuries"], f"{member['injuries']} injuries")


def format_member(member: JsonObject) -> str:
    """Return the XP, condition, stats and weapons of `member`."""
    details = (f"{member['xp']} XP", format_condition(member), format_stats(member), format_weapons(member))
    return ", ".join(filter(None, details))


def format_kills(garage: JsonObject) -> str:
    """Return the seats whose rigs `garage` has destroyed, with repeat counts."""
    kills_by_seat = enumerate(garage["destroyed"])
    return ", ".join(
        SEAT_NAMES[seat] + f" x{kill_count}" * (kill_count > 1) for seat, kill_count in kills_by_seat if kill_count
    )


def format_rig(garage: JsonObject) -> str:
    """Return the build, Scrap and kills of `garage`."""
    build_names = [format_title(garage[key]) for key in ("faction", "star", "chassis") if garage[key]]
    if not build_names:
        return "not yet built"
    details = [*build_names, *list_equipment(garage), f"{garage['scrap']} Scrap"]
    return ", ".join(details) + (f"; has destroyed {format_kills(garage)}" if format_kills(garage) else "")


def format_garage_lines(seat: int, garage: JsonObject) -> list[str]:
    """Return one line for the score and rig of `garage`, then one for each member."""
    member_lines = [f"  {format_title(member['role'])}: {format_member(member)}" for member in garage["crew"]]
    return [f"{SEAT_NAMES[seat]} ({format_score(garage)}): {format_rig(garage)}", *member_lines]


def format_position(rules: CampaignRules, position: JsonObject) -> str:
    """Return the current game as text, or the garages between games."""
    text_lines = [format_heading([entry.mode for entry in rules.schedule], position)]
    garages = list(enumerate(position["garages"]))
    if (stage := position["stage"]) in ("race", "skirmish"):
        text_lines.append("; ".join(f"{SEAT_NAMES[seat]} {format_score(garage)}" for seat, garage in garages))
        if isinstance(game_rules := rules.build_game_rules(len(position["results"])), RaceRules):
            return "\n".join([*text_lines, race_text(game_rules, position[stage])])
        return "\n".join([*text_lines, skirmish_text(game_rules, position[stage])])
    text_lines.append(format_status(position))
    for seat, garage in garages:
        text_lines += format_garage_lines(seat, garage)
    return "\n".join(text_lines)
