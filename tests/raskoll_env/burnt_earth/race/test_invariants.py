"""Invariants of random play, checked with geometry that is independent of the kernels."""

from itertools import combinations, islice, pairwise
from math import dist
from types import SimpleNamespace

import numpy as np
import pytest

import raskoll_env as rk
from tests.raskoll_env.burnt_earth.race.helpers import get_legal_names, get_rig, iterate_random_steps, play_action
from tests.raskoll_env.burnt_earth.reference_geometry import RIG_RADIUS, measure_clearance, measure_distance_to_segment

CIRCUIT_NAMES = ["oval", "dogleg", "switchback", "random"]
GAME_CASES = [
    pytest.param({"mode": mode, "players": player_count, "track": track}, id=f"{mode}-{player_count}-{track}")
    for mode, tracks in [("race", CIRCUIT_NAMES), ("laps", CIRCUIT_NAMES), ("last_rig", ["arena", "random"])]
    for player_count in (2, 4, 8)
    for track in tracks
]
COMBAT_RULES = {"loadout": "random", "budget": 10, "ceasefire_rounds": 0}
ARENA_WITH_A_PIT = {
    "mode": "last_rig",
    "tracks.arena.tokens": [{"kind": "pit_zone", "at": [12, 12], "radius": 6}],
}
DISTANCE_TOLERANCE = 1e-6
PREVIEWED_PREFIXES = ["straight", "short", "hard", "drift"]
HEADING_NAMES = ["E", "NE", "N", "NW", "W", "SW", "S", "SE"]


class CollisionChecker:
    """Tracks rig locations through events, and asserts that no move intersects a wall or a rig."""

    def __init__(self, game):
        position = game.position()
        self.track = SimpleNamespace(**position["track"])
        self.locations = {seat_index: rig["at"] for seat_index, rig in enumerate(position["rigs"])}

    def check_events(self, game):
        ignored_seat = None
        for event in game.events:
            event_details = event.details
            if event.kind == "slingshot":
                ignored_seat = event_details["target"]
            elif event.kind in ("drive", "drag"):
                self.check_segment(event_details["seat"], event_details["at"], ignored_seat)
                ignored_seat = None
            elif event.kind == "destroyed":
                del self.locations[event_details["seat"]]
            elif event.kind == "switch" and event_details["switched"]:
                seat_index, target_seat, locations = event_details["seat"], event_details["target"], self.locations
                locations[seat_index], locations[target_seat] = locations[target_seat], locations[seat_index]
        assert all(
            dist(*location_pair) >= 2 * RIG_RADIUS - DISTANCE_TOLERANCE
            for location_pair in combinations(self.locations.values(), 2)
        )

    def check_segment(self, moving_seat, end_point, ignored_seat):
        start_point, self.locations[moving_seat] = self.locations[moving_seat], end_point
        if start_point == end_point:
            return
        assert (
            measure_clearance(self.track, *np.linspace(start_point, end_point, 60).T).min()
            >= RIG_RADIUS - DISTANCE_TOLERANCE
        )
        other_locations = [
            location for other_seat, location in self.locations.items() if other_seat not in (moving_seat, ignored_seat)
        ]
        if other_locations:
            assert (
                measure_distance_to_segment(*np.transpose(other_locations), start_point, end_point)[0].min()
                >= 2 * RIG_RADIUS - DISTANCE_TOLERANCE
            )


