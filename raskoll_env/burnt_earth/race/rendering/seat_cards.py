"""The seat cards and standings of the race's picture."""

from raskoll_env.burnt_earth.conversion import format_title
from raskoll_env.burnt_earth.race.rendering.scene import RaceScenePosition, RaceSceneRules, SceneRig
from raskoll_env.burnt_earth.rendering.cards import (
    SeatCard,
    build_chips,
    build_member_chip,
    build_scrap_chip,
    format_build_name,
)
from raskoll_env.burnt_earth.rendering.text_format import SEAT_NAMES
from raskoll_env.core.presentation.page_view import Chip
from raskoll_env.core.presentation.text_format import format_count
from raskoll_env.rendering.palette import GOLD, LIGHT_RED, SECONDARY_TEXT


def list_conditions(rig: SceneRig) -> list[str]:
    """Return the labels of the status conditions of `rig`, most severe first."""
    if not rig.is_running:
        return ["Destroyed" if rig.is_destroyed else "Out of Control"]
    conditions = {
        "No Driver": rig.at_wheel is None and bool(rig.crew),
        "Harpooned": rig.harpooned,
        "Stunned": rig.stunned,
        "Oiled": rig.oiled,
        "In smoke": rig.smoking,
        "Evading": rig.evading,
        "Drift bonus": rig.drift_turns,
        f"Boarding {SEAT_NAMES[rig.boarded or 0]}": rig.boarded is not None,
    }
    return [text for text, is_active in conditions.items() if is_active]


def format_hand(display_rules: RaceSceneRules, rig: SceneRig, seat: int, viewer: int | None) -> list[str]:
    """Return the card names of `seat`, or only their count if `viewer` may not see them."""
    if viewer in (None, seat) or display_rules.cards == "open":
        return [format_title(card) for card in rig.hand]
    return [format_count(len(rig.hand), "card")] if rig.hand else []


def build_seat_card(
    display_rules: RaceSceneRules, position: RaceScenePosition, seat: int, viewer: int | None
) -> SeatCard:
    """Return the card of `seat` as `viewer` sees it. A `viewer` of None is a spectator."""
    rig, stat_source = position.rigs[seat], display_rules.find_rig_row(position.rigs[seat])
    chassis = [Chip(format_title(rig.chassis), SECONDARY_TEXT)] if rig.chassis else []
    hand_chips = (Chip(text, GOLD) for text in format_hand(display_rules, rig, seat, viewer))
    chip_rows = (
        (*(Chip(text, LIGHT_RED) for text in list_conditions(rig)), build_scrap_chip(rig.scrap), *hand_chips),
        (*chassis, *build_chips(rig, rig.spent)),
        tuple(build_member_chip(member, display_rules.sidearm) for member in rig.crew),
    )
    return SeatCard(
        seat,
        format_build_name(rig),
        chip_rows if rig.faction else (),
        health=(rig.health, stat_source.health) if stat_source and position.phase != "shop" else None,
        active=seat == position.to_move and not position.is_over,
        eliminated=not rig.is_running,
    )


def _format_standing(display_rules: RaceSceneRules, rig: SceneRig) -> str:
    if rig.finished:
        return "Finished"
    if not rig.is_running:
        return list_conditions(rig)[0]
    if display_rules.is_arena:
        return f"{format_count(rig.kills, 'kill')}, {rig.damage_dealt} dmg"
    lap_count = display_rules.resolve_auto("laps")
    return f'{round(rig.progress)}"' + f", lap {max(rig.lap, 0) + 1}/{lap_count}" * (lap_count > 1)


def build_standings(display_rules: RaceSceneRules, position: RaceScenePosition) -> list[tuple[int, str, bool]]:
    """Return `(seat, summary, is_eliminated)` rows: winners first, then running rigs by rank, then the others."""

    def get_rank_key(seat: int) -> tuple[object, ...]:
        rig = position.rigs[seat]
        running_key = (rig.kills, rig.damage_dealt) if display_rules.is_arena else (rig.progress,)
        eliminated_key = (rig.out,) if display_rules.is_arena else (rig.last_progress,)
        rank_tier = seat in position.winners, rig.finished, rig.is_running
        return (*rank_tier, *(running_key if rig.is_running else eliminated_key))

    ranked_seats = sorted(range(len(position.rigs)), key=get_rank_key, reverse=True)
    ranked_rigs = ((seat, position.rigs[seat]) for seat in ranked_seats)
    return [(seat, _format_standing(display_rules, rig), not rig.is_running) for seat, rig in ranked_rigs]
