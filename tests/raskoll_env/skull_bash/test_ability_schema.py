"""The validation, storage and text of abilities."""

import pickle
import re
import warnings

import pytest

import raskoll_env as rk
from raskoll_env.core.abilities.description import describe_ability
from raskoll_env.core.rules.loader import export_rules
from tests.raskoll_env.skull_bash.ability_examples import ENCUMBERED, SKILL_COPIES, give_to_everyone, give_to_hero
from tests.raskoll_env.skull_bash.helpers import LEAGUE, get_basher, make_basher, play_actions


def test_rules_without_abilities_keep_their_stored_form(edition):
    rules = rk.load_rules(edition.name)
    assert not re.search('abilities|budget|cost"|cap"', rules.model_dump_json().replace("rubble_cost", ""))
    assert len({rk.load_rules("pit_brawl"), rk.load_rules("pit_brawl")}) == 1


def test_a_file_a_mapping_and_an_export_give_the_same_rules(edition, tmp_path):
    path = tmp_path / "encumbered.toml"
    path.write_text('[abilities.encumbered]\nwho = "everyone"\nwhen = ["carrying"]\nmove = -2\n')
    rules = rk.load_rules(edition.name, path)
    assert export_rules(edition.name, rules)["abilities"] == {"encumbered": ENCUMBERED}
    dotted_keys = {f"abilities.Encumbered.{key}": value for key, value in ENCUMBERED.items()}
    for same_rules in (dotted_keys, export_rules(edition.name, rules), pickle.loads(pickle.dumps(rules))):
        assert rk.load_rules(edition.name, same_rules) == rules
    assert rk.load_rules(edition.name, {"base": rules, "abilities.encumbered.move": -1}).abilities["encumbered"].when


