"""The sheet as a self-contained HTML page."""

from base64 import b64encode
from pathlib import Path

import raskoll_env as rk
from raskoll_env.core.presentation.picture import Picture, Scene
from raskoll_env.core.rules.game_spec import get_spec
from raskoll_experiments.reporting.templates import create_template_environment
from raskoll_experiments.rule_sheet import FORMAT
from raskoll_experiments.rule_sheet.changes import list_value_changes, mark_sections
from raskoll_experiments.rule_sheet.sections import build_sections

TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")
CARD_HEADINGS = (
    "Archetypes",
    "Factions",
    "Crew",
    "Weapons",
    "Upgrades",
    "Star Drivers",
    "Abilities",
    "Tactical Cards",
    "Event cards",
)
ILLUSTRATED_GAMES = ("race", "skirmish")  # their tables are too irregular to describe


def render_rule_sheet(game: str, rules: rk.Rules) -> str:
    """Return the page for `rules`, on which their differences from the rulebook are marked."""
    rulebook_rules = rk.load_rules(game)
    sections = mark_sections(build_sections(game, rulebook_rules), build_sections(game, rules))
    table_image, legend = _draw_table(game, rules) if game in ILLUSTRATED_GAMES else (None, [])
    return (
        create_template_environment(TEMPLATE_DIRECTORY)
        .get_template("sheet.html")
        .render(
            format=FORMAT,
            heading=get_spec(game).title,
            rule_sections={heading: terms for heading, terms in sections.items() if heading not in CARD_HEADINGS},
            card_sections={heading: sections[heading] for heading in CARD_HEADINGS if heading in sections},
            changes=list_value_changes(rulebook_rules, rules),
            table_image=table_image,
            legend=legend,
        )
    )


def _draw_table(game_name: str, rules: rk.Rules) -> tuple[str, list[tuple[str, str]]]:
    """Return the data URL of the table once any shopping is over, and the title and data URL of each symbol."""
    game, spec = rk.Game(game_name, rules, seed=0), get_spec(game_name)
    while True:
        scene = Scene(rules.model_dump(mode="json"), game.position(), [], None)
        page_view = spec.controls.build_page_view(rules, scene, spec.draw_scene(scene))
        if isinstance(page_view.main, Picture):
            legend = [(card.title, _encode_svg(card.icon.svg())) for card in page_view.legend if card.icon]
            return _encode_svg(page_view.main.svg()), legend
        game.step(game.ask("scripted"))


def _encode_svg(svg_document: str) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg_document.encode()).decode()}"
