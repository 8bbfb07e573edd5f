"""The play page's panels that all road games share: the seat cards, the standings and the shop."""

from collections.abc import Sequence

from raskoll_env.burnt_earth.conversion import format_title
from raskoll_env.burnt_earth.rendering.cards import SeatCard
from raskoll_env.burnt_earth.rendering.colors import SEAT_COLORS
from raskoll_env.burnt_earth.rendering.element_ids import format_offer_id, format_seat_id
from raskoll_env.burnt_earth.rendering.frame import StatusPanel
from raskoll_env.burnt_earth.rendering.glossary import describe_limits
from raskoll_env.burnt_earth.rendering.purchases import Buyer
from raskoll_env.burnt_earth.rendering.scene import SceneArmoury, SceneBuild
from raskoll_env.burnt_earth.rendering.shop import list_offers
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES
from raskoll_env.burnt_earth.rendering.viewport import Viewport
from raskoll_env.burnt_earth.schema import RoadRules
from raskoll_env.core.presentation.page_view import Card, Chip, Panel
from raskoll_env.core.presentation.picture import Picture
from raskoll_env.core.presentation.text_format import JsonObject
from raskoll_env.rendering.palette import LIGHT_RED
from raskoll_env.rendering.symbols import build_centered_sprite


def crop_to_table(picture: Picture, viewport: Viewport) -> Picture:
    """Return the part of `picture` that shows the table of `viewport`."""
    return picture.crop(viewport.left, viewport.top, viewport.width, viewport.height)


def format_status(status: StatusPanel) -> str:
    """Return the edition, the progress and the note of `status` as one line."""
    return ". ".join(filter(None, (status.edition, status.progress_label, status.note)))


def build_seat_panel(heading: str, seat_cards: Sequence[SeatCard]) -> Panel:
    """Return a panel with the contents of the picture's `seat_cards`."""
    cards = [
        Card(
            ": ".join(filter(None, (SEAT_NAMES[card.seat], card.name))),
            "Health {}/{}".format(*card.health) if card.health else "",
            chips=[chip for row in card.rows for chip in row],
            color=SEAT_COLORS[card.seat].accent,
            spot=format_seat_id(card.seat),
            active=card.active,
            muted=card.eliminated,
        )
        for card in seat_cards
    ]
    return Panel(heading, cards)


def build_standing_card(rank_number: int, seat: int, summary: str, is_eliminated: bool = False) -> Card:
    """Return the one-line card of `seat` in a list of standings."""
    return Card(f"{rank_number}. {SEAT_NAMES[seat]}", summary, color=SEAT_COLORS[seat].accent, muted=is_eliminated)


def build_shop_panel(
    rules: RoadRules,
    armoury: SceneArmoury,
    position: JsonObject,
    buyer_document: JsonObject,
    is_star_taken: bool,
    is_campaign: bool = False,
) -> Panel:
    """Return the offers of the deciding seat, each with its price and any reason that it is unavailable.

    Args:
        rules: The rules in force.
        armoury: The catalogue tables of `rules`.
        position: A position with the keys `to_move` and, while a weapon awaits its carrier, `buying`.
        buyer_document: The deciding seat's rig or garage.
        is_star_taken: Whether the Star Driver of the buyer's faction is hired or lost.
        is_campaign: Whether the upgrades that only a campaign sells are on offer.
    """
    seat, pending_weapon, build = position["to_move"], position.get("buying"), SceneBuild.model_validate(buyer_document)
    heading, offers = list_offers(armoury, seat, build, pending_weapon, is_campaign)
    reasons, note = dict[str, str](), ""
    if build.chassis and pending_weapon:
        carriers = Buyer(rules, buyer_document).list_carriers(pending_weapon)
        reasons = {offer.name: "No free hand" for offer in offers if offer.name not in carriers}
    elif build.chassis:
        buyer = Buyer(rules, buyer_document)
        reasons = {offer.name: buyer.explain_unavailability(offer.name, is_star_taken) for offer in offers}
        note = f"{describe_limits(armoury)} Mounts in use: {sum(map(bool, build.mounts))}."
    cards = [
        Card(
            format_title(offer.name),
            "" if offer.cost is None else f"{offer.cost} Scrap" if offer.cost else "Free",
            offer.description,
            [Chip(reason, LIGHT_RED)] if (reason := reasons.get(offer.name)) else (),
            icon=build_centered_sprite(offer.figure, 18, 0.85) if offer.figure else None,
            spot=format_offer_id(offer.name),
            muted=bool(reason),
        )
        for offer in offers
    ]
    return Panel(f"{SEAT_NAMES[seat]} {heading}", sorted(cards, key=lambda card: card.muted), note)