@pytest.mark.parametrize(
    ("game", "ability", "message"),
    [
        (
            "league",
            {"when": ["carying"]},
            r"unknown condition 'carying' \(did you mean 'carrying'\?\); choose from attacking, .*not_last",
        ),
        ("league", {"speed": 1}, "unknown key 'speed'; choose from .*move, brawl, contest"),
        ("league", {"on": "goal"}, "unknown trigger 'goal'; choose from none, activation"),
        ("league", {"who": "brawler"}, "unknown holder 'brawler'; choose from listed, everyone"),
        ("league", {"skid": 1}, "the key 'skid' does not apply to league; choose from"),
        (
            "league",
            {"reroll": ["to_hit"]},
            "'to_hit' does not apply to this key in league; choose from brawl, contest, pass",
        ),
        ("pit_brawl", {"resilience": 1}, "the key 'resilience' does not apply to pit_brawl"),
        ("pit_brawl", {"when": ["leading"]}, "the condition 'leading' does not apply to pit_brawl"),
        ("league", {"when": "carrying"}, r"expected a list in \[brackets\]"),
        ("league", {"when": ["carrying"] * 1000}, "there are 1,000, over the limit of 64"),
        (
            "league",
            {"when": ["carrying", "not_carrying"]},
            "never true, because it lists both carrying and not_carrying",
        ),
        ("league", {"move": -17}, "move: input should be greater than or equal to -16"),
        ("league", {"move": True}, "expected a number, not true"),
        ("league", {"move": 1, "when": ["attacking"]}, "move is not part of a roll, so it cannot have attacking"),
        ("league", {"move": 1, "on": "win"}, 'the modifier move cannot have on = "win"'),
        ("league", {"stun": True}, "the effect stun needs a trigger"),
        ("league", {"on": "win", "damage": -1}, "with a trigger, damage must be positive"),
        ("league", {"on": "win", "push": 1}, 'push cannot have affects = "holder"'),
        ("league", {"on": "win", "bonus_move": 1}, r'needs during = \["brawl"\]'),
        ("league", {"on": "removed", "heal": 1}, 'on = "removed" needs another value of affects'),
        ("league", {"brawl": 1, "during": ["pass"]}, "applies to the roll brawl, which during does not list"),
        ("league", {"brawl": 1, "affects": "allies", "when": ["attacking"]}, "attacking belongs in target_when"),
        ("league", {"brawl": 1, "against": ["ogre"]}, "against: unknown archetype 'ogre'"),
        ("league", {"pass": -1, "affects": "opponent"}, "a pass has no opponent"),
        ("league", {"on": "activation", "heal": 1}, 'heal needs on = "hit" or affects = "allies"'),
        ("league", {"on": "activation", "when": ["damaged"], "bonus_move": 1}, "both stunned and not_stunned"),
        ("league", {"when": ["not_carrying"], "pass": 1}, "both carrying and not_carrying"),
        ("league", {"when": ["stunned", "guarding"], "brawl": 1}, "both stunned and guarding"),
        ("league", {"when": ["not_attacking", "not_defending"], "brawl": 1}, "never true in a roll"),
        ("league", {"during": ["pass"], "damage": 1}, "a pass stuns nobody"),
        (
            "league",
            {"affects": "opponent", "when": ["attacking"], "target_when": ["attacking"], "brawl": 1},
            "never both attacking",
        ),
        ("league", {"range": 1, "uses_per_game": 1}, "range cannot have uses_per_game"),
        ("league", {"brawl": 1, "damage": 1, "uses_per_game": 1}, "each spend their own uses"),
        (
            "league",
            {"brawl": 1, "fixed_at_activation": True, "during": ["brawl"]},
            "fixed_at_activation cannot have during",
        ),
    ],
)
def test_an_invalid_ability_is_rejected(game, ability, message):
    with pytest.raises(ValueError, match=f"abilities.trick.*{message}"):
        rk.load_rules(game, give_to_everyone(**ability))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"abilities": {f"a{index}": {} for index in range(17)}}, "abilities: there are 17, over the limit of 16"),
        ({"abilities": {f"a{index}": {"uses_per_game": 1} for index in range(9)}}, "9 times, over the limit of 8"),
        ({"archetypes.slicer.abilities": ["trick"]}, "lists 'trick', but no ability is defined"),
        ({"archetypes.slicer.abilities": ["trik"], "abilities.trick": {}}, "unknown ability 'trik'.*choose from trick"),
    ],
)
def test_an_invalid_table_is_rejected(changes, message):
    with pytest.raises(ValueError, match=message):
        rk.load_rules("league", changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"abilities.trick.move": 1}, "abilities.trick has no effect: nobody has it"),
        (give_to_everyone(move=0), "abilities.trick has no effect: it sets no modifier"),
        (give_to_everyone(move=1, from_round=10), "from_round = 10, but a game ends by round 9"),
        (give_to_everyone(brawl=1, against=["slicer"]) | {"archetypes.slicer.cap": 0}, "no archetype in against"),
        (give_to_everyone(reroll=["pass"]) | {"pass_range": 0}, "trick has no effect: pass_range = 0"),
        (give_to_everyone(move=1, within=3), "abilities.trick.within has no effect"),
        (give_to_everyone(move=1, near=3), "abilities.trick.near has no effect"),
        (give_to_hero(move=1) | {"team_size": 1, "roster": [["slicer"]] * 2}, "nobody has it"),
    ],
)
def test_an_ineffective_ability_warns(changes, message):
    with warnings.catch_warnings(record=True, action="always", category=rk.IneffectiveRuleWarning) as caught:
        rk.load_rules("league", changes)
    assert any(message in str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("ability", "text"),
    [
        (ENCUMBERED, "While it is carrying the Skull, it has -2 Move."),
        (SKILL_COPIES["evasive_dash"], "When it picks up the Skull, it may run 2 squares at once. Once a game."),
        (
            SKILL_COPIES["immovable_object"],
            "Against any Brawler, while it is defending, its opponent has -1 in Brawls.",
        ),
        (
            {"on": "win", "during": ["brawl", "contest"], "affects": "allies", "within": 2, "heal": 1, "from_round": 2},
            "From round 2, when it wins a Brawl or contest, each ally within 2 squares sheds 1 Stunned Token.",
        ),
    ],
)
def test_description(ability, text):
    assert describe_ability(rk.load_rules("league", give_to_hero(**ability)).abilities["trick"]) == text


def test_a_replay_keeps_its_abilities(edition, tmp_path):
    rules = {"max_rounds": 1, "deploy": "fixed", **give_to_everyone(move=1, uses_per_game=1)}
    rk.Replay.play(rk.Game(edition.name, rules, 0), ["scripted"] * 2).save(tmp_path / "replay.json")
    replay = rk.Replay.load(tmp_path / "replay.json")
    assert any("Trick affects" in line for line in replay.commentary())
    assert replay.simulate().position() == list(replay.positions())[-1]


def test_a_saved_game_keeps_use_counts_and_an_unfinished_bonus_move(tmp_path):
    rules = give_to_hero(on="pick_up", bonus_move=3, uses_per_game=2, uses_per_round=1)
    game = LEAGUE.create_activated_game([make_basher(5, 7, "hero")], [make_basher(0, 13)], rules)
    play_actions(game, "pick up", "move N 1").save(tmp_path / "game.json")
    loaded_game = rk.Game.load(tmp_path / "game.json")
    assert loaded_game.position() == game.position()
    basher = get_basher(play_actions(loaded_game, "move N 2"), 0)
    assert (basher["uses_this_game"], basher["uses_this_round"]) == ({"trick": 1}, {"trick": 1})
