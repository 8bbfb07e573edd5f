"""The race's controls against the effects of their actions, and hidden hands."""

import json
from contextlib import suppress

import pytest

import raskoll_env as rk
from raskoll_env.burnt_earth.conversion import list_enum_names
from raskoll_env.burnt_earth.kernels.catalogue import Delivery, Effect, Trait
from raskoll_env.burnt_earth.kernels.terrain import TokenKind
from raskoll_env.burnt_earth.race.event_types import EventCard
from raskoll_env.burnt_earth.race.rendering import glossary
from raskoll_env.burnt_earth.race.rendering.controls import CONTROLS
from raskoll_env.burnt_earth.race.rendering.previews import ActionPreviewer
from raskoll_env.burnt_earth.race.state import Card
from raskoll_env.burnt_earth.rendering.glossary import DELIVERY_TEMPLATES, EFFECT_TEMPLATES, TRAIT_TEMPLATES
from raskoll_experiments.play.choices import compute_odds, list_choices
from tests.raskoll_experiments.play.test_all_games import assert_playable
from tests.support.play_sessions import build_race, build_rig, create_session, iterate_decisions

COMBAT_RULES = {"players": 6, "loadout": "random", "budget": 12, "ceasefire_rounds": 0, "max_rounds": 8}
FULL_CREW = [{"role": role} for role in ("driver", "gunner", "passenger")]
ALL_SIXES_DICE = [6] * 8


def get_choices_by_action(game):
    return {choice["action"]: choice for choice in list_choices(game)}


def simulate_drive(game, action):
    """Return the waypoints of `action` if no skid fails and the rig does not stop early."""
    game, seat, waypoints = game.copy(), game.player, []
    while True:
        game.step(action, ALL_SIXES_DICE)
        for event in game.events:
            if event.kind in ("roll", "round"):
                return waypoints
            if event.kind == "drive" and event.details["seat"] == seat:
                waypoints.append(event.details["at"])
        if game.position()["phase"] != "stopping":
            return waypoints
        action = "drive on"


@pytest.mark.parametrize("track", ["oval", "random"])
def test_preview_ends_at_rig_destination(track):
    comparison_count = 0
    for game in iterate_decisions("race", {"loadout": "mirror", "track": track, "max_rounds": 10}):
        viewport = ActionPreviewer.get_cached(game.ruleset.rules, game.position()).table_view
        for action, choice in get_choices_by_action(game).items():
            preview = choice["preview"]
            is_jump = "Jump Ramp" in choice["note"]  # a hazard can destroy the rig before the jump
            if preview and preview["end"] and not is_jump and (waypoints := simulate_drive(game, action)):
                assert preview["end"] == viewport.to_pixels(waypoints[-1])
                comparison_count += 1
    assert comparison_count > 200


def test_preview_route_bends_on_rough_ground():
    rough_tokens = [{"kind": "rough_ground", "at": [22, 2], "radius": 1.5}]
    game = build_race(build_rig((20, 2)), build_rig((4, 12)), tokens=rough_tokens)
    viewport = ActionPreviewer.get_cached(game.rules, game.position()).table_view
    route = get_choices_by_action(game)["drift left"]["preview"]["route"]
    assert route == viewport.format_path([(20, 2), *simulate_drive(game, "drift left")])


def test_notes_follow_abilities():
    ability = {"who": "everyone", "skid": -1, "to_hit": 1, "damage": 2, "reroll": ["to_hit"]}
    rigs = [build_rig((20, 4), mounts=["nail_spitter"]), build_rig((25, 4))]

    def get_note(action, **position):
        rules = {"players": 2, "abilities": {"knack": ability}}
        return get_choices_by_action(rk.Game("race", rules, 0, {"rigs": rigs, "round": 4} | position))[action]["note"]

    assert get_note("pivot left", turn={"speed": 6}) == "Spins out on 3 or less."
    assert "Spins out on 2 or less." in get_note("hard left 1/4", turn={"speed": 6})
    assert get_note("fire mount 0 at rival 0", phase="act") == "Hits on 3+ (89%), for 3 damage."


