import re
import warnings
from pathlib import Path
from unittest.mock import patch

import pytest

import raskoll_env as rk
from examples.pig import PIG
from raskoll_env.core.rules.game_spec import GAME_SPECS
from raskoll_experiments.rule_sheet.changes import diff_words, list_value_changes
from raskoll_experiments.rule_sheet.page import render_rule_sheet
from raskoll_experiments.rule_sheet.sections import build_sections

INJECTED_NAME = "<img_src=x_onerror=alert(1)>{{7*7}}"
HOUSE_RULES = {
    "fumble": "bounce",
    "archetypes.brawler.move": 5,
    "archetypes.harrier.enabled": False,
    "archetypes": {INJECTED_NAME: {"move": 3, "brawl": 2, "resilience": 4, "skill": "brutal_slam"}},
}


def render_sheet(game, rules=None):
    return render_rule_sheet(game, rk.load_rules(game, rules))


def test_rulebook_sheet_has_cards_and_no_marks(game_name):
    page_body = render_sheet(game_name).partition("<main>")[2]
    assert "<article" in page_body
    assert not re.search('<ins>|<del>|class="badge"', page_body)


def test_every_rule_variant_has_complete_text(variant):
    game, rules = variant
    texts = [text for terms in build_sections(game, rules).values() for text in terms.values()]
    assert not [text for text in texts if re.search(r"[{}]|\bNone\b", text)]
    assert bool(list_value_changes(rk.load_rules(game), rules)) == (rules != rk.load_rules(game))


def test_sheet_draws_track_even_if_game_starts_in_shop():
    assert 'alt="A plan of the table"' in render_sheet("race", {"loadout": "shop", "players": 2})


def test_campaign_states_each_driving_rule_once():
    sections = build_sections("campaign", rk.load_rules("campaign"))
    assert [heading for heading, terms in sections.items() if "Pivot" in terms] == ["In every race and arena"]


def test_changed_stat_and_ruling_are_marked_in_their_text():
    page = render_sheet("league", HOUSE_RULES)
    assert "Move <del>4</del><ins>5</ins>," in page
    assert re.search(r"Losing the Skull.*<ins>bounces", page)
    assert re.search(r"Not used</span> Harrier", page)


def test_ability_has_a_card_and_its_name_stays_text():
    ability = {"when": ["carrying"], "move": -2}
    page = render_sheet(
        "league", {"abilities": {INJECTED_NAME: ability}, "archetypes.slicer.abilities": [INJECTED_NAME]}
    )
    assert page.count("While it is carrying the Skull, it has -2 Move.") == 2  # on its card and on the Slicer's
    assert "<img" not in page.lower()
    assert "{{7*7}}" in page


@pytest.mark.parametrize("game", ["race", "skirmish", "campaign"])
def test_burnt_earth_ability_has_a_card_and_its_name_stays_text(game):
    rules = {
        "abilities": {INJECTED_NAME: {"when": ["damaged"], "range": 1.5}},
        "weapons.rifle.abilities": [INJECTED_NAME],
    }
    page = render_sheet(game, rules)
    assert page.count("While it is damaged, it has +1.5") == 2  # on its card and on the Rifle's
    assert page.lower().count("<img") == render_sheet(game, {}).count("<img")  # the picture of the table
    assert "{{7*7}}" in page


def test_change_list_names_rows_and_keeps_values():
    changes = list_value_changes(rk.load_rules("league"), rk.load_rules("league", HOUSE_RULES))
    assert {change.key: (change.old_text, change.new_text) for change in changes} == {
        "fumble": ("in place", "bounce"),
        "archetypes.brawler.move": ("4", "5"),
        "archetypes.harrier.enabled": ("yes", "no"),
        f"archetypes.{INJECTED_NAME}": ("none", "in the game"),
    }
    assert changes[1].label.startswith("Brawler")


@pytest.mark.parametrize("new_text", ['Range 7.5", hits on 3+.', "Something else entirely"])
def test_spans_spell_both_texts(new_text):
    spans = diff_words(old_text := 'Range 6", hits on 4+.', new_text)
    assert "".join(span.text for span in spans if span.mark != "added") == old_text
    assert "".join(span.text for span in spans if span.mark != "removed") == new_text


def test_command_replaces_only_an_earlier_sheet(run_cli):
    assert [run_cli("rules", "league", "--html", "sheet.html")[:2] for _ in range(2)] == [(0, "")] * 2
    Path("mine.toml").write_text("max_rounds = 9")
    command_result = run_cli("rules", "league", "--rules", "mine.toml", "--html", "mine.toml")
    assert (command_result.status, Path("mine.toml").read_text()) == (2, "max_rounds = 9")


def test_registered_game_has_sheet_of_its_changes():
    with patch.dict(GAME_SPECS):
        with warnings.catch_warnings(action="ignore"):  # another test may have registered its Gymnasium ids
            rk.register_game(PIG)
        assert "<ins>3</ins>" in render_sheet("pig", {"max_rounds": 3})


def test_page_is_offline_fits_a_phone_and_shows_names_as_text(page, tmp_path):
    (tmp_path / "sheet.html").write_text(render_sheet("league", HOUSE_RULES), "utf-8")
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto((tmp_path / "sheet.html").as_uri())
    assert page.locator("img").count() == 0
    assert INJECTED_NAME.replace("_", " ") in page.inner_text("article.new h3").lower()
    assert page.evaluate("document.documentElement.scrollWidth") == 375