@pytest.mark.parametrize("rules", GAME_CASES)
def test_rigs_never_intersect_walls_or_rigs(rules):
    rules = rules | COMBAT_RULES | {"max_rounds": 120 // rules["players"]}
    for action, game in iterate_random_steps(rules, seed=len(str(rules))):
        if action is None:
            checker = CollisionChecker(game)
        else:
            checker.check_events(game)
    rigs = game.position()["rigs"]
    assert checker.locations == {seat_index: rig["at"] for seat_index, rig in enumerate(rigs) if rig["health"]}
    assert sum(game.returns) == pytest.approx(0, abs=1e-6)
    assert not any(rig["finished"] for rig in rigs), "random moves across the line must not complete a lap"


def complete_manoeuvre(game, action):
    """Return a copy of `game` after the manoeuvre `action` completes, and the moving seat's events."""
    game, moving_seat, events = game.copy(), game.player, []
    while True:
        events += play_action(game, action).events
        if game.done or game.player != moving_seat or not get_legal_names(game) & {"drive on", "stop"}:
            return game, [event for event in events if event.details.get("seat") == moving_seat]
        action = "drive on" if "drive on" in get_legal_names(game) else "stop"


@pytest.mark.parametrize("track", CIRCUIT_NAMES)
def test_preview_features_match_actual_move(track):
    high_health_rules = {f"factions.{name}.health": 20 for name in rk.load_rules("race").factions}
    rules = {
        "track": track,
        "players": 8,
        "max_rounds": 14,
        "skid_spin": 0,
        "drift_spin": 0,
    } | high_health_rules
    games = (game for _, game in iterate_random_steps(rules, 0) if "straight" in get_legal_names(game))
    for game in islice(games, 0, None, 3):
        names = [feature.name for feature in game.ruleset.layout.features]
        features = dict(zip(names, game.observe().tolist(), strict=True))
        initial_rig = get_rig(game, game.player)
        heading_vector = np.exp(1j * np.pi / 4 * HEADING_NAMES.index(initial_rig["heading"]))
        for action in set().union(*(get_legal_names(game, prefix) for prefix in PREVIEWED_PREFIXES)):
            next_game, events = complete_manoeuvre(game, action)
            final_rig = get_rig(next_game, game.player)
            displacement = 4 * (complex(*final_rig["at"]) - complex(*initial_rig["at"])) / heading_vector
            previewed_values = [
                features[f"preview[{action}].{feature_suffix}"] for feature_suffix in ("ahead", "left", "gain")
            ]
            actual_values = [
                displacement.real,
                displacement.imag,
                4 * (final_rig["progress"] - initial_rig["progress"]),
            ]
            assert previewed_values == pytest.approx(np.clip(actual_values, -48, 48), abs=0.55)
            contacts = [event.details["met"] for event in events if event.kind == "contact"]
            has_crashed = any(event.details.get("cause") == "crash" for event in events)
            contact = 0 if not contacts else -1 - has_crashed if contacts == ["wall"] else 1
            assert features[f"preview[{action}].contact"] == contact


def replace_rival_hands(game, viewer_seat):
    """Return a copy of `game` with the same dice, in which each rival of `viewer_seat` holds different cards."""
    position = game.position()
    for seat_index, rig in enumerate(position["rigs"]):
        if seat_index != viewer_seat:
            rig["hand"] = ["nitro" if card == "field_patch" else "field_patch" for card in rig["hand"]]
    alternative_game = rk.Game("race", game.ruleset.rules, position=position)
    alternative_game.restore_dice(game.get_saved_dice())
    return alternative_game


def get_visible_state(game, viewer_seat):
    events = [event for event in game.events if viewer_seat in event.audience]
    return game.player, game.done, game.observe(viewer_seat).tolist(), events


@pytest.mark.parametrize("player_count", [2, 4, 8])
@pytest.mark.parametrize("mode", ["race", "laps", "last_rig"])
def test_hidden_hands_do_not_affect_visible_state(mode, player_count):
    rules = {"mode": mode, "players": player_count, "max_rounds": 6, "hand_size": 4} | COMBAT_RULES
    game_steps = [(action, game.copy()) for action, game in iterate_random_steps(rules, player_count)]
    for (_, game), (action, _) in islice(pairwise(game_steps), 0, None, player_count + 1):
        viewer_seat = game.player
        alternative_game = replace_rival_hands(game, viewer_seat)
        assert get_legal_names(alternative_game) == get_legal_names(game)
        assert alternative_game.fork(viewer_seat, seed=1) == game.fork(viewer_seat, seed=1)
        assert alternative_game.copy().ask("scripted") == game.copy().ask("scripted")
        assert get_visible_state(play_action(alternative_game, action), viewer_seat) == get_visible_state(
            play_action(game.copy(), action), viewer_seat
        )


@pytest.mark.parametrize("mode", ["race", "last_rig"])
def test_active_hand_does_not_leak_to_other_seats(mode):
    game_steps = iterate_random_steps({"mode": mode, "max_rounds": 8} | COMBAT_RULES, 0)
    movement_games = (game for _, game in game_steps if "straight" in get_legal_names(game))
    for game in islice(movement_games, 0, None, 2):
        viewer_seat = (game.player + 1) % 4
        alternative_game = play_action(replace_rival_hands(game, viewer_seat), "straight")
        assert get_visible_state(alternative_game, viewer_seat) == get_visible_state(
            play_action(game.copy(), "straight"), viewer_seat
        )


@pytest.mark.parametrize("card_visibility", ["hidden", "open"])
def test_deal_event_audience_follows_cards_rule(card_visibility):
    game = rk.Game("race", {"cards": card_visibility}, seed=0)
    deal_events = [event for event in game.events if event.kind == "deal"]
    assert len(deal_events) == 8
    for event in deal_events:
        assert event.audience == ((event.details["seat"],) if card_visibility == "hidden" else (0, 1, 2, 3))
        assert len(event.dice) == 1
    alternative_game = replace_rival_hands(game, 0)
    assert np.array_equal(alternative_game.observe(0), game.observe(0)) == (card_visibility == "hidden")
    assert (alternative_game.fork(0, seed=1) == game.fork(0, seed=1)) == (card_visibility == "hidden")


def test_random_loadouts_cover_all_items_and_events():
    rules = rk.load_rules("race")
    equipment = {*rules.factions, *rules.stars, *rules.upgrades, "buzzsaw_blades", "ramspike"}
    equipment -= {"shortcut_map"}
    usable_weapons = {*rules.weapons} - {"buzzsaw_blades", "ramspike", "oil_spewer", "boom_barrels"}
    event_values = {
        *(
            "spike_strip",
            "oil_slick",
            "boom_barrel",
            "jump_ramp",
            "repair_bay",
            "crash",
            "ram_boost",
        ),
        *("nitro", "field_patch", "dead_eye", "caltrops", "evasive", "handbrake"),
        *("dust_storm", "oil_leak", "falling_junk", "overheat", "a_god_notices", "windfall"),
        *("pivot", "drift", "slingshot", "ram", "stunt", "spin_out", "salvage", "overtake"),
        *("repair", "reload", "recruit", "smoke", "explosion", "board", "melee", "eject"),
        *("immobilise", "drag", "armour", "wheel", "out_of_control", "hijack", "tinkering"),
    }
    uncovered_names = equipment | usable_weapons | event_values
    for seed in range(1000):
        mode = ARENA_WITH_A_PIT if seed % 2 else {"track": "random"}
        for action, game in iterate_random_steps({"loadout": "random", "players": 8} | mode, seed):
            if action is None:
                for rig in game.position()["rigs"]:
                    build = {rig["faction"], rig["star"], *rig["upgrades"], *rig["mounts"]}
                    uncovered_names -= build & equipment
            for event in game.events:
                if event.kind != "deal":
                    uncovered_names -= {event.kind, *map(str, event.details.values())}
        if not uncovered_names:
            break
    assert not uncovered_names
