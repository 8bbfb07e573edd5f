"""The layout of a frame: the status panel on the left, the Pit, and the team panel on the right."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from raskoll_env.core.presentation.picture import Layer, Picture, Scene
from raskoll_env.rendering import panels
from raskoll_env.rendering.palette import GOLD
from raskoll_env.skull_bash.rendering import status_panel, team_panel
from raskoll_env.skull_bash.rendering.board import PitViewport, draw_board
from raskoll_env.skull_bash.rendering.pieces import TEAM_COLORS
from raskoll_env.skull_bash.rendering.scene import PitScene, ScenePitEvent, ScenePitPosition, ScenePitRules

FRAME_MARGIN = 16
DEFAULT_HEIGHT = 712  # pixels, excluding the margins
MAX_PIT_WIDTH = 860
CELL_SIZES = range(112, 29, -2)


@lru_cache(maxsize=64)
def compute_layout(rules: ScenePitRules) -> tuple[PitViewport, int, int]:
    """Return the viewport with the largest cells that fit, and the frame's width and height in pixels.

    The hexagonal grid gets the square grid's height, so that all the frames of a batch have one size.
    """
    height = max(DEFAULT_HEIGHT, team_panel.compute_min_height(rules))
    candidate_viewports = [
        PitViewport(ScenePitRules.model_validate(dict(rules, grid="square")), cell_size) for cell_size in CELL_SIZES
    ]
    fitting_viewports = (
        viewport for viewport in candidate_viewports if viewport.height <= height and viewport.width <= MAX_PIT_WIDTH
    )
    largest_viewport = next(fitting_viewports, candidate_viewports[-1])
    height = max(height, largest_viewport.height)  # video encoders require even dimensions
    viewport = PitViewport(rules, largest_viewport.cell_size, left=panels.PANEL_WIDTH + 2 * FRAME_MARGIN)
    viewport = replace(viewport, top=FRAME_MARGIN + (height - viewport.height) // 2)
    return (
        viewport,
        viewport.left + viewport.width + team_panel.PANEL_WIDTH + 2 * FRAME_MARGIN,
        height + 2 * FRAME_MARGIN,
    )


def _draw_banner(viewport: PitViewport, position: ScenePitPosition, events: Sequence[ScenePitEvent]) -> Layer:
    """Return the result banner, placed over the half of the Pit that does not hold the Skull."""
    result_text, cause = status_panel.format_headline(position)
    for event in events:
        if event.kind == "points":
            cause = f"{cause} {event.details.first} to {event.details.second}."
    color = GOLD if position.winner is None else TEAM_COLORS[position.winner].accent
    width, height = panels.BANNER_SIZE
    y = viewport.top + viewport.height * (7 if position.skull[1] >= viewport.rules.length // 2 else 3) // 10
    return Layer(
        viewport.left + (viewport.width - width) // 2,
        y - height // 2,
        panels.draw_result_banner(result_text, cause, color),
    )


def draw_scene(title: str, scene: Scene) -> Picture:
    """Return the picture of `scene`, headed `title`. Every seat gets the same picture."""
    parsed_scene = PitScene.from_scene(scene)
    rules, position, events = parsed_scene.rules, parsed_scene.position, parsed_scene.events
    viewport, width, height = compute_layout(rules)
    inner_height = height - 2 * FRAME_MARGIN
    layers = (
        Layer(0, 0, panels.draw_background(width, height)),
        *status_panel.draw_status_panel(title, rules, position, events, FRAME_MARGIN, FRAME_MARGIN, inner_height),
        *team_panel.draw_team_panel(
            rules, position, width - FRAME_MARGIN - team_panel.PANEL_WIDTH, FRAME_MARGIN, inner_height
        ),
        *draw_board(viewport, position, events),
        *([_draw_banner(viewport, position, events)] if position.over else []),
    )
    headline = " ".join(status_panel.format_headline(position))
    label = f"{title}. {status_panel.format_round_label(rules, position)}: {headline}"
    return Picture(width, height, label, layers)
