"""A sheet's text: the game's glossary, and the further terms that a table without a computer needs."""

import tomllib
from collections import Counter
from pathlib import Path

from jinja2 import Environment, StrictUndefined

import raskoll_env as rk
from raskoll_env.core.rules.game_spec import get_spec

type Sections = dict[str, dict[str, str]]  # plain text, by heading and term

TERM_DIRECTORY = Path(__file__).with_name("terms")
TERM_FILE_STEMS = {
    "pit_brawl": ("skull_bash", "pit_brawl"),
    "league": ("skull_bash", "league"),
    "race": ("race", "driving"),
    "skirmish": ("skirmish", "on_foot"),
    "campaign": ("campaign", "driving", "on_foot"),
}
FIRST_HEADING = "Setting up"
SHARED_HEADING = "In every race and arena"
DRIVING_MODE_COUNT = 3


def format_title(name: str) -> str:
    """Return the display form of a snake-case `name`."""
    return name.replace("_", " ").title()


def build_sections(game: str, rules: rk.Rules) -> Sections:
    """Return the text of `rules`, without empty terms. A term file has Jinja templates over `rules` and its keys."""
    text_environment = Environment(undefined=StrictUndefined)  # the page escapes this text
    text_environment.filters |= {"title": format_title, "number": "{:g}".format}
    sections: Sections = {FIRST_HEADING: {}}
    sections |= {heading: dict(terms) for heading, terms in get_spec(game).controls.build_glossary(rules).items()}
    _merge_repeated_terms(sections)
    rule_values = rules.model_dump(mode="json")
    for file_stem in TERM_FILE_STEMS.get(game, ()):
        for heading, templates in tomllib.loads((TERM_DIRECTORY / f"{file_stem}.toml").read_text("utf-8")).items():
            for term, template in templates.items():
                if text := " ".join(text_environment.from_string(template).render(rule_values, rules=rules).split()):
                    terms = sections.setdefault(heading, {})
                    terms[term] = f"{terms.get(term, '')} {text}".lstrip()
    return {heading: terms for heading, terms in sections.items() if terms}


def _merge_repeated_terms(sections: Sections) -> None:
    """Move each term that a campaign's glossary repeats for every driving mode to `SHARED_HEADING`."""
    entry_counts = Counter(entry for terms in sections.values() for entry in terms.items())
    shared_terms = dict(entry for entry, count in entry_counts.items() if count >= DRIVING_MODE_COUNT)
    for heading, terms in sections.items():
        sections[heading] = {term: text for term, text in terms.items() if shared_terms.get(term) != text}
    sections[SHARED_HEADING] = shared_terms
