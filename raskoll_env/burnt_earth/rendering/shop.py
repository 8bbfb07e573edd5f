"""The shop's picture: one tile for each faction, chassis, item or carrier on offer. Sizes are in pixels."""

from collections.abc import Iterator
from functools import lru_cache
from math import ceil
from typing import NamedTuple

from raskoll_env.burnt_earth.conversion import format_title
from raskoll_env.burnt_earth.rendering import figures, glossary
from raskoll_env.burnt_earth.rendering.colors import SEAT_COLORS
from raskoll_env.burnt_earth.rendering.element_ids import format_offer_id
from raskoll_env.burnt_earth.rendering.scene import SceneArmoury, SceneBuild, SceneRow
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES
from raskoll_env.burnt_earth.rendering.viewport import Box
from raskoll_env.burnt_earth.schema import ANY_NAME, ROLE_NAMES
from raskoll_env.core.presentation.picture import Layer, Sprite
from raskoll_env.rendering.glyphs import build_sprite, draw_text, truncate_text, wrap_text
from raskoll_env.rendering.palette import GOLD, OUTLINE_COLOR, PANEL_COLOR, PRIMARY_TEXT, RAISED_PANEL, SECONDARY_TEXT
from raskoll_env.rendering.svg import build_pointer_target, draw_circle, draw_rect, translate_group

HEADER_HEIGHT = 52
TILE_GAP = 8
MAX_TILE_HEIGHT = 150


class Offer(NamedTuple):
    """The contents of one tile."""

    name: str
    description: str
    cost: int | None = None
    figure: str = ""


def _iterate_item_offers(armoury: SceneArmoury, buyer: SceneBuild, is_campaign: bool) -> Iterator[Offer]:
    def is_available(row: SceneRow) -> bool:
        return row.enabled and row.faction in (ANY_NAME, buyer.faction)

    for weapon in filter(is_available, armoury.weapons):
        if weapon.chassis in (ANY_NAME, buyer.chassis):
            yield Offer(weapon.name, glossary.describe_weapon(armoury, weapon), weapon.cost)
    for upgrade in filter(is_available, armoury.upgrades):
        if is_campaign or not upgrade.campaign_only:
            yield Offer(upgrade.name, glossary.describe_perks(armoury, upgrade), upgrade.cost)
    for star_row in filter(is_available, armoury.stars):
        yield Offer(star_row.name, glossary.describe_star(armoury, star_row), star_row.cost)
    for role in ROLE_NAMES:
        if all(member.role != role for member in buyer.crew):
            scrap_cost = armoury.passenger_cost if role == ROLE_NAMES[-1] else armoury.recruit_cost
            yield Offer(role, glossary.describe_role(armoury, role), scrap_cost)


def list_offers(
    armoury: SceneArmoury, seat: int, buyer: SceneBuild, pending_weapon: str | None, is_campaign: bool
) -> tuple[str, list[Offer]]:
    """Return the heading and the offers of the buyer's current decision."""
    if buyer.faction is None:
        faction_rows = (row for row in armoury.factions if row.enabled)
        return "joins a faction", [Offer(row.name, glossary.describe_rig(armoury, row)) for row in faction_rows]
    if buyer.chassis is None:
        return "chooses a chassis", [
            Offer(name, glossary.describe_chassis(armoury, name), figure=figures.draw_rig(seat, name))
            for name in figures.CHASSIS_SHAPES
        ]
    if pending_weapon:
        return f"hands out the {format_title(pending_weapon)}", [
            Offer(member.role, glossary.describe_member(member), figure=figures.draw_character(seat, member.role))
            for member in buyer.crew
        ]
    return f"has {buyer.scrap} Scrap to spend", list(_iterate_item_offers(armoury, buyer, is_campaign))


@lru_cache(maxsize=64)
def _draw_background(seat: int, prompt_text: str, width: int, height: int) -> Sprite:
    heading = draw_text(
        16,
        HEADER_HEIGHT / 2 + 2,
        f"{SEAT_NAMES[seat]} {prompt_text}".upper(),
        22,
        SEAT_COLORS[seat].accent,
        max_width=width - 32,
    )
    return build_sprite(width, height, draw_rect(0, 0, width, height, rx=10, fill=PANEL_COLOR), heading)


def _choose_font_size(width: int, height: int) -> int:
    if width > 250:
        return 16
    return 14 if width > 190 and height > 130 else 11


def _choose_column_count(offer_count: int) -> int:
    if offer_count == 4:
        return 2  # 2 by 2, instead of a row of 3 and a row of 1
    if offer_count <= 12:
        return 3
    return 4 if offer_count <= 24 else 6


@lru_cache(maxsize=512)
def _draw_tile(offer: Offer, width: int, height: int) -> Sprite:
    font_size = _choose_font_size(width, height)
    text_lines, max_lines = (
        wrap_text(offer.description, font_size, width - 20),
        max((height - 36) // (font_size + 3), 0),
    )
    if len(text_lines) > max_lines:
        cut_line = truncate_text(" ".join(text_lines[max_lines - 1 :]), font_size, width - 20)
        text_lines = [*text_lines[: max_lines - 1], cut_line] if max_lines else []
    price_markup = ""
    if offer.cost is not None:
        price_markup = draw_circle(0, 0, 12, fill=GOLD) + draw_text(0, 0, str(offer.cost), 15, OUTLINE_COLOR, "middle")
    return build_sprite(
        width,
        height,
        build_pointer_target(format_offer_id(offer.name), "", draw_rect(0, 0, width, height, rx=8, fill=RAISED_PANEL)),
        draw_text(10, 19, format_title(offer.name), font_size + 3, PRIMARY_TEXT, max_width=width - 46),
        translate_group(width - 20, 19, price_markup, translate_group(0, 0, offer.figure, scale=0.7)),
        *(
            draw_text(10, 42 + line_index * (font_size + 3), line, font_size, SECONDARY_TEXT)
            for line_index, line in enumerate(text_lines)
        ),
    )


def draw_shop(
    armoury: SceneArmoury,
    seat: int,
    buyer: SceneBuild,
    pending_weapon: str | None,
    bounding_box: Box,
    is_campaign: bool = False,
) -> Iterator[Layer]:
    """Yield the layers of the shop of `seat` in `bounding_box`. With a `pending_weapon`, the tiles are the crew."""
    prompt_text, offers = list_offers(armoury, seat, buyer, pending_weapon, is_campaign)
    yield Layer(
        bounding_box.left,
        bounding_box.top,
        _draw_background(seat, prompt_text, bounding_box.width, bounding_box.height),
    )
    column_count = _choose_column_count(len(offers))
    cell_width = (bounding_box.width - 24) // column_count
    cell_height = min(
        MAX_TILE_HEIGHT, (bounding_box.height - HEADER_HEIGHT - 8) // max(ceil(len(offers) / column_count), 1)
    )
    for index, offer in enumerate(offers):
        row, column = divmod(index, column_count)
        tile = _draw_tile(offer, cell_width - TILE_GAP, max(cell_height - TILE_GAP, 1))
        yield Layer(
            bounding_box.left + 16 + column * cell_width, bounding_box.top + HEADER_HEIGHT + row * cell_height, tile
        )
