"""Abilities in all three games: validation, stored forms, text, and invariants under random abilities."""

import random
import warnings

import pytest

import raskoll_env as rk
from raskoll_env.burnt_earth.ability_schema import FootAbility, RoadAbility
from raskoll_env.core.abilities.terms import get_term_name
from raskoll_env.core.rules.game_spec import get_spec

GAMES = ("race", "skirmish", "campaign")
SHORT_RULES = {
    "race": {"loadout": "random", "max_rounds": 5, "ceasefire_rounds": 0, "players": 3},
    "skirmish": {"loadout": "random", "max_rounds": 4, "players": 3},
    "campaign": {"players": 2, "max_rounds": 2, "schedule": ["last_rig", "skirmish"], "loadout": "random"},
}


def make_rules(**ability):
    return {"abilities": {"knack": {"who": "everyone"} | ability}}


@pytest.mark.parametrize(
    ("game", "ability", "expected_message"),
    [
        (
            "race",
            {"when": ["carrying"], "move": -2},
            "'carrying' does not apply to .*; choose from attacking, defending",
        ),
        ("campaign", {"brawl": 1}, "'brawl' does not apply to .*; choose from .*to_hit"),
        ("skirmish", {"skid": 1}, "'skid' does not apply to Skirmish; choose from"),
        ("skirmish", {"reroll": ["move"]}, "'move' does not apply to .*; choose from to_hit, contest"),
        ("race", {"wins_ties": ["to_hit"]}, "choose from contest"),
        ("race", {"on": "pick_up", "heal": 1}, "choose from none, activation, win"),
        ("race", {"to_hit": -1, "when": ["defending"]}, "to_hit can never apply .*to_hit while attacking"),
        ("race", {"skid": 1, "affects": "opponent"}, "skid can never apply .*skid with no opponent"),
        ("race", {"damage": 1, "during": ["skid"]}, "damage can never apply"),
        ("race", {"on": "hit", "heal": 1, "during": ["move"]}, 'on = "hit" can never apply'),
        ("race", {"on": "removed", "heal": 1}, "heal needs another value of affects"),
        ("skirmish", {"on": "removed", "scrap": 1, "when": ["attacking"]}, "cannot have during, attacking"),
        ("skirmish", {"on": "win", "push": 1}, 'push cannot have affects = "holder"'),
        ("race", {"damage": -1, "when": ["defending"]}, 'add affects = "opponent"'),
        ("race", {"on": "activation", "heal": 1, "when": ["stunned"]}, "a stunned piece does not activate"),
        ("race", {"move": 1, "reroll": ["move"], "uses_per_game": 3}, "must be in a separate ability"),
        ("race", {"range": 2, "uses_per_game": 1}, "range cannot have uses_per_game"),
    ],
)
def test_term_without_a_meaning_is_rejected(game, ability, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        rk.load_rules(game, make_rules(**ability))


def test_unknown_name_in_a_row_is_rejected():
    with pytest.raises(ValueError, match=r"weapons\.rifle\.abilities: unknown ability 'nack'.*knack"):
        rk.load_rules("race", make_rules(move=1) | {"weapons": {"rifle": {"abilities": ["nack"]}}})


@pytest.mark.parametrize(
    ("game", "ability", "other_rules", "expected_reason"),
    [
        ("race", {"move": 1, "affects": "allies"}, {}, "allies only in a scenario"),
        ("race", {"contest": 1}, {"boarding": False}, "has the roll contest"),
        ("campaign", {"skid": 1}, {"schedule": ["skirmish"]}, "has the roll skid"),
        ("skirmish", {"move": 1, "from_round": 9}, {}, "ends by round 8"),
        ("skirmish", {"move": 1, "who": "listed"}, {"factions.chrome_lords.abilities": ["knack"]}, "nobody has it"),
        ("race", {"contest": 1, "who": "listed"}, {"weapons.rifle.abilities": ["knack"]}, "not used in the roll"),
        ("race", {"move": 1, "when": ["outnumbered"]}, {"players": 2}, "needs two enemies"),
        ("skirmish", {"move": 1, "when": ["stunned"]}, {}, "no ability stuns"),
        ("skirmish", {"move": 1, "who": "listed"}, {"weapons.nail_spitter.abilities": ["knack"]}, "the wreck's gun"),
        (
            "race",
            {"reroll": ["to_hit"], "who": "listed"},
            {"weapons.flame_belcher.abilities": ["knack"]},
            "hits_on is 1",
        ),
        (
            "race",
            {"on": "win", "affects": "opponent", "stun": True, "who": "listed"},
            {"weapons.oil_spewer.abilities": ["knack"]},
            "not used in the roll",
        ),
        ("race", {"range": 1, "who": "listed"}, {"weapons.whip_chain.abilities": ["knack"]}, "only to guns"),
    ],
)
def test_ability_that_the_other_rules_disable_is_reported(game, ability, other_rules, expected_reason):
    with pytest.warns(rk.IneffectiveRuleWarning, match=expected_reason):
        rk.load_rules(game, make_rules(**ability) | other_rules)


@pytest.mark.parametrize("game", GAMES)
def test_rules_without_abilities_store_no_trace_of_them(game):
    assert "abilities" not in rk.load_rules(game).model_dump_json()


@pytest.mark.parametrize("game", GAMES)
def test_abilities_keep_the_spaces(game):
    assert rk.Game(game, make_rules(move=1)).ruleset.layout == rk.Game(game).ruleset.layout


@pytest.mark.parametrize("game", GAMES)
def test_glossary_states_each_ability_and_its_terms(game):
    ability = {"on": "win", "during": ["to_hit"], "affects": "opponent", "stun": True, "uses_per_game": 1}
    rules = rk.load_rules(game, {"abilities": {"shock_rounds": ability}, "weapons.rifle.abilities": ["shock_rounds"]})
    glossary, text = get_spec(game).controls.build_glossary(rules), "its opponent is stunned. Once a game."
    assert glossary["Abilities"]["Shock Rounds"] == f"When it wins a roll to hit, {text} It comes with Rifle."
    assert f"Shock Rounds: When it wins a roll to hit, {text}" in glossary["Weapons"]["Rifle"]
    assert list(glossary["Terms in abilities"]) == ["Stunned"]


@pytest.mark.parametrize("game", ["race", "skirmish"])
def test_captions_list_the_remaining_uses(game):
    current_game = rk.Game(game, make_rules(to_hit=1, uses_per_game=2), 0)
    captions = get_spec(game).controls.build_captions(current_game.rules, current_game.position(), None)
    assert "Abilities: Knack (2 uses left)." in next(iter(captions.values()))


def test_uses_per_game_return_in_each_game_of_a_campaign():
    rules = make_rules(on="activation", scrap=1, uses_per_game=1) | SHORT_RULES["campaign"] | {"deploy": "fixed"}
    game = rk.Game("campaign", rules, 0)
    events = list(game.events)
    while not game.done:
        game.step(game.ask("scripted"))
        events += game.events
    uses = [event.details for event in events if event.kind == "ability"]
    race_seats = sorted(details["seat"] for details in uses if details["part"] == "race")
    characters = [(details["seat"], details["role"]) for details in uses if details["part"] == "skirmish"]
    assert race_seats == [0, 1]
    assert len(characters) == len(set(characters)) >= 2


def test_scripted_bot_buys_an_upgrade_for_its_ability():
    def count_purchases(bonus):
        rules = {"abilities": {"knack": {"move": bonus}}, "upgrades": {"wings": {"cost": 1, "abilities": ["knack"]}}}
        game = rk.Game("race", rules | {"loadout": "shop", "players": 2}, 0)
        while game.position()["phase"] == "shop":
            game.step(game.ask("scripted"))
        return sum("wings" in rig["upgrades"] for rig in game.position()["rigs"])

    assert [count_purchases(bonus) for bonus in (2, -2)] == [2, 0]


def sample_ability(rng, ability_class):
    """Return the keys of a random valid ability that everyone has."""
    vocabulary = ability_class.VOCABULARY
    while True:
        ability = {"who": "everyone", "affects": rng.choice(["holder", "opponent", "allies", "enemies"]), "within": 12}
        ability["when"] = [get_term_name(name) for name in rng.sample(sorted(vocabulary.conditions), rng.randrange(2))]
        terms = vocabulary.modifiers
        if rng.random() < 0.6:
            ability["on"], terms = get_term_name(rng.choice(sorted(vocabulary.triggers))), vocabulary.effects
        for key in rng.sample(sorted(terms), 2):
            low, high = terms[key].bounds
            amount = True if high == 1 else rng.randint(max(low, -3), 3)
            rolls = [get_term_name(roll) for roll in terms[key].rolls]
            ability[get_term_name(key)] = [rng.choice(rolls)] if rolls else amount
        try:
            ability_class.model_validate(ability)
        except ValueError:
            continue
        return ability


def create_random_game(game, seed):
    rng = random.Random(seed)
    abilities = [sample_ability(rng, FootAbility if game == "skirmish" else RoadAbility) for _ in range(10)]
    for ability in abilities[:4]:
        if not ability.keys() & {"range", "resilience"} and ability.get("reroll") != ["move"]:
            ability |= {"uses_per_round": 1, "uses_per_game": 3}
    rules = SHORT_RULES[game] | {"abilities": {f"knack_{index}": row for index, row in enumerate(abilities)}}
    with warnings.catch_warnings(action="ignore", category=rk.IneffectiveRuleWarning):
        return rk.Game(game, rules, seed)


def check_random_game(game_name, seed):
    """Play a game under random abilities, check each position, and return the kinds of its events."""
    game, event_kinds = create_random_game(game_name, seed), set()
    features = game.ruleset.layout.features
    for step_index in range(2000):
        event_kinds |= {event.kind for event in game.events}
        position, observation = game.position(), game.observe().tolist()
        loaded_game = rk.Game(game_name, game.rules, 0, position)
        assert (loaded_game.position(), loaded_game.observe().tolist()) == (position, observation)
        assert all(feature.low <= value <= feature.high for feature, value in zip(features, observation, strict=True))
        if game.done:
            return event_kinds
        assert list(loaded_game.legal_actions()) == list(game.legal_actions())
        game.step(game.ask("scripted" if step_index % 4 else "random"))
    pytest.fail("the game did not end")


@pytest.mark.parametrize("game", GAMES)
def test_positions_round_trip_and_observations_stay_in_bounds_under_random_abilities(game):
    event_kinds = set().union(*(check_random_game(game, seed) for seed in range(4)))
    assert event_kinds >= {"ability", "stun", "bonus_move"}


@pytest.mark.parametrize("game_name", GAMES)
def test_saved_game_and_replay_keep_the_abilities(game_name, tmp_path):
    game = create_random_game(game_name, 1)
    replay = rk.Replay.play(game, ["scripted"] * game.num_players)
    replay.save(tmp_path / "replay.json")
    final_game = rk.Replay.load(tmp_path / "replay.json").simulate()
    final_game.save(tmp_path / "game.json")
    loaded_game = rk.Game.load(tmp_path / "game.json")
    assert (loaded_game.done, loaded_game.rules, loaded_game.position()) == (True, game.rules, final_game.position())
