"""The text of an ability for players, generated from its rules."""

from collections.abc import Iterable, Sequence
from typing import Any

from raskoll_env.core.abilities.schema import AbilityRules
from raskoll_env.core.abilities.terms import Roll, Target, Term, Vocabulary, parse_condition

_USE_COUNT_WORDS = {1: "once", 2: "twice"}


def format_ability_name(name: str) -> str:
    """Return the display name of the row `name`. The result is the user's text, so escape it in markup."""
    return " ".join(word[:1].upper() + word[1:] for word in name.split("_"))


def describe_ability(ability: AbilityRules) -> str:
    """Return sentences that state what `ability` does. "It" in them is the holder."""
    if not ability.terms:
        return "It has no effect."
    predicates = [_format_term(ability, term, getattr(ability, key)) for key, term in ability.terms.items()]
    sentences = [
        ", ".join([*_list_circumstances(ability), f"{_format_subject(ability)} {_join_phrases(predicates, 'and')}"])
    ]
    limits = [
        f"{_USE_COUNT_WORDS.get(use_count, f'{use_count} times')} a {period}"
        for use_count, period in ((ability.uses_per_round, "round"), (ability.uses_per_game, "game"))
        if use_count
    ]
    if limits:
        sentences.append(", and at most ".join(limits))
    return (
        " ".join(f"{sentence[0].upper()}{sentence[1:]}." for sentence in sentences) + f" {ability.timing_text}".rstrip()
    )


def _join_phrases(phrases: Sequence[str], conjunction: str) -> str:
    return f"{', '.join(phrases[:-1])} {conjunction} {phrases[-1]}" if len(phrases) > 1 else phrases[0]


def _format_distance(vocabulary: Vocabulary, distance: float) -> str:
    return f"{distance:g} {vocabulary.distance_unit[distance != 1]}"


def _format_rolls(vocabulary: Vocabulary, roll_names: Iterable[str]) -> str:
    return _join_phrases([vocabulary.rolls[Roll[name.upper()]] for name in roll_names], "or")


def _format_term(ability: AbilityRules, term: Term, value: Any) -> str:
    if isinstance(value, tuple):
        return term.phrase.format(rolls=_format_rolls(ability.VOCABULARY, value))
    return term.phrase.format(amount=value, s="s" * (abs(value) != 1))


def _format_conditions(ability: AbilityRules, condition_names: Iterable[str]) -> str:
    vocabulary = ability.VOCABULARY
    phrases = [
        "not " * (not is_true) + vocabulary.conditions[condition]
        for condition, is_true in sorted(map(parse_condition, condition_names), key=lambda test: not test[1])
    ]
    return _join_phrases(phrases, "and").format(near=_format_distance(vocabulary, ability.near))


def _list_circumstances(ability: AbilityRules) -> list[str]:
    """Return the clauses that state when `ability` works."""
    vocabulary = ability.VOCABULARY
    clauses = [f"from round {ability.from_round}"] * (ability.from_round > 1)
    trigger_clause = "" if ability.trigger is None else vocabulary.triggers[ability.trigger]
    rolls_text = _format_rolls(vocabulary, ability.during) if ability.during else "roll"
    situation = [trigger_clause.format(roll=rolls_text)] * bool(trigger_clause)
    if ability.during and "{roll}" not in trigger_clause:
        situation.append(f"in a {rolls_text}")
    if ability.opponent_names:
        situation.append(
            f"against any {_join_phrases([format_ability_name(name) for name in ability.opponent_names], 'or')}"
        )
    clauses += [" ".join(situation)] * bool(situation)
    if ability.when:
        clauses.append(f"{'if' if trigger_clause else 'while'} it is {_format_conditions(ability, ability.when)}")
    return clauses


def _format_subject(ability: AbilityRules) -> str:
    if ability.target == Target.HOLDER:
        return "it"
    conditions_text = f" that is {_format_conditions(ability, ability.target_when)}" if ability.target_when else ""
    if ability.target == Target.OPPONENT:
        return f"an opponent{conditions_text}" if conditions_text else "its opponent"
    noun = "ally" if ability.target == Target.ALLIES else "enemy"
    return f"each {noun} within {_format_distance(ability.VOCABULARY, ability.within)}{conditions_text}"
