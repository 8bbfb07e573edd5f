"""The campaign's UI controls. During a game they delegate to that game's."""

from collections.abc import Sequence
from typing import Any

from raskoll_env.burnt_earth.campaign.action_names import SKIRMISH_SUFFIX
from raskoll_env.burnt_earth.campaign.rendering.glossary import build_glossary
from raskoll_env.burnt_earth.campaign.rendering.lobby import select_rules, select_seat_rules
from raskoll_env.burnt_earth.campaign.rendering.page_view import build_page_view, describe_interlude
from raskoll_env.burnt_earth.campaign.rendering.text_format import format_garage_lines, format_status
from raskoll_env.burnt_earth.campaign.schema import CampaignRules
from raskoll_env.burnt_earth.conversion import format_title
from raskoll_env.burnt_earth.race.rendering.controls import CONTROLS as RACE_CONTROLS
from raskoll_env.burnt_earth.rendering.controls import build_shop_control, format_shop_prompt
from raskoll_env.burnt_earth.rendering.element_ids import format_garage_id, format_seat_id
from raskoll_env.burnt_earth.rendering.text_format import get_seat_names
from raskoll_env.burnt_earth.skirmish.rendering.controls import CONTROLS as SKIRMISH_CONTROLS
from raskoll_env.core.kernel.events import Event
from raskoll_env.core.presentation.controls import Control, Controls
from raskoll_env.core.presentation.text_format import JsonObject

CONTROLS_BY_STAGE = {"race": RACE_CONTROLS, "skirmish": SKIRMISH_CONTROLS}
STAGE_HINTS = {
    "salvage": "The injury rolls come next, and then you may shop again.",
    "recovery": "This is the last shop before the next game.",
}


def _get_current_game(rules: CampaignRules, position: JsonObject) -> tuple[Any, JsonObject]:
    """Return the rules and the position of the current game."""
    return rules.build_game_rules(len(position["results"])), position[position["stage"]]


def format_prompt(rules: CampaignRules, position: JsonObject) -> str:
    """Return the instruction for the deciding player."""
    stage = position["stage"]
    if stage in CONTROLS_BY_STAGE:
        return CONTROLS_BY_STAGE[stage].format_prompt(*_get_current_game(rules, position))
    if stage == "over":
        return format_status(position)
    if stage == "outfitting" and not rules.opens_with_shop:
        return "The rigs are ready. Leave the shop to begin."
    shop_prompt = format_shop_prompt(position["garages"][position["to_move"]], position.get("buying"))
    return f"{shop_prompt} {STAGE_HINTS.get(stage, '')}".rstrip()


def _get_discarded_weapon(garage: JsonObject, owner_name: str, slot: str) -> str:
    if owner_name == "mount":
        return str(garage["mounts"][int(slot)])
    return str(next(member[slot] for member in garage["crew"] if member["role"] == owner_name))


def _build_discard_control(garage: JsonObject, owner_name: str, slot: str) -> Control:
    weapon = _get_discarded_weapon(garage, owner_name, slot)
    slot_label = f"mount {slot}" if owner_name == "mount" else format_title(owner_name)
    note_text = "It makes room for another, and brings no Scrap."
    return Control(f"Discard the {format_title(weapon)} ({slot_label})", note=note_text, harmful=True, risky=False)


def build_control(rules: CampaignRules, position: JsonObject, action: str) -> Control:
    """Return the control for the legal action named `action`."""
    if (stage := position["stage"]) in CONTROLS_BY_STAGE:
        return CONTROLS_BY_STAGE[stage].build_control(
            *_get_current_game(rules, position), action.removesuffix(SKIRMISH_SUFFIX)
        )
    garage = position["garages"][position["to_move"]]
    shop_control = build_shop_control(rules, garage, position.get("buying"), action)
    return shop_control or _build_discard_control(garage, *action.split()[1:])


def is_reversal(rules: CampaignRules, position: JsonObject, action: str, events: Sequence[Event]) -> bool:
    """Return whether `action` discards a weapon that one of `events` bought."""
    action_type, *slot_words = action.split()
    if action_type != "discard":
        return False
    weapon = _get_discarded_weapon(position["garages"][position["to_move"]], *slot_words)
    return any(event.kind == "purchase" and event.details["ware"] == weapon for event in events)


def build_captions(rules: CampaignRules, position: JsonObject, seat: int | None) -> dict[str, str]:
    """Return the caption of each garage, and of the current game's pieces as `seat` sees them, by element id."""
    garages = enumerate(position["garages"])
    captions = {
        format_id(owner): "\n".join(format_garage_lines(owner, garage))
        for owner, garage in garages
        for format_id in (format_garage_id, format_seat_id)
    }
    if (stage := position["stage"]) in CONTROLS_BY_STAGE:
        captions |= CONTROLS_BY_STAGE[stage].build_captions(*_get_current_game(rules, position), seat)
    return captions


def describe_consequence(rules: CampaignRules, event: Event) -> str | None:
    """Return the text of `event` for an action's odds, or `None` for the campaign's own events."""
    match event.details["part"]:
        case "race":
            return RACE_CONTROLS.describe_consequence(rules.build_race_rules(), event)
        case "skirmish":
            return SKIRMISH_CONTROLS.describe_consequence(rules, event)
    return None


def shows_dice(event: Event) -> bool:
    """Return whether `event` has dice that players roll and that its text omits."""
    return (
        RACE_CONTROLS.shows_dice(event) if event.details["part"] == "race" else event.kind in ("advancement", "injury")
    )


CONTROLS = Controls(
    get_seat_names=get_seat_names,
    format_prompt=format_prompt,
    build_control=build_control,
    build_captions=build_captions,
    describe_consequence=describe_consequence,
    build_glossary=build_glossary,
    has_hidden_information=lambda rules: (
        not rules.autoplay and RACE_CONTROLS.has_hidden_information(rules.build_race_rules())
    ),
    summary="A season of races, arenas and Skirmishes, with a crew and a garage that grow in between.",
    marks={**SKIRMISH_CONTROLS.marks, **RACE_CONTROLS.marks, "target": "A rival or an enemy that you can attack."},
    shows_dice=shows_dice,
    build_page_view=build_page_view,
    describe_interlude=describe_interlude,
    is_reversal=is_reversal,
    select_rules=select_rules,
    select_seat_rules=select_seat_rules,
)
