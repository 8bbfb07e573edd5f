"""The play page's layout of a Skirmish: the field and the crews' cards."""

from raskoll_env.burnt_earth.rendering import page_view
from raskoll_env.burnt_earth.rendering.element_ids import format_character_id
from raskoll_env.burnt_earth.rendering.viewport import Viewport
from raskoll_env.burnt_earth.skirmish.rendering import frame
from raskoll_env.burnt_earth.skirmish.rendering.scene import SkirmishScene
from raskoll_env.burnt_earth.skirmish.schema import FootRules
from raskoll_env.core.presentation.page_view import PageView
from raskoll_env.core.presentation.picture import Picture, Scene
from raskoll_env.rendering.symbols import build_legend_cards


def build_page_view(rules: FootRules, scene: Scene, picture: Picture) -> PageView:
    """Return the layout of `scene`, whose picture is `picture`."""
    parsed_scene = SkirmishScene.from_scene(scene)
    position = parsed_scene.position
    crew_cards = [frame.build_crew_card(position, seat) for seat in range(len(position.crews))]
    return PageView(
        page_view.crop_to_table(picture, Viewport.fit_to_box(parsed_scene.rules.track, frame.FIELD_BOUNDS)),
        page_view.format_status(frame.build_status_panel(parsed_scene.rules, position)),
        format_character_id(position.to_move, position.activation.role) if position.activation else None,
        [page_view.build_seat_panel("Crews", crew_cards)],
        build_legend_cards(frame.LEGEND_ENTRIES),
    )
