"""The campaign's picture: the current game or the garages, above the score and schedule strip."""

from collections.abc import Iterator

from raskoll_env.burnt_earth.campaign.rendering import standings
from raskoll_env.burnt_earth.campaign.rendering.commentary import ENDING_TEXTS
from raskoll_env.burnt_earth.campaign.rendering.scene import (
    CampaignScene,
    SceneCampaignPosition,
    SceneCampaignRules,
    SceneCareerMember,
)
from raskoll_env.burnt_earth.campaign.rendering.text_format import SHOP_STAGE_TEXTS, format_condition
from raskoll_env.burnt_earth.campaign.schema import resolve_max_rounds
from raskoll_env.burnt_earth.conversion import format_title
from raskoll_env.burnt_earth.race import RACE
from raskoll_env.burnt_earth.rendering import cards, figures, frame
from raskoll_env.burnt_earth.rendering.cards import SeatCard
from raskoll_env.burnt_earth.rendering.shop import draw_shop
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES, format_winners
from raskoll_env.burnt_earth.skirmish import SKIRMISH
from raskoll_env.core.presentation.page_view import Chip
from raskoll_env.core.presentation.picture import Layer, Picture, Scene
from raskoll_env.rendering.glyphs import build_sprite
from raskoll_env.rendering.palette import LIGHT_GRAY, LIGHT_RED, PRIMARY_TEXT, SECONDARY_TEXT
from raskoll_env.rendering.svg import translate_group

STANDINGS_BOX = frame.CENTER_BOX._replace(height=206)
SHOP_BOX = frame.CENTER_BOX._replace(top=frame.CENTER_BOX.top + 216, height=frame.CENTER_BOX.height - 216)
WINNER_RIG_SIZE = 180  # pixels


def _build_member_chips(rules: SceneCampaignRules, member: SceneCareerMember) -> tuple[Chip, ...]:
    member_stats, condition_text = member.stats, format_condition(member.model_dump())
    stat_line = (
        f'{member_stats.move}" H{member_stats.health} '
        f"A{member_stats.aim}+ M{member_stats.melee}+ S{member_stats.salvage}+"
    )
    weapons = (weapon for weapon in (member.gun, member.blade) if weapon and weapon != rules.sidearm)
    return (
        Chip(f"{format_title(member.role)} {member.xp}/{rules.advance_xp} XP", PRIMARY_TEXT),
        Chip(stat_line + f" R{member.rerolls}" * bool(member.rerolls), SECONDARY_TEXT),
        *(Chip(format_title(weapon), LIGHT_GRAY) for weapon in weapons),
        *[Chip(condition_text, LIGHT_RED)] * bool(condition_text),
    )


def build_garage_card(rules: SceneCampaignRules, position: SceneCampaignPosition, seat: int) -> SeatCard:
    """Return the card with the build and the crew's careers of `seat`."""
    garage = position.garages[seat]
    chassis = [Chip(format_title(garage.chassis), SECONDARY_TEXT)] if garage.chassis else []
    rig = (*chassis, *cards.build_chips(garage))
    chip_rows = (rig, *(_build_member_chips(rules, member) for member in garage.crew))
    is_active = seat == position.to_move and not position.is_over
    return SeatCard(seat, cards.format_build_name(garage), chip_rows, active=is_active)


def build_status_panel(rules: SceneCampaignRules, position: SceneCampaignPosition) -> frame.StatusPanel:
    """Return the status between games, or the campaign's result."""
    played_count, game_count, seat = len(position.results), len(rules.schedule), position.to_move
    if position.is_over:
        winner = frame.get_sole_winner(position.winners)
        ending_status = winner, "Campaign over", format_winners(position.winners)
        return frame.StatusPanel("Campaign", "Final standings", played_count, game_count, *ending_status)
    prompt_status = seat, SEAT_NAMES[seat], SHOP_STAGE_TEXTS.get(position.stage, "to shop")
    return frame.StatusPanel("Campaign", f"Before game {played_count + 1}", played_count, game_count, *prompt_status)


def _draw_winners(position: SceneCampaignPosition) -> Iterator[Layer]:
    cause = ENDING_TEXTS.get(position.ending, "")
    yield frame.draw_result_banner(format_winners(position.winners), cause, position.winners)
    winning_garages = [entry for entry in enumerate(position.garages) if entry[0] in position.winners]
    left_x = SHOP_BOX.left + (SHOP_BOX.width - WINNER_RIG_SIZE * len(winning_garages)) // 2
    for index, (seat, garage) in enumerate(winning_garages):
        rig = translate_group(
            WINNER_RIG_SIZE / 2, WINNER_RIG_SIZE / 2, figures.draw_rig(seat, garage.chassis, "NE"), scale=3.5
        )
        yield Layer(
            left_x + index * WINNER_RIG_SIZE, SHOP_BOX.top + 220, build_sprite(WINNER_RIG_SIZE, WINNER_RIG_SIZE, rig)
        )


def _draw_garages(campaign_scene: CampaignScene) -> Picture:
    rules, position = campaign_scene.rules, campaign_scene.position
    seats = range(len(position.garages))
    layers = list(standings.draw_standings_table(position, STANDINGS_BOX))
    if position.is_over:
        layers += _draw_winners(position)
    elif (seat := position.to_move) in seats:
        buyer = position.garages[seat]
        armoury = rules.model_copy(update={"stars": ()}) if position.is_star_taken(buyer.faction) else rules
        layers += draw_shop(armoury, seat, buyer, position.buying, SHOP_BOX, is_campaign=True)
    garage_cards = [build_garage_card(rules, position, seat) for seat in seats]
    return frame.compose_picture(build_status_panel(rules, position), campaign_scene.events, garage_cards, layers)


def build_game_scene(scene: Scene, campaign_scene: CampaignScene) -> Scene:
    """Return the scene of the current game. `campaign_scene` is the validated `scene`."""
    campaign_rules, position = campaign_scene.rules, campaign_scene.position
    schedule_entry = campaign_rules.schedule[min(len(position.results), len(campaign_rules.schedule) - 1)]
    round_count = resolve_max_rounds(
        schedule_entry.mode, schedule_entry.laps, schedule_entry.max_rounds, campaign_rules.max_rounds
    )
    rules = {**scene.rules, **schedule_entry.model_dump(), "max_rounds": round_count}
    return scene._replace(rules=rules, position=position.race or position.skirmish or {})


def draw_scene(scene: Scene) -> Picture:
    """Return the picture of `scene`. Its size is the same at every stage."""
    campaign_scene = CampaignScene.from_scene(scene)
    position = standings.count_current_kills(campaign_scene)
    if position.race or position.skirmish:
        main_picture = (RACE if position.race else SKIRMISH).draw_scene(build_game_scene(scene, campaign_scene))
    else:
        main_picture = _draw_garages(campaign_scene)
    layers = (*main_picture.layers, *standings.draw_strip(campaign_scene.rules, position))
    return Picture(main_picture.width, main_picture.height + standings.STRIP_HEIGHT, main_picture.label, layers)
