"""Skull-Bash's controls against the effects of their actions."""

import random
import re
from typing import get_args

import pytest

import raskoll_env as rk
from raskoll_env.skull_bash.rendering.glossary import SKILL_TEMPLATES
from raskoll_env.skull_bash.schema import SkillName
from raskoll_experiments.play.choices import compute_odds, list_choices, list_route_choices
from tests.raskoll_env.skull_bash.ability_examples import give_to_everyone, sample_ability_rules
from tests.support.play_sessions import build_pit_game, create_session

SMALL_RULES = {"width": 5, "length": 7, "start_rows": 2, "team_size": 4, "max_rounds": 4}
EDITION_CASES = [
    ("pit_brawl", SMALL_RULES),
    ("league", SMALL_RULES),
    ("league", {**SMALL_RULES, "grid": "hex"}),
]
TARGET_DETAILS = {  # by action type: the event and the detail that record the action's target
    "move": ("move", "square"),
    "place": ("place", "square"),
    "push": ("push", "square"),
    "brawl": ("brawl", "enemy"),
    "pass": ("pass", "mate"),
    "activate": ("activate", "basher"),
}


def iterate_positions(name, rules, game_count=12):
    for seed in range(game_count):
        game, rng = rk.Game(name, rules, seed), random.Random(seed)
        while not game.done:
            yield game
            legal_names = [game.action_name(action) for action in game.legal_actions()]
            game.step(
                "pick up" if "pick up" in legal_names else rng.choice([game.ask("scripted"), rng.choice(legal_names)])
            )


@pytest.mark.parametrize(("name", "rules"), EDITION_CASES)
def test_choice_element_matches_action_target(name, rules):
    checked_types = set()
    for game in iterate_positions(name, rules):
        for choice in list_choices(game):
            action_type = choice["action"].split()[0]
            assert (choice["spot"] is not None) == (action_type in TARGET_DETAILS)
            next_game = game.copy()
            next_game.step(choice["action"], dice=[6, 1] * 8 if action_type == "move" else None)
            event_kind, detail_key = TARGET_DETAILS.get(action_type, (None, None))
            if targets := [event.details[detail_key] for event in next_game.events if event.kind == event_kind]:
                assert next_game.done or choice["spot"].split(":")[1] == "{},{}".format(*targets[-1])
                checked_types.add((action_type, game.player))
    assert checked_types == {(action_type, seat) for action_type in TARGET_DETAILS for seat in (0, 1)}


@pytest.mark.parametrize(("name", "rules"), EDITION_CASES)
def test_every_decision_has_prompt_and_visible_elements(name, rules):
    for game in iterate_positions(name, rules, game_count=2):
        element_ids = re.findall(r'data-spot="([^"]+)"', game.svg(game.player))
        choices = list_choices(game)
        assert {choice["spot"] for choice in choices} <= {None, *element_ids}
        assert len({choice["label"] for choice in choices}) == len(choices)
        assert game.ruleset.spec.controls.format_prompt(game.rules, game.position())


@pytest.mark.parametrize(("name", "rules"), EDITION_CASES)
def test_every_decision_under_random_abilities_has_text(name, rules):
    for game in iterate_positions(name, sample_ability_rules(name, rules, seed=1), game_count=1):
        controls, choices = game.ruleset.spec.controls, list_choices(game)
        assert len({choice["label"] for choice in choices}) == len(game.legal_actions())
        assert controls.format_prompt(game.rules, game.position())
        assert sum(get_odds_by_text(game, choices[0]["action"]).values()) == pytest.approx(1)


def test_notes_odds_and_captions_follow_abilities():
    rules = give_to_everyone(when=["carrying"], brawl=1, extra_die=["brawl"], **{"pass": 2})
    game = build_pit_game("pit_brawl", rules)
    game.step("activate 0")
    notes = {choice["action"]: choice["note"] for choice in list_choices(game)}
    assert notes["brawl N"] == "2d6+1 against 1d6, counting Trick."
    assert notes["pass 1"] == "Caught on 2 or more on 1d6, counting Trick."
    assert get_odds_by_text(game, "brawl N")["Dog 0 wins, and may Push or Stun."] == pytest.approx(196 / 216)
    captions = game.ruleset.spec.controls.build_captions(game.rules, game.position(), 0)
    assert "Trick: While it is carrying the Skull, it has +1 in Brawls" in captions["basher:0,0"]


