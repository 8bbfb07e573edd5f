"""The play page's layout of a campaign: the current game or the shop, with the standings and the schedule."""

from collections.abc import Sequence

from raskoll_env.burnt_earth.campaign.rendering import frame, standings
from raskoll_env.burnt_earth.campaign.rendering.commentary import MODE_TITLES
from raskoll_env.burnt_earth.campaign.rendering.scene import CampaignScene, SceneCampaignPosition
from raskoll_env.burnt_earth.campaign.rendering.text_format import format_rig, format_score
from raskoll_env.burnt_earth.campaign.schema import CampaignRules
from raskoll_env.burnt_earth.race.rendering.page_view import build_page_view as build_race_view
from raskoll_env.burnt_earth.race.schema import RaceRules
from raskoll_env.burnt_earth.rendering import figures, page_view
from raskoll_env.burnt_earth.rendering.colors import get_seat_colors
from raskoll_env.burnt_earth.rendering.element_ids import format_garage_id
from raskoll_env.burnt_earth.skirmish.rendering.page_view import build_page_view as build_skirmish_view
from raskoll_env.core.kernel.events import Event
from raskoll_env.core.presentation.page_view import Card, PageView, Panel
from raskoll_env.core.presentation.picture import Picture, Scene
from raskoll_env.core.presentation.text_format import JsonObject
from raskoll_env.rendering.symbols import build_centered_sprite


def _list_standing_cards(position: SceneCampaignPosition) -> list[Card]:
    return [
        page_view.build_standing_card(garage.place, seat, format_score(dict(garage)))._replace(
            spot=format_garage_id(seat)
        )
        for seat, garage in position.ranked_garages
    ]


def _build_schedule_panel(campaign_scene: CampaignScene) -> Panel:
    cards = []
    for game_index, schedule_entry in enumerate(campaign_scene.rules.schedule):
        status, winner = standings.get_game_status(campaign_scene.position, game_index)
        title = f"{game_index + 1}. {MODE_TITLES[schedule_entry.mode]}"
        is_current = game_index == len(campaign_scene.position.results)
        cards.append(Card(title, status, color=get_seat_colors(winner).accent, active=is_current))
    return Panel("Schedule", cards)


def build_page_view(rules: CampaignRules, scene: Scene, picture: Picture) -> PageView:
    """Return the layout of `scene`, whose picture is `picture`."""
    campaign_scene = CampaignScene.from_scene(scene)
    display_rules, position = campaign_scene.rules, standings.count_current_kills(campaign_scene)
    standing_cards, schedule_panel = _list_standing_cards(position), _build_schedule_panel(campaign_scene)
    if position.race or position.skirmish:
        game_rules = rules.build_game_rules(len(position.results))
        game_scene = frame.build_game_scene(scene, campaign_scene)
        if isinstance(game_rules, RaceRules):
            view = build_race_view(game_rules, game_scene, picture)
        else:
            view = build_skirmish_view(game_rules, game_scene, picture)
        return view._replace(
            status=f"Game {len(position.results) + 1} of {len(rules.schedule)}: {view.status}",
            panels=[*view.panels, Panel("Campaign", standing_cards), schedule_panel],
        )
    status = page_view.format_status(frame.build_status_panel(display_rules, position))
    garage_cards = [frame.build_garage_card(display_rules, position, seat) for seat in range(rules.seats)]
    panels = [page_view.build_seat_panel("Garages", garage_cards), schedule_panel]
    if position.is_over:
        final_cards = [
            card._replace(
                text=format_rig(scene.position["garages"][seat]),
                icon=build_centered_sprite(figures.draw_rig(seat, garage.chassis, "NE"), 18, 0.85),
            )
            for card, (seat, garage) in zip(standing_cards, position.ranked_garages, strict=True)
        ]
        return PageView(Panel("Final standings", final_cards), status, panels=panels)
    buyer_document = scene.position["garages"][position.to_move]
    is_star_taken = position.is_star_taken(buyer_document["faction"])
    shop_panel = page_view.build_shop_panel(
        rules, display_rules, scene.position, buyer_document, is_star_taken, is_campaign=True
    )
    return PageView(shop_panel, status, panels=[Panel("Campaign", standing_cards), *panels])


def describe_interlude(rules: CampaignRules, position: JsonObject, events: Sequence[Event]) -> Panel | None:
    """Return the result of the game that `events` finished, with its aftermath and the standings, or `None`."""
    result_index = next((index for index, event in enumerate(events) if event.kind == "game_result"), None)
    if result_index is None:
        return None
    texts = [event.text for event in events if event.kind == "result"]
    texts += [event.text for event in events[result_index + 1 :] if event.kind != "campaign_result"]
    standing_cards = _list_standing_cards(SceneCampaignPosition.model_validate(position))
    return Panel(events[result_index].text, standing_cards, "\n".join(texts))