def test_note_reports_spin_crash_and_hazard():
    spike_tokens = [{"kind": "spike_strip", "at": [25, 4]}]
    choices = get_choices_by_action(build_race(build_rig((20, 4)), build_rig((4, 12)), tokens=spike_tokens))
    straight_choice, hard_turn_choice, short_turn_choice = (
        choices[entry] for entry in ("straight", "hard left 1/4", "short left 1/4")
    )
    assert straight_choice["note"] == 'Gains 6" of the lap. Crosses: Spike Strip.'
    assert hard_turn_choice["note"] == 'Gains 1.5" of the lap. Spins out on a 1. Crashes, for 1 damage.'
    risk_flags = [
        (entry["risky"], entry["harmful"]) for entry in (straight_choice, hard_turn_choice, short_turn_choice)
    ]
    assert risk_flags == [(False, True), (True, True), (False, False)]


def test_slingshot_preview_ends_at_landing():
    game = build_race(build_rig((20, 4)), build_rig((23, 4)))
    game.step("straight")
    viewport = ActionPreviewer.get_cached(game.rules, game.position()).table_view
    for action in ("slingshot left", "slingshot right"):
        assert get_choices_by_action(game)[action]["preview"]["end"] == viewport.to_pixels(
            simulate_drive(game, action)[-1]
        )


def test_attack_choice_matches_target_and_hit_number():
    action_words = set()
    for game in iterate_decisions("race", COMBAT_RULES, game_count=2):
        for choice in (entry for entry in assert_playable(game) if entry["role"] == "target"):
            next_game = game.copy()
            next_game.step(choice["action"])
            event_kinds = ("attack", "ram", "board")
            events_by_element = {
                f"rig:{event.details['target']}": event for event in next_game.events[::-1] if event.kind in event_kinds
            }
            event = events_by_element[choice["spot"]]
            if event.kind == "attack":
                assert f"Hits on {event.details['need']}+" in choice["note"]
            action_words |= set(choice["action"].split())
    assert action_words >= {"fire", "shoots", "of", "ram"}


def test_rare_choices_are_listed():
    damaged_keys = {"health": 1, "mounts": ["molotovs", "oil_spewer"], "spent": [0], "scrap": 1}
    wounded_gunner = {"role": "gunner", "status": "out_of_action"}
    crew = [{"role": "driver", "blade": "whip_chain"}, wounded_gunner, FULL_CREW[2]]
    active_rig = build_rig((20, 4), crew=crew, upgrades=["smoke_chutes"], hand=list_enum_names(Card), **damaged_keys)
    tokens = [{"kind": enum_type, "at": [20, 4]} for enum_type in ("pit_zone", "scrap_pile")]
    game = build_race(active_rig, build_rig((22, 4)), tokens=tokens, phase="act")
    assert {choice["label"] for choice in assert_playable(game)} >= {
        *("Repair", "Reload the Molotovs", "Recruit a Gunner", "Salvage", "Use the Oil Spewer"),
        *("Driver's Whip Chain at Blue", "Board Blue", "Open the Smoke Chutes"),
        *("Play Nitro", "Play Dead Eye", "Play Handbrake, right 90\u00b0"),
    }


def test_duplicate_weapons_have_distinct_labels():
    active_rig = build_rig((20, 4), mounts=["nail_spitter"] * 2)
    choices = assert_playable(build_race(active_rig, build_rig((24, 4)), phase="act"))
    assert "Second Nail Spitter at Blue" in {choice["label"] for choice in choices}


def test_shot_odds_exclude_next_turn():
    shooter_rig = build_rig((20, 4), mounts=["nail_spitter"])
    game = build_race(shooter_rig, build_rig((24, 4)), phase="act", order=[1, 0])
    responses = {entry["text"]: entry["probability"] for entry in compute_odds(game, "fire mount 0 at rival 0")}
    assert responses == pytest.approx({"Blue takes 1 damage.": 0.5, "": 0.5})


def test_melee_defender_decides_out_of_turn():
    game = build_race(build_rig((20, 4), crew=FULL_CREW), build_rig((22, 4)), phase="act")
    game.step("board rival 0", [6, 2, 6])
    state = create_session(game, ("scripted", "human")).get_state()
    assert state["prompt"].startswith("You won the melee")
    assert [choice["label"] for choice in state["choices"]] == ["Wound", "Eject"]