def get_odds_by_text(game, action):
    return {outcome["text"]: outcome["probability"] for outcome in compute_odds(game, action)}


def test_brawl_odds_have_three_outcomes():
    game = build_pit_game()
    game.step("activate 0")
    assert get_odds_by_text(game, "brawl N") == pytest.approx(
        {
            "Dog 0 wins, and may Push or Stun.": 15 / 36,
            "Blighter 0 wins, and may Push or Stun.": 15 / 36,
            "A tie. Dog 0 is stunned. Dog 0 loses the Skull. Blighter 0 is stunned.": 6 / 36,
        }
    )


def test_scatter_squares_merge_into_one_outcome():
    game = build_pit_game("league")
    game.step("activate 0")
    assert len(game.outcomes("pass 1")) > 10
    assert get_odds_by_text(game, "pass 1") == pytest.approx(
        {
            "The pass misses. The Skull scatters.": 30 / 36,
            "Dog 1 catches it. Dog 1 may run on.": 6 / 36,
        }
    )


def test_odds_exclude_next_initiative_roll():
    dogs, blighters = [{"square": [0, 0]}], [{"square": [9, 9], "activated": True}]
    game = rk.Game("pit_brawl", position={"bashers": [dogs, blighters]})
    game.step("activate 0")
    assert len(game.outcomes("end")) == 2
    assert get_odds_by_text(game, "end") == {"": 1}
    assert not any(choice["risky"] for choice in list_choices(game))


def test_move_into_contest_is_risky():
    game = build_pit_game()
    game.step("activate 1")
    risky_by_action = {choice["action"]: choice["risky"] for choice in list_choices(game)}
    assert (risky_by_action["move E 2"], risky_by_action["move E 3"]) == (False, True)


def test_glossary_lists_skills_with_current_values():
    assert {"none", *SKILL_TEMPLATES} == set(get_args(SkillName))
    game = rk.Game("league", {"slam_tokens": 5, "archetypes.brawler.move": 9})
    cards = game.ruleset.spec.controls.build_glossary(game.rules)["Archetypes"]
    assert "Move 9" in cards["Brawler"]
    assert "5 Stunned Tokens" in cards["Brawler"]


def search_fewest_contests(game):
    """Return the fewest contests with which the mover reaches each square, by trying every legal leg in the game."""
    side, mover_index = game.player, game.position()["activation"]["mover"]
    contest_counts, queue, visited_states = {}, [(game, 0)], set()
    start_square = game.position()["bashers"][side][mover_index]["square"]
    for current_game, contest_count in queue:
        for name in map(current_game.action_name, current_game.legal_actions()):
            if name.startswith("move"):
                next_game = current_game.copy()
                next_game.step(name, dice=[6, 1] * 8)
                square = [event.details["square"] for event in next_game.events if event.kind == "move"][-1]
                next_count = contest_count + sum(event.kind == "contest" for event in next_game.events)
                spot = "square:{},{}".format(*square)
                if square != start_square:
                    contest_counts[spot] = min(contest_counts.get(spot, next_count), next_count)
                if next_game.key() not in visited_states:
                    visited_states.add(next_game.key())
                    queue.append((next_game, next_count))
    return contest_counts


