"""The score and schedule strip under every picture, and the standings table between games. Sizes are in pixels."""

from collections.abc import Iterator
from functools import lru_cache

from raskoll_env.burnt_earth.campaign.rendering.scene import (
    CampaignScene,
    SceneCampaignPosition,
    SceneCampaignRules,
    SceneGarage,
    SceneRaceKills,
)
from raskoll_env.burnt_earth.conversion import format_title
from raskoll_env.burnt_earth.rendering import figures, frame
from raskoll_env.burnt_earth.rendering.colors import SEAT_COLORS
from raskoll_env.burnt_earth.rendering.element_ids import format_garage_id
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES
from raskoll_env.burnt_earth.rendering.viewport import Box
from raskoll_env.core.presentation.picture import Layer, Sprite
from raskoll_env.core.presentation.text_format import format_count
from raskoll_env.core.validation.models import validate_model
from raskoll_env.rendering import panels
from raskoll_env.rendering.glyphs import build_sprite, draw_text
from raskoll_env.rendering.palette import GOLD, MUTED_TEXT, PANEL_COLOR, PRIMARY_TEXT, RAISED_PANEL, SECONDARY_TEXT
from raskoll_env.rendering.svg import build_pointer_target, draw_rect, translate_group

STRIP_HEIGHT = 56  # below the frame of a single game
SCORES_BOX = Box(16, frame.PICTURE_HEIGHT, 640, 40)
SCHEDULE_BOX = Box(672, frame.PICTURE_HEIGHT, 800, 40)
CELL_GAP = 4
HEADER_HEIGHT = 34

# The x coordinate of each column's center. A tally column has one count for each rival.
SCORE_COLUMNS = {"POINTS": 330, "WINS": 395, "SCRAP": 456}
TALLY_COLUMNS = {"RIGS DESTROYED": 590, "CREW DOWNED": 790}
TALLY_WIDTH = 58


def count_current_kills(campaign_scene: CampaignScene) -> SceneCampaignPosition:
    """Return the position with the points and places that the kills of the race in progress will give."""
    position = campaign_scene.position
    if not position.race:
        return position
    killer_seats = [rig.wrecked_by for rig in validate_model(SceneRaceKills, position.race, "position.race").rigs]
    scores = [
        (garage.points + campaign_scene.rules.kill_points * killer_seats.count(seat), garage.wins)
        for seat, garage in enumerate(position.garages)
    ]
    garages = tuple(
        garage.model_copy(update={"points": score[0], "place": 1 + sum(other > score for other in scores)})
        for garage, score in zip(position.garages, scores, strict=True)
    )
    return position.model_copy(update={"garages": garages})


def get_game_status(position: SceneCampaignPosition, game_index: int) -> tuple[str, int | None]:
    """Return the status text and the winner of the scheduled game `game_index`. A later game has neither."""
    if game_index < len(position.results):
        winner = position.results[game_index]
        return "Draw" if winner is None else SEAT_NAMES[winner], winner
    if game_index == len(position.results):
        return "Now" if position.race or position.skirmish else "Next", None
    return "", None


@lru_cache(maxsize=512)
def _draw_score(seat: int, point_total: int, win_count: int, width: int) -> Sprite:
    seat_colors, height = SEAT_COLORS[seat], SCORES_BOX.height
    return build_sprite(
        width,
        height,
        build_pointer_target(
            format_garage_id(seat), "", draw_rect(0, 0, width - CELL_GAP, height, rx=6, fill=RAISED_PANEL)
        ),
        draw_rect(0, 0, 40, height, rx=6, fill=seat_colors.fill),
        draw_text(20, height / 2, str(point_total), 19, seat_colors.text, "middle", 38),
        draw_text(47, 13, SEAT_NAMES[seat], 13, seat_colors.accent),
        draw_text(
            47,
            28,
            f"{format_count(point_total, 'point')}, {format_count(win_count, 'win')}",
            11,
            SECONDARY_TEXT,
            max_width=width - 53,
        ),
    )


@lru_cache(maxsize=512)
def _draw_schedule_entry(game_number: int, mode: str, status: str, winner: int | None, width: int) -> Sprite:
    """Return the sprite of one scheduled game. Its second line is `status`, or `game_number` if `status` is empty."""
    height, max_width = SCHEDULE_BOX.height, width - CELL_GAP - 6
    fill_color, text_color = (PANEL_COLOR, SECONDARY_TEXT) if winner is None else SEAT_COLORS[winner][:2]
    border_color = GOLD if status in ("Now", "Next") else None
    font_size, center = 13 if width > 80 else 10, (width - CELL_GAP) / 2
    return build_sprite(
        width,
        height,
        draw_rect(1, 1, width - CELL_GAP - 2, height - 2, rx=6, fill=fill_color, stroke=border_color, stroke_width=2),
        draw_text(
            center, 13, format_title(mode), font_size, PRIMARY_TEXT if border_color else text_color, "middle", max_width
        ),
        draw_text(
            center, 28, status or f"Game {game_number}", font_size - 2, border_color or text_color, "middle", max_width
        ),
    )


