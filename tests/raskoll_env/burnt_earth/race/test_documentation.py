"""The tables in the race's documentation match the code."""

import re
from pathlib import Path

import pytest

import raskoll_env as rk
from raskoll_env.burnt_earth.conversion import format_title, list_enum_names
from raskoll_env.burnt_earth.kernels.catalogue import Delivery, Trait
from raskoll_env.burnt_earth.kernels.shop import ShopEventType
from raskoll_env.burnt_earth.positions.schema import MemberSchema, TokenSchema
from raskoll_env.burnt_earth.race.event_types import EventCard, EventType
from raskoll_env.burnt_earth.race.positions.schema import RacePositionSchema, RigSchema, TurnSchema
from raskoll_env.burnt_earth.race.rendering.commentary import describe_event
from raskoll_env.burnt_earth.race.state import Card
from raskoll_env.burnt_earth.schema import OPTIONS_BY_DELIVERY

DOCS_DIRECTORY = Path(__file__).parents[4] / "docs"
RACE_RULES = rk.load_rules("race")


def read_table(page, first_header, heading=""):
    """Return the plain-text cells of the first table after `heading` that starts with `first_header`."""
    (path,) = DOCS_DIRECTORY.glob(f"*/{page}.md")
    text = path.read_text("utf-8")
    match = re.search(rf"{heading}.*?^\| {first_header} \|.*?\n.*?\n(.*?)\n(?!\|)", text, re.S | re.M)
    lines = re.sub("[`*]", "", match[1]).splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def format_rig_row(row):
    return row.health, f"{row.move_dice}d6{row.move_bonus:+}".removesuffix("+0"), f"{row.to_hit}+"


def format_weapon_row(row):
    owner = next((item for item in (row.chassis, row.faction) if item != "any"), "Crew")
    hits_on = "Auto" if row.hits_on == 1 else f"{row.hits_on}+"
    range_and_target = (f"{row.range:g}", hits_on) if row.range else ("", "")
    return owner, *range_and_target, row.damage, row.cost


def format_crew_row(row):
    return row.move, row.health, f"{row.aim}+", f"{row.melee}+", f"{row.salvage}+"


@pytest.mark.parametrize(
    ("page", "first_header", "key", "line"),
    [
        ("armoury", "Faction", "factions", format_rig_row),
        ("armoury", "Weapon", "weapons", format_weapon_row),
        ("armoury", "Upgrade", "upgrades", lambda row: (row.faction, row.cost)),
        (
            "armoury",
            "Star",
            "stars",
            lambda row: (row.faction, row.chassis, *format_rig_row(row), row.cost),
        ),
        ("armoury", "Character", "crew", format_crew_row),
        ("armoury", "Stock build", "factions", lambda row: (row.chassis, ", ".join(row.stock))),
        ("race", "`scenario`", "scenarios", lambda row: (row.players, row.rounds)),
    ],
)
def test_documented_stats_match_rule_rows(page, first_header, key, line):
    rows = [[name, *map(str, line(row))] for name, row in getattr(RACE_RULES, key).items()]
    assert [row[: len(rows[0])] for row in read_table(page, first_header)] == rows


@pytest.mark.parametrize(
    ("page", "first_header", "names"),
    [
        ("armoury", "Delivery", list_enum_names(Delivery)),
        ("armoury", "Trait", list_enum_names(Trait)),
        ("race", "Event card", [format_title(name) for name in list_enum_names(EventCard)]),
        ("race", "Tactical Card", [format_title(name) for name in list_enum_names(Card)]),
    ],
)
def test_documented_names_match_enum_order(page, first_header, names):
    assert [row[0] for row in read_table(page, first_header)] == list(names)


def test_documented_delivery_options_match_schema():
    rows = read_table("armoury", "A weapon that is")
    documented_names = {name: set(row[1].split(", ")) for row in rows for name in row[0].split(", ")}
    assert documented_names == OPTIONS_BY_DELIVERY
    assert tuple(documented_names) == tuple(list_enum_names(Delivery))


@pytest.mark.parametrize(
    ("heading", "schema"),
    [
        ("## Keys", RacePositionSchema),
        ("### A rig", RigSchema),
        ("### A crew member", MemberSchema),
        ("### A token", TokenSchema),
        ("### A turn", TurnSchema),
    ],
)
def test_documented_position_keys_match_schema(heading, schema):
    documented_names = [key for row in read_table("race-positions", "Key", heading) for key in row[0].split(", ")]
    assert sorted(documented_names) == sorted(schema.model_fields)


def test_documented_event_details_match_commentary():
    rows = read_table("race-positions", "Kind")
    documented_names = {event_kind: set(row[1].split(", ")) for row in rows for event_kind in row[0].split(", ")}
    rules = rk.load_rules("race", {"abilities": {name: {"who": "everyone", "move": 1} for name in ("first", "second")}})
    events = (describe_event(rules, event_kind, [1, 1, 1, 1], ()) for event_kind in (*ShopEventType, *EventType))
    assert documented_names == {event_kind: set(event_details) - {"star"} for event_kind, event_details, _ in events}