@pytest.mark.parametrize("to_move", [0, 1])
@pytest.mark.parametrize(
    ("name", "rules"),
    [("pit_brawl", {"move": 4}), ("pit_brawl", {"movement": "straight"}), ("league", {}), ("league", {"grid": "hex"})],
)
def test_routes_reach_every_square_as_safely_as_any_legal_move(name, rules, to_move):
    archetype = {"archetype": "brawler"} if name == "league" else {}  # no contest Scraps it, which would free a square
    movers = [{"square": [5, 3 if to_move else 11], "carrying": True, **archetype}]
    enemies = [{"square": [x, y if to_move else 14 - y], **archetype} for x, y in [(5, 1), (7, 4), (2, 2)]]
    position = {"bashers": [enemies, movers] if to_move else [movers, enemies], "to_move": to_move}
    game = rk.Game(name, rules, 0, position | ({"rubble": [[4, 4], [4, 10]]} if archetype else {}))
    game.step("activate 0")
    clickable_moves = {choice["spot"]: choice for choice in (*list_choices(game), *list_route_choices(game))}
    arrivals = {
        spot: sum(outcome["probability"] for outcome in compute_odds(game, choice["action"]) if outcome["arrives"])
        for spot, choice in clickable_moves.items()
        if choice["role"] == "place"
    }
    expected_arrivals = {spot: (15 / 36) ** count for spot, count in search_fewest_contests(game).items()}
    assert arrivals == pytest.approx(expected_arrivals)
    assert all(clickable_moves[spot]["risky"] == (arrival < 0.99) for spot, arrival in arrivals.items())


def test_route_is_one_decision_and_stops_at_a_lost_contest():
    final_squares = set()
    for seed in range(8):
        session = create_session(build_pit_game().fork(seed=seed))
        session.act("activate 0")
        activated_game = session.game
        (route,) = (route for route in session.get_state()["routes"] if route["spot"] == "square:4,3")
        session.act(route["action"])
        final_squares.add(tuple(session.game.position()["bashers"][0][0]["square"]))
        session.undo()
        assert session.game == activated_game
    assert final_squares == {(5, 6), (4, 3)}


def get_choices_by_action(game, *actions):
    for action in actions:
        game.step(action, dice=[6, 1] * 4)
    return {choice["action"]: choice for choice in list_choices(game)}


def create_league_game(dog, enemy, **position_keys):
    return rk.Game("league", seed=0, position={"bashers": [[dog], [enemy]], "rubble": [], **position_keys})


def test_pass_is_friendly_and_states_its_roll():
    choices = get_choices_by_action(build_pit_game("league"), "activate 0")
    assert (choices["pass 1"]["friendly"], choices["brawl N"]["friendly"]) == (True, False)
    assert choices["pass 1"]["note"] == "Caught on 4 or less on 2d6."


def test_attack_names_its_modifiers():
    enemy = {"square": [5, 7], "archetype": "blocker", "guarding": True}
    choices = get_choices_by_action(create_league_game({"square": [5, 6], "archetype": "brawler"}, enemy), "activate 0")
    assert choices["brawl N"]["note"] == "1d6 against 2d6, counting Guard and Immovable Object."


def test_second_action_warns_that_it_spends_the_sprint():
    dog, enemy = {"square": [5, 5], "archetype": "all_rounder"}, {"square": [5, 7], "archetype": "blocker"}
    game = create_league_game(dog, enemy, skull=[5, 6])
    assert not get_choices_by_action(game, "activate 0", "move N 1")["brawl N"]["warning"]
    attack = get_choices_by_action(game, "pick up")["brawl N"]
    assert attack["label"] == "Attack Blighter 0 (Unpredictable Sprint)"
    assert "only once a game" in attack["warning"]


def test_dash_is_named_and_can_be_declined():
    dog, enemy = {"square": [5, 6], "archetype": "skull_runner"}, {"square": [0, 14], "archetype": "blocker"}
    game = create_league_game(dog, enemy, skull=[5, 6])
    choices = get_choices_by_action(game, "activate 0", "pick up")
    assert choices["end"]["label"] == "Decline the Evasive Dash"
    assert choices["move N 1"]["note"] == "This uses up its Evasive Dash."
    assert get_choices_by_action(game, "move N 1")["end"]["label"] == "Stay here, and end the Evasive Dash"


def test_league_shows_running_score_and_dominion():
    dogs = [{"square": square, "archetype": "blocker"} for square in ([0, 2], [1, 1], [2, 0])]
    blighters = [{"square": [9, 9], "archetype": "blocker"}, {"scrapped": True, "archetype": "blocker"}]
    game = rk.Game("league", seed=0, position={"bashers": [dogs, blighters], "rubble": []})
    view = create_session(game).get_state()["view"]
    assert view["status"] == "Round 1 of 8. Points: Dogs 6, Blighters 0"
    assert view["board"].count('stroke-dasharray="3 3"') == 3
