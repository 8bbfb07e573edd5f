"""The composition of a race's picture: header, table, standings and seat cards."""

from collections.abc import Iterator

from raskoll_env.burnt_earth.conversion import format_title
from raskoll_env.burnt_earth.race.rendering import rig_layers, seat_cards
from raskoll_env.burnt_earth.race.rendering.commentary import ENDING_TEXTS, format_race_result
from raskoll_env.burnt_earth.race.rendering.scene import RaceScene, RaceScenePosition, RaceSceneRules
from raskoll_env.burnt_earth.race.rendering.text_format import PHASE_PROMPTS, TOKEN_SYMBOLS
from raskoll_env.burnt_earth.rendering import cards, frame, tokens
from raskoll_env.burnt_earth.rendering.shop import draw_shop
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES
from raskoll_env.burnt_earth.rendering.viewport import Viewport
from raskoll_env.core.presentation.picture import Layer, Picture, Scene
from raskoll_env.core.presentation.text_format import format_round

MODE_TITLES = {"last_rig": "Last Rig Standing"}
LEGEND_ENTRIES = (*tokens.build_legend_entries(TOKEN_SYMBOLS), *rig_layers.LEGEND_ENTRIES)


def _format_result(display_rules: RaceSceneRules, position: RaceScenePosition) -> tuple[str, str]:
    result_text = format_race_result(position.winners, display_rules.active_scenario is not None)
    return result_text, ENDING_TEXTS.get(position.ending, "")


def build_header(display_rules: RaceSceneRules, position: RaceScenePosition) -> frame.StatusPanel:
    """Return the mode, the round and the current decision, or the result."""
    round_number, round_count = position.round, display_rules.resolve_auto("max_rounds")
    mode_title = (
        format_title(display_rules.scenario)
        if display_rules.active_scenario
        else MODE_TITLES.get(display_rules.mode, format_title(display_rules.mode))
    )
    heading = mode_title, format_round(round_number, round_count, "Set-up"), round_number, round_count
    if position.is_over:
        winner = frame.get_sole_winner(position.winners)
        return frame.StatusPanel(*heading, winner, "Game over", _format_result(display_rules, position)[0])
    text, seat = PHASE_PROMPTS.get(position.phase, "to decide"), position.to_move
    if position.phase == "move" and position.turn:
        text = f'to drive {position.turn.speed}"'
    round_conditions = {
        "Ceasefire": 0 < round_number <= display_rules.resolve_auto("ceasefire_rounds"),
        "Dust Storm": position.dust_storm,
        "Overheat": position.overheat,
    }
    note_text = ", ".join(name for name, is_active in round_conditions.items() if is_active)
    return frame.StatusPanel(*heading, seat, SEAT_NAMES[seat], text, note_text)


def _draw_main_area(race_scene: RaceScene) -> Iterator[Layer]:
    display_rules, position = race_scene.rules, race_scene.position
    if position.phase == "shop" and (buyer := position.get_rig(position.to_move)):
        yield from draw_shop(display_rules, position.to_move, buyer, position.buying, frame.CENTER_BOX)
        return
    table_view = Viewport.fit_to_box(position.track, frame.TERRAIN_BOX)
    yield from cards.draw_standings(seat_cards.build_standings(display_rules, position), frame.STANDINGS_BOX)
    yield frame.draw_legend_layer(LEGEND_ENTRIES)
    yield from table_view.draw_terrain(position.tokens)
    yield from rig_layers.draw_rig_layers(table_view, display_rules, position, race_scene.events)
    if position.is_over:
        yield frame.draw_result_banner(*_format_result(display_rules, position), position.winners)


def draw_scene(scene: Scene) -> Picture:
    """Draw `scene`. A seat sees only its own hand unless `cards` is "open", and a spectator sees all hands."""
    race_scene = RaceScene.from_scene(scene)
    display_rules, position = race_scene.rules, race_scene.position
    seat_panels = [
        seat_cards.build_seat_card(display_rules, position, seat, race_scene.player)
        for seat in range(len(position.rigs))
    ]
    return frame.compose_picture(
        build_header(display_rules, position), race_scene.events, seat_panels, _draw_main_area(race_scene)
    )