def test_shop_has_element_for_every_item():
    row = {"range": 9, "hits_on": 3, "traits": ["one_use"], "cost": 1}
    rules = {"loadout": "shop", "weapons": {"bolt_thrower": row}, "max_rounds": 1}
    element_ids = {entry["spot"] for game in iterate_decisions("race", rules, 2) for entry in assert_playable(game)}
    assert element_ids >= {"offer:bolt_thrower", "offer:truck", "offer:chrome_lords", "offer:passenger"}
    assert CONTROLS.build_glossary(rk.load_rules("race", rules))["Weapons"]["Bolt Thrower"] == (
        'Mounted gun: range 9", hits on 3+, 1 damage. One use, until you reload it in a Pit Zone. 1 Scrap.'
    )


def test_glossary_covers_all_terms_with_current_values():
    terms_by_enum = {
        Delivery: DELIVERY_TEMPLATES,
        Trait: TRAIT_TEMPLATES,
        Effect: EFFECT_TEMPLATES,
        TokenKind: glossary.TOKEN_TERMS,
    }
    for enum_type, terms in (terms_by_enum | {Card: glossary.CARD_TERMS, EventCard: glossary.EVENT_CARD_TERMS}).items():
        assert tuple(terms) == list_enum_names(enum_type)
    sections = CONTROLS.build_glossary(rk.load_rules("race", {"spike_damage": 4, "cards": "off"}))
    assert sections["Tokens"]["Spike Strip"].startswith("4 damage")
    assert "Tactical Cards" not in sections


def test_item_text_quotes_rolls_and_drawbacks_in_force():
    rule_changes = {"booster_damage": 3, "armour_target": 5, "backfire_damage": 2, "harpoon": "until_4plus"}
    sections = CONTROLS.build_glossary(rk.load_rules("race", rule_changes))
    assert sections["Upgrades"]["Jury-Rigged Booster"] == (
        "Once a game, before you roll, you may add 2d6 to your move. Your rig then takes 3 damage. "
        "1 Scrap. Gearhead Goblins only."
    )
    assert "on 5+ you take 1 less damage" in sections["Upgrades"]["Patchwork Armour"]
    assert "its own user takes 2 damage. It replaces its carrier's Pistol. Free." in sections["Weapons"]["Thrown Junk"]
    assert "loses its moves until it rolls 4+. 2 Scrap. It needs a Truck." in sections["Weapons"]["Harpoon Gun"]


def test_boarding_odds_separate_the_fall():
    game = build_race(build_rig((20, 4), crew=FULL_CREW), build_rig((22, 4)), phase="act")
    odds = {outcome["text"]: outcome["probability"] for outcome in compute_odds(game, "board rival 0")}
    assert odds["Your Passenger falls, and is Out of Action."] == pytest.approx(1 / 6)
    assert odds["Your Passenger stays where it is."] == pytest.approx(2 / 6)
    assert sum(chance for text, chance in odds.items() if "lands aboard" in text) == pytest.approx(1 / 2)


@pytest.mark.parametrize(("health", "has_warning"), [(1, True), (2, False)])
def test_fatal_booster_and_crash_need_confirmation(health, has_warning):
    rigs = build_rig((20, 4), upgrades=["jury_rigged_booster"], health=health), build_rig((4, 12))
    game = build_race(*rigs, phase="roll")
    booster_choice = get_choices_by_action(game)["boost"]
    assert (booster_choice["harmful"], bool(booster_choice["warning"])) == (True, has_warning)
    assert compute_odds(game, "boost")[0]["probability"] == pytest.approx(27 / 216)
    assert bool(get_choices_by_action(build_race(*rigs))["hard left 1/4"]["warning"]) == has_warning


def test_arrival_counts_skids_after_an_optional_stop():
    game = build_race(build_rig((20, 2)), build_rig((4, 12)), tokens=[{"kind": "repair_bay", "at": [22.5, 2]}])
    stopped_game = game.copy()
    stopped_game.step("drift left")
    assert stopped_game.position()["phase"] == "stopping"
    outcomes = compute_odds(game, "drift left")
    assert sum(outcome["probability"] for outcome in outcomes if outcome["arrives"]) == pytest.approx(25 / 36)


def create_shop_game(*actions):
    game = rk.Game("race", {"loadout": "shop", "players": 2}, seed=0)
    for action in ("join chrome_lords", "chassis light_racer", *actions):
        game.step(action)
    return game


def test_purchase_that_replaces_a_gun_needs_confirmation():
    assert get_choices_by_action(create_shop_game())["buy thrown_junk"]["warning"] == ""  # the carrier is asked next
    choices = get_choices_by_action(create_shop_game("buy rifle", "give gunner"))
    assert choices["buy thrown_junk"]["warning"] == "It replaces the Driver's Pistol."


