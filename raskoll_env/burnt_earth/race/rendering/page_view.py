"""The play page's layout of a race: the table or the shop, the standings and the seat cards."""

from raskoll_env.burnt_earth.race.rendering.frame import LEGEND_ENTRIES, build_header
from raskoll_env.burnt_earth.race.rendering.scene import RaceScene
from raskoll_env.burnt_earth.race.rendering.seat_cards import build_seat_card, build_standings
from raskoll_env.burnt_earth.race.schema import RaceRules
from raskoll_env.burnt_earth.rendering import page_view
from raskoll_env.burnt_earth.rendering.element_ids import format_rig_id
from raskoll_env.burnt_earth.rendering.frame import TERRAIN_BOX
from raskoll_env.burnt_earth.rendering.viewport import Viewport
from raskoll_env.core.presentation.page_view import PageView, Panel
from raskoll_env.core.presentation.picture import Picture, Scene
from raskoll_env.rendering.symbols import build_legend_cards


def build_page_view(rules: RaceRules, scene: Scene, picture: Picture) -> PageView:
    """Return the layout of `scene`, whose picture is `picture`. It shows only the hands that the viewer may see."""
    race_scene = RaceScene.from_scene(scene)
    display_rules, position = race_scene.rules, race_scene.position
    seat_cards = [build_seat_card(display_rules, position, seat, scene.player) for seat in range(len(position.rigs))]
    status = page_view.format_status(build_header(display_rules, position))
    rig_panel, legend = page_view.build_seat_panel("Rigs", seat_cards), build_legend_cards(LEGEND_ENTRIES)
    if position.phase == "shop":
        faction = position.rigs[position.to_move].faction
        is_star_taken = any(rig.star and rig.faction == faction for rig in position.rigs)
        buyer_document = scene.position["rigs"][position.to_move]
        shop_panel = page_view.build_shop_panel(rules, display_rules, scene.position, buyer_document, is_star_taken)
        return PageView(shop_panel, status, panels=[rig_panel], legend=legend)
    standings = enumerate(build_standings(display_rules, position), 1)
    standings_panel = Panel("Standings", [page_view.build_standing_card(rank, *row) for rank, row in standings])
    board = page_view.crop_to_table(picture, Viewport.fit_to_box(position.track, TERRAIN_BOX))
    return PageView(board, status, format_rig_id(position.to_move), [standings_panel, rig_panel], legend)
