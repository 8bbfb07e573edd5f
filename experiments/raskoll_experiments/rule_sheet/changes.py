"""The differences between two sets of rules, as marked text and as a list of changed values."""

import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple

import raskoll_env as rk
from raskoll_env.core.abilities.description import format_ability_name
from raskoll_env.core.validation.models import KeySchema, build_key_schemas
from raskoll_experiments.rule_formatting import get_nested_keys, has_rows
from raskoll_experiments.rule_sheet.sections import Sections, format_title

MIN_SHARED_RATIO = 0.5  # texts that share less are shown as one replacement
MAX_REPLACED_WORDS = 3  # so few are marked where they stand, since a matcher would show a swap as a long move
MAX_VALUE_LENGTH = 120
_SENTENCE_END_PATTERN = re.compile(r"(?<=\. )(?=.)")
_TOKEN_PATTERN = re.compile(r"[-+]?\w[\w+\"'-]*(?:\.\d+\"?)?|\s+|.")


class Span(NamedTuple):
    """A run of text, and whether the edit added or removed it."""

    text: str
    mark: Literal["same", "added", "removed"]


class MarkedTerm(NamedTuple):
    """A term of the sheet, compared with the old rules."""

    name: str
    spans: list[Span]
    status: Literal["same", "changed", "new", "removed"]


class ValueChange(NamedTuple):
    """A changed rule value, in display form."""

    key: str  # dotted
    label: str
    description: str
    old_text: str
    new_text: str


def mark_sections(old_sections: Sections, new_sections: Sections) -> dict[str, list[MarkedTerm]]:
    """Return the terms under each heading. Those that only `old_sections` has come last."""
    marked_sections = {}
    for heading in new_sections | old_sections:
        old_terms, new_terms = old_sections.get(heading, {}), new_sections.get(heading, {})
        marked_sections[heading] = [
            _mark_term(name, old_terms.get(name), new_terms.get(name)) for name in new_terms | old_terms
        ]
    return marked_sections


def _mark_term(name: str, old_text: str | None, new_text: str | None) -> MarkedTerm:
    if new_text is None:
        return MarkedTerm(name, [], "removed")
    if old_text in (None, new_text):
        return MarkedTerm(name, [Span(new_text, "same")], "new" if old_text is None else "same")
    return MarkedTerm(name, diff_words(str(old_text), new_text), "changed")


def diff_words(old_text: str, new_text: str) -> list[Span]:
    """Return spans that spell `new_text` without the removed ones, and `old_text` without the added ones."""
    old_sentences, new_sentences = _SENTENCE_END_PATTERN.split(old_text), _SENTENCE_END_PATTERN.split(new_text)
    if len(old_sentences) == len(new_sentences) > 1:  # otherwise a repeated word can align different sentences
        return [span for sentences in zip(old_sentences, new_sentences, strict=True) for span in diff_words(*sentences)]
    old_tokens, new_tokens = _TOKEN_PATTERN.findall(old_text), _TOKEN_PATTERN.findall(new_text)
    if len(old_tokens) == len(new_tokens) and sum(map(str.__ne__, old_tokens, new_tokens)) <= MAX_REPLACED_WORDS:
        return [span for tokens in zip(old_tokens, new_tokens, strict=True) for span in _mark_replacement(*tokens)]
    matcher, spans = SequenceMatcher(str.isspace, old_tokens, new_tokens, autojunk=False), []
    if matcher.ratio() < MIN_SHARED_RATIO:
        return [Span(old_text, "removed"), Span(new_text, "added")]
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        spans += _mark_replacement("".join(old_tokens[old_start:old_end]), "".join(new_tokens[new_start:new_end]))
    return spans


def _mark_replacement(old_text: str, new_text: str) -> list[Span]:
    if old_text == new_text:
        return [Span(new_text, "same")]
    return [span for span in (Span(old_text, "removed"), Span(new_text, "added")) if span.text]


def list_value_changes(old_rules: rk.Rules, new_rules: rk.Rules) -> list[ValueChange]:
    """Return every rule value that differs. An added row is one change."""
    root_schema = {"properties": build_key_schemas(type(new_rules))}
    old_values, new_values = old_rules.model_dump(mode="json"), new_rules.model_dump(mode="json")
    return list(_iterate_changes(old_values, new_values, root_schema, "", ""))


def _iterate_changes(
    old_table: Mapping[str, Any], new_table: Mapping[str, Any], schema: KeySchema, key_prefix: str, row_title: str
) -> Iterator[ValueChange]:
    for name in {**new_table, **old_table}:
        old_value, new_value, key = old_table.get(name), new_table.get(name), key_prefix + name
        if old_value == new_value:
            continue
        key_schema = schema["additionalProperties"] if has_rows(schema) else get_nested_keys(schema).get(name, {})
        if has_rows(key_schema):  # a dump omits an empty optional table
            old_value, new_value = old_value or {}, new_value or {}
        if isinstance(old_value, dict) and isinstance(new_value, dict):
            title = _format_row_name(key_prefix, name) if has_rows(schema) else row_title
            yield from _iterate_changes(old_value, new_value, key_schema, f"{key}.", title)
        elif has_rows(schema):
            row_texts = ("none" if row is None else "in the game" for row in (old_value, new_value))
            yield ValueChange(key, _format_row_name(key_prefix, name), "", *row_texts)
        else:
            label = f"{row_title}: {format_title(name)}" if row_title else format_title(name)
            description = "" if row_title else _format_description(key_schema)
            yield ValueChange(key, label, description, _format_value(old_value), _format_value(new_value))


def _format_row_name(key_prefix: str, name: str) -> str:
    return format_ability_name(name) if key_prefix == "abilities." else format_title(name)


def _format_description(key_schema: KeySchema) -> str:
    """Return the first clause of a key's description, unless it quotes the syntax of a rules file."""
    description = str(key_schema.get("description", "")).partition(";")[0]
    return "" if '"' in description or "`" in description else description


def _format_value(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:g}"
    if not value:
        return "none"
    if isinstance(value, str):
        return value.replace("_", " ")
    if isinstance(value, dict):
        text = ", ".join(f"{_format_value(key)} {_format_value(element)}" for key, element in value.items() if element)
    else:
        text = ("; " if isinstance(value[0], list | dict) else ", ").join(map(_format_value, value))
    return text if len(text) <= MAX_VALUE_LENGTH else f"{text[:MAX_VALUE_LENGTH]}\N{HORIZONTAL ELLIPSIS}"