def test_shop_states_limits_and_why_an_offer_is_unavailable():
    game = create_shop_game("buy nail_spitter", "buy molotovs", "buy reflex_boosters")
    sheet = create_session(game).get_state()["view"]["sheet"]
    reasons = {card["title"]: card["chips"][0]["text"] for card in sheet["cards"] if card["muted"]}
    assert "A rig has 2 mounts" in sheet["note"]
    assert [reasons[title] for title in ("Pulse Lance", "Reflex Boosters", "Veyra the Veil")] == [
        *("No free mount", "You have it already", "Not enough Scrap")
    ]
    available_spots = {card["spot"] for card in sheet["cards"] if not card["muted"]}
    assert available_spots == {choice["spot"] for choice in list_choices(game)} - {None}


def build_race_with_hands(*hands, **position_keys):
    rigs = (build_rig((20 + 3 * seat, 4), hand=hand) for seat, hand in enumerate(hands))
    return build_race(*rigs, phase="act", **position_keys)


def collect_responses(session):
    responses = [session.get_state()]
    with suppress(ValueError):
        responses += [session.get_hint(), *(session.compute_odds(entry["action"]) for entry in responses[0]["choices"])]
    return json.dumps(responses)


@pytest.mark.parametrize("rival_player", ["scripted", "human"])
@pytest.mark.parametrize("to_move", [0, 1])
def test_responses_are_independent_of_rival_hand(rival_player, to_move):
    responses = set()
    for hand in (["nitro", "nitro"], ["evasive", "dead_eye"]):
        session = create_session(build_race_with_hands(["caltrops"], hand, to_move=to_move), ("human", rival_player))
        if session.handover == 0:
            session.reveal()
        responses.add(collect_responses(session))
    assert len(responses) == 1


def test_open_cards_need_no_handover():
    game = build_race_with_hands(["caltrops"], ["evasive"], rules={"cards": "open"})
    state = create_session(game, ("human", "human")).get_state()
    assert state["handover"] is None
    assert "Evasive" in state["captions"]["seat:1"]
    assert "Evasive" in state["svg"]


def test_commentary_hides_rival_deals():
    session = create_session(rk.Game("race", seed=0), ("scripted", "human", "scripted", "scripted"))
    deal_lines = [line["text"] for line in session.get_state()["commentary"] if "dealt" in line["text"]]
    assert [line.split()[0] for line in deal_lines] == ["Blue", "Blue"]


def test_download_keeps_own_hand_and_redeals_others():
    session = create_session(build_race_with_hands(["caltrops"], ["nitro"] * 6))
    saved_rigs = [session.fork_for_download().position()["rigs"] for _ in range(3)]
    assert all(rigs[0]["hand"] == ["caltrops"] for rigs in saved_rigs)
    assert any(rigs[1]["hand"] != ["nitro"] * 6 for rigs in saved_rigs)


def test_shared_screen_keeps_every_hand_through_save_and_resume():
    session = create_session(game := build_race_with_hands(["caltrops"], ["nitro"] * 6), ("human", "human"))
    session.resume(session.fork_for_download())
    assert session.game == game
    assert session.game.get_saved_dice().dice != game.get_saved_dice().dice


def test_shared_screen_hides_hand_while_agents_move():
    game = build_race_with_hands(["caltrops"], [], ["nitro"])
    session = create_session(game, ("human", "scripted", "human"))
    session.reveal()
    session.act("end")
    state = session.get_state()
    assert (state["player"], state["viewer"]) == (1, -1)
    assert "Caltrops" not in json.dumps([state["view"], state["captions"]])


def test_requests_are_rejected_before_reveal():
    session = create_session(build_race_with_hands(["caltrops"], ["evasive"]), ("human", "human"))
    for seat, change_session in [(0, lambda: session.act("end")), (1, session.undo), (0, lambda: None)]:
        assert (session.handover, session.get_state()["choices"]) == (seat, [])
        for request in (session.get_hint, lambda: session.compute_odds("end")):
            with pytest.raises(ValueError, match="take the screen first"):
                request()
        session.reveal()
        assert session.viewer == seat
        change_session()
    with pytest.raises(ValueError, match="nobody is waiting"):
        session.reveal()
