"""The generated reference pages."""

from pathlib import Path

import pytest

import raskoll_env as rk
from raskoll_env.core.rules.ruleset import get_ruleset
from raskoll_experiments.reference import format_page, write_pages

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"


def read_pages(docs_directory):
    return {path.name: path.read_text("utf-8") for path in (docs_directory / "reference/games").iterdir()}


def test_committed_pages_are_current(tmp_path):
    write_pages(tmp_path)
    assert read_pages(DOCS_DIRECTORY) == read_pages(tmp_path), "run `make docs`"


@pytest.mark.parametrize("game", rk.GAMES)
def test_page_lists_all_actions_features_and_rule_keys(game):
    rulebook_ruleset, text = get_ruleset(game), format_page(game)
    spec, rules = rulebook_ruleset.spec, rulebook_ruleset.rules
    names = [action_group.names[-1] for action_group in spec.list_action_groups(rules)]
    for observation_style in spec.observation_styles:
        names += [feature.group for feature in spec.build_layout(rules, observation_style).features]
    assert [name for name in names if f"`{name}`" not in text] == []
    keys = text.partition("## Rule keys")[2]
    assert [key for key in type(rules).model_fields if key not in keys] == []
