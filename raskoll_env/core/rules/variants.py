"""Variants of a game's rules, for training under rule values that differ from game to game."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from raskoll_env.core.rules.ineffective_keys import find_ineffective_changes, warn_about_ineffective_keys
from raskoll_env.core.rules.loader import RulesLike, load_rules
from raskoll_env.core.rules.merging import normalize_changes
from raskoll_env.core.rules.schema import Rules

MAX_VARIANTS = 1024

RuleVariations = Mapping[str, Sequence[Any]]
"""The values that each of some rule keys may take."""


def expand_variants(game: str, rules: RulesLike, vary: RuleVariations) -> list[Rules]:
    """Return a variant of `rules` for each combination of the values in `vary`, or only `rules` if `vary` is empty."""
    _validate_variations(vary)
    if (variant_count := prod(map(len, vary.values()))) > MAX_VARIANTS:
        raise ValueError(f"vary: {variant_count:,} combinations are over the limit of {MAX_VARIANTS:,}")
    return _load_variants(game, rules, [dict(zip(vary, values, strict=True)) for values in product(*vary.values())])


def sample_variants(game: str, rules: RulesLike, vary: RuleVariations, variant_count: int, seed: int) -> list[Rules]:
    """Return `variant_count` variants of `rules` by Latin hypercube sampling, so each key's values are equally common.

    The sample does not depend on the order of the keys of `vary`. Equal variants are the same object.
    """
    _validate_variations(vary)
    varied_keys, rng = sorted(vary), np.random.default_rng(seed)
    value_index_columns = [rng.permutation(variant_count) * len(vary[key]) // variant_count for key in varied_keys]
    sampled_indices = list(zip(*value_index_columns, strict=True)) or [()]
    changes_by_sample = {
        sample: {key: vary[key][index] for key, index in zip(varied_keys, sample, strict=True)}
        for sample in sampled_indices
    }
    rule_variants = _load_variants(game, rules, list(changes_by_sample.values()))
    variants_by_sample = dict(zip(changes_by_sample, rule_variants, strict=True))
    return [variants_by_sample[sample] for sample in sampled_indices]


def _validate_variations(vary: RuleVariations) -> None:
    if not isinstance(vary, Mapping):
        raise ValueError(f"vary must map rule keys to lists of values, not {vary!r:.80}")
    for key, candidate_values in vary.items():
        if key == "base":
            raise ValueError("vary: base is not a rule key; pass a list of rules instead")
        if isinstance(candidate_values, str) or not isinstance(candidate_values, Sequence) or not candidate_values:
            raise ValueError(f"vary: {key} needs a list of values, not {candidate_values!r:.80}")


def _load_variants(game: str, rules: RulesLike, change_sets: list[dict[str, Any]]) -> list[Rules]:
    """Apply each of `change_sets` to `rules`, and warn about the changed keys that have no effect in any variant."""
    base_rules = load_rules(game, rules)
    rule_variants = [load_rules(game, {**changes, "base": base_rules}, warn=False) for changes in change_sets]
    reasons: dict[str, str] = {}
    for variant, changes in zip(rule_variants, change_sets, strict=True):
        reasons |= find_ineffective_changes(variant, [normalize_changes(changes)], [base_rules])
    for variant in rule_variants if reasons else ():
        ineffective_keys = variant.find_ineffective_keys()
        reasons = {key: reason for key, reason in reasons.items() if key in ineffective_keys}
    warn_about_ineffective_keys(reasons)
    return rule_variants