def draw_strip(rules: SceneCampaignRules, position: SceneCampaignPosition) -> Iterator[Layer]:
    """Yield the layers of the strip: the scores by rank, then the schedule with its results."""
    yield Layer(0, frame.PICTURE_HEIGHT, panels.draw_background(frame.PICTURE_WIDTH, STRIP_HEIGHT))
    item_spacing = SCORES_BOX.width // len(position.garages)
    for index, (seat, garage) in enumerate(position.ranked_garages):
        chip = _draw_score(seat, garage.points, garage.wins, item_spacing)
        yield Layer(SCORES_BOX.left + index * item_spacing, SCORES_BOX.top, chip)
    item_spacing = SCHEDULE_BOX.width // len(rules.schedule)
    for game_index, schedule_entry in enumerate(rules.schedule):
        status, winner = get_game_status(position, game_index)
        chip = _draw_schedule_entry(game_index + 1, schedule_entry.mode, status, winner, item_spacing)
        yield Layer(SCHEDULE_BOX.left + game_index * item_spacing, SCHEDULE_BOX.top, chip)


@lru_cache(maxsize=16)
def _draw_table_header(width: int, height: int) -> Sprite:
    column_labels = (
        draw_text(x, 19, name, 12, MUTED_TEXT, "middle") for name, x in (SCORE_COLUMNS | TALLY_COLUMNS).items()
    )
    background_markup = draw_rect(0, 0, width, height, rx=10, fill=PANEL_COLOR)
    return build_sprite(
        width, height, background_markup, draw_text(16, 19, "STANDINGS", 16, PRIMARY_TEXT), *column_labels
    )


def _draw_tally(seat: int, kill_counts: tuple[int, ...], center: int, y: float) -> Iterator[str]:
    rival_tallies = [(rival, tally) for rival, tally in enumerate(kill_counts) if rival != seat]
    for index, (rival, tally) in enumerate(rival_tallies):
        x = center + (index - (len(rival_tallies) - 1) / 2) * TALLY_WIDTH
        yield translate_group(x - 11, y, figures.draw_badge(rival))
        yield draw_text(x + 4, y, str(tally), 16, PRIMARY_TEXT if tally else MUTED_TEXT)


@lru_cache(maxsize=512)
def _draw_row(seat: int, garage: SceneGarage, star_lost: bool, width: int, height: int) -> Sprite:
    y = (height - CELL_GAP) / 2
    details = [format_title(garage.faction or ""), "no Star Driver for hire" * star_lost]
    score_cells = zip(SCORE_COLUMNS.values(), (garage.points, garage.wins, garage.scrap), strict=True)
    tally_cells = zip(TALLY_COLUMNS.values(), (garage.destroyed, garage.downed), strict=True)
    return build_sprite(
        width,
        height,
        draw_rect(8, 0, width - 16, height - CELL_GAP, rx=6, fill=RAISED_PANEL),
        draw_text(24, y, str(garage.place), 17, PRIMARY_TEXT, "middle"),
        translate_group(58, y, figures.draw_rig(seat, garage.chassis), scale=0.7),
        draw_text(82, y - 8, SEAT_NAMES[seat], 14, SEAT_COLORS[seat].accent),
        draw_text(82, y + 8, ", ".join(filter(None, details)), 11, SECONDARY_TEXT, max_width=220),
        *(draw_text(x, y, str(value), 18, PRIMARY_TEXT, "middle") for x, value in score_cells),
        *(part for x, counts in tally_cells for part in _draw_tally(seat, counts, x, y)),
    )


def draw_standings_table(position: SceneCampaignPosition, bounding_box: Box) -> Iterator[Layer]:
    """Yield the layers of the standings table in `bounding_box`, with one row for each garage by rank."""
    yield Layer(bounding_box.left, bounding_box.top, _draw_table_header(bounding_box.width, bounding_box.height))
    item_spacing = (bounding_box.height - HEADER_HEIGHT - CELL_GAP) // max(len(position.garages), 4)
    for index, (seat, garage) in enumerate(position.ranked_garages):
        row = _draw_row(seat, garage, garage.faction in position.stars_lost, bounding_box.width, item_spacing)
        yield Layer(bounding_box.left, bounding_box.top + HEADER_HEIGHT + index * item_spacing, row)
