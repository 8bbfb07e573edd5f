"""The layout of a Skirmish frame."""

from raskoll_env.burnt_earth.conversion import format_title
from raskoll_env.burnt_earth.rendering import cards, frame, tokens
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES, format_winners
from raskoll_env.burnt_earth.rendering.viewport import Viewport
from raskoll_env.burnt_earth.skirmish.rendering import board
from raskoll_env.burnt_earth.skirmish.rendering.commentary import ENDING_TEXTS, format_character_name
from raskoll_env.burnt_earth.skirmish.rendering.scene import SceneSkirmishPosition, SceneSkirmishRules, SkirmishScene
from raskoll_env.burnt_earth.skirmish.rendering.text_format import format_actions_left, format_round_label
from raskoll_env.core.presentation.page_view import Chip
from raskoll_env.core.presentation.picture import Picture, Scene
from raskoll_env.rendering.palette import GOLD, LIGHT_RED

FIELD_BOUNDS = frame.CENTER_BOX._replace(height=frame.TERRAIN_BOX.top + frame.TERRAIN_BOX.height - frame.CENTER_BOX.top)
LEGEND_ENTRIES = (*tokens.build_legend_entries(["scrap_pile"]), *board.LEGEND_ENTRIES)
STUNNED_CHIP = Chip("Stunned", LIGHT_RED)


def _format_result(position: SceneSkirmishPosition) -> tuple[str, str]:
    standing_count = sum(not crew.eliminated for crew in position.crews)
    return format_winners(position.winners), ENDING_TEXTS["points" if standing_count > 1 else "wipe_out"]


def build_status_panel(rules: SceneSkirmishRules, position: SceneSkirmishPosition) -> frame.StatusPanel:
    """Return the round and the current decision, or the result."""
    seat, round_number = position.to_move, position.round
    heading = "Skirmish", format_round_label(round_number, rules.max_rounds), round_number, rules.max_rounds
    if position.over:
        winner = frame.get_sole_winner(position.winners)
        return frame.StatusPanel(*heading, winner, "Game over", _format_result(position)[0])
    if activation := position.activation:
        name = format_character_name(seat, activation.role)
        characters = (character for crew in position.crews[seat : seat + 1] for character in crew.characters)
        bonus_move = sum(character.bonus_move for character in characters if character.role == activation.role)
        return frame.StatusPanel(*heading, seat, name, format_actions_left(activation.actions_left, bonus_move))
    return frame.StatusPanel(*heading, seat, SEAT_NAMES[seat], f"to {position.phase} a character")


def build_crew_card(position: SceneSkirmishPosition, seat: int) -> cards.SeatCard:
    """Return the card with the score and the characters of `seat`."""
    crew = position.crews[seat]
    score_chips = Chip(f"Points: {crew.points}", GOLD), cards.build_scrap_chip(crew.salvaged)
    member_rows = (
        (cards.build_member_chip(character), *[STUNNED_CHIP] * bool(character.stun_rounds))
        for character in crew.characters
    )
    upgrades = crew.build.upgrades if crew.build else ()
    return cards.SeatCard(
        seat,
        cards.format_build_name(crew.build) if crew.build else "",
        (score_chips, *member_rows, tuple(Chip(format_title(name)) for name in upgrades)),
        active=seat == position.to_move and not position.over,
        eliminated=crew.eliminated,
    )


def draw_scene(scene: Scene) -> Picture:
    """Return the picture of `scene`. Every seat gets the same picture."""
    parsed_scene = SkirmishScene.from_scene(scene)
    rules, position = parsed_scene.rules, parsed_scene.position
    crew_cards = [build_crew_card(position, seat) for seat in range(len(position.crews))]
    layers = [
        frame.draw_legend_layer(LEGEND_ENTRIES),
        *board.draw_board(Viewport.fit_to_box(rules.track, FIELD_BOUNDS), rules, position, parsed_scene.events),
    ]
    if position.over:
        layers.append(frame.draw_result_banner(*_format_result(position), position.winners))
    return frame.compose_picture(build_status_panel(rules, position), parsed_scene.events, crew_cards, layers)
