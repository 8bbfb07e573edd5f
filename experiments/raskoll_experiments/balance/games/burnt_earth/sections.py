"""The sections `factions`, `modes`, `matchups`, `wares` and `snowballing`."""

from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from raskoll_env.burnt_earth.campaign.rendering.commentary import MODE_TITLES
from raskoll_env.core.presentation.text_format import join_with_and
from raskoll_experiments.balance.estimates import ScoreSample, ToleranceBand, build_t_estimate, estimate_score
from raskoll_experiments.balance.event_collection import Array
from raskoll_experiments.balance.findings import (
    NOTE,
    EstimateGroup,
    Finding,
    SectionResult,
    VerdictTitles,
    derive_findings,
)
from raskoll_experiments.balance.formatting import format_effect, format_percent, format_points, format_rate
from raskoll_experiments.balance.games.burnt_earth.analyzer import RoadAnalyzer
from raskoll_experiments.balance.games.burnt_earth.race import RaceAnalyzer
from raskoll_experiments.balance.nash import build_matchup_table
from raskoll_experiments.balance.regression import EffectRegression
from raskoll_experiments.balance.trials import Experiment, TrialResult

FACTION_MARGIN, ITEM_MARGIN = 0.05, 0.03
MIN_DIVISOR_Z_SCORE = 4  # a fair price divides by the effect per Scrap, which must be this far from 0
MAX_SEPARATE_ITEMS = 4  # with no more edited items than this, each has its own finding
LOADOUT_DESCRIPTIONS = {"stock": "their stock builds", "random": "random builds", "dealt": "builds of their own"}


def measure_factions(experiment: Experiment[RoadAnalyzer]) -> SectionResult:
    """Return each faction's score when factions are assigned at random."""
    if (trial_result := _run_random_factions(experiment)) is None:
        return SectionResult()
    return _estimate_faction_scores(
        trial_result, "factions.{}", dict(experiment.analyzer.rules).get("mode"), severity_weight=2
    )


def measure_modes(experiment: Experiment[RaceAnalyzer]) -> SectionResult:
    """Return each faction's score in each mode. The finding for the rules' own mode belongs to `factions`."""
    if (faction_changes := experiment.analyzer.random_faction_changes) is None:
        return SectionResult()
    scores_by_mode, findings = {}, list[Finding]()
    for mode, rule_changes in experiment.analyzer.mode_changes.items():
        trial_result = experiment.run_variant(
            f"factions_{mode}" if rule_changes else "factions",
            faction_changes | rule_changes,
            experiment.trial_sizes.mode_ratio if rule_changes else 1,
        )
        section_result = _estimate_faction_scores(trial_result, f"modes.{mode}.{{}}", mode, severity_weight=0.5)
        scores_by_mode[mode] = section_result.data
        findings += section_result.findings if rule_changes else ()
    return SectionResult(scores_by_mode, findings)


def measure_matchups(experiment: Experiment[RoadAnalyzer]) -> SectionResult:
    """Return how often each faction finishes ahead of each other faction, in the games that have both."""
    if (trial_result := _run_random_factions(experiment)) is None:
        return SectionResult()
    has_faction, returns, pair_scores = _encode_factions(trial_result), trial_result["returns"], {}
    pairwise_results = (np.sign(returns[:, :, None] - returns[:, None]) + 1) / 2
    for row, column in combinations(range(has_faction.shape[2]), 2):
        is_pair = has_faction[:, :, None, row] & has_faction[:, None, :, column]
        pair_counts, result_sums = is_pair.sum(axis=(1, 2)), (pairwise_results * is_pair).sum(axis=(1, 2))
        pair_results = result_sums[pair_counts > 0] / pair_counts[pair_counts > 0]
        pair_scores[row, column] = ScoreSample(
            pair_results, np.zeros_like(pair_results)
        )  # luck covers only first place
    return SectionResult(build_matchup_table(list(experiment.analyzer.faction_ids), pair_scores))


def measure_item_values(experiment: Experiment[RoadAnalyzer]) -> SectionResult:
    """Return each item's effect on the score (`worth`), that effect net of its price (`surplus`) and its fair price."""
    analyzer = experiment.analyzer
    if not analyzer.items or (trial_result := experiment.run_random_teams()) is None:
        return SectionResult()
    item_names = list(analyzer.items)
    has_item = trial_result["owned_items"][..., None] >> [item.item_id for item in analyzer.items.values()] & 1
    regression = EffectRegression(
        np.concatenate([has_item, _encode_factions(trial_result)], axis=-1), trial_result.scores.values
    )

    # The effect per Scrap is the total effect of all purchases divided by their total price.
    item_effects = [regression.estimate_effect(index) for index in range(len(item_names))]
    purchase_counts = has_item.sum(axis=(0, 1)) * [effect is not None for effect in item_effects]
    prices = np.array([item.price for item in analyzer.items.values()])
    scrap_weights = np.pad(purchase_counts, (0, len(analyzer.faction_ids))) / max(purchase_counts @ prices, 1)
    effect_per_scrap = float(scrap_weights @ regression.effects)
    tolerance_band = ToleranceBand.from_margin(0, ITEM_MARGIN, len(item_names))
    rows_by_item: dict[str, dict[str, Any]] = {}
    for index, (name, item) in enumerate(analyzer.items.items()):
        effect, surplus = (
            item_effects[index],
            regression.estimate_effect(index, scrap_weights * item.price, tolerance_band),
        )
        if effect and surplus:
            rows_by_item[name] = {"kind": item.category, "price": item.price, "worth": effect, "surplus": surplus}
            if effect_per_scrap > MIN_DIVISOR_Z_SCORE * regression.compute_standard_error(scrap_weights):
                fair_price = effect["score"] / effect_per_scrap
                gradient = np.eye(len(scrap_weights))[index] - fair_price * scrap_weights  # the delta method
                standard_error = regression.compute_standard_error(gradient) / effect_per_scrap
                rows_by_item[name]["fair_price"] = build_t_estimate(fair_price, standard_error, effect["games"])

    edited_names = analyzer.find_edited_rows("weapons", "upgrades", "stars")

    def derive_price_findings(names: Sequence[str], subject_title: str, verb: str) -> list[Finding]:
        estimate_group = EstimateGroup(
            "wares.{}.surplus",
            {name: rows_by_item[name]["surplus"] for name in names},
            VerdictTitles(
                "{}: worth more than the price",
                "{}: not worth the price",
                f"{subject_title[0].upper()}{subject_title[1:]} {verb} fairly priced",
                f"{verb.capitalize()} {subject_title} fairly priced?",
            ),
            lambda name: _describe_price(analyzer.format_title(name), rows_by_item[name]),
            "Builds were drawn at random, and the average Scrap bought "
            f"{format_points(effect_per_scrap)} percentage points.",
            lambda name, is_win: trial_result.select_example(
                ((trial_result["scores"] == is_win) & (has_item[..., item_names.index(name)] > 0)).any(axis=1)
            ),
            analyzer.format_title,
            severity_weight=0.75,
            edited_names=edited_names,
        )
        return derive_findings(estimate_group)

    findings = _find_unaffordable_items(analyzer, edited_names, trial_result)
    separate_names = [name for name in rows_by_item if name in edited_names and len(edited_names) <= MAX_SEPARATE_ITEMS]
    for name in separate_names:
        findings += derive_price_findings([name], analyzer.format_title(name), "is")
    for plural_noun, is_star in (("Star Drivers", True), ("weapons and upgrades", False)):
        kind_names = [name for name, row in rows_by_item.items() if (row["kind"] == "star") == is_star]
        other_names = [name for name in kind_names if name not in separate_names]
        findings += derive_price_findings(
            other_names, f"the {'other ' * (other_names != kind_names)}{plural_noun}", "are"
        )
    return SectionResult(rows_by_item, findings)


def measure_snowballing(experiment: Experiment[RoadAnalyzer]) -> SectionResult:
    """Return the effect of winning a campaign's first game on the later results, controlling for faction and seat."""
    trial_result, seat_count = experiment.run_baseline(), experiment.analyzer.rules.seats
    is_winner = trial_result["winners"][:, None] == np.arange(seat_count)[:, None]
    if is_winner.shape[2] < 2:
        return SectionResult()
    seat_features = np.broadcast_to(np.eye(seat_count), (len(trial_result), seat_count, seat_count))
    features = np.concatenate([is_winner[..., :1], _encode_factions(trial_result), seat_features], axis=-1)
    later_effect = EffectRegression(features, is_winner[..., 1:].mean(axis=2)).estimate_effect(0)
    campaign_effect = EffectRegression(features, trial_result["scores"]).estimate_effect(0)
    if not (later_effect and campaign_effect):
        return SectionResult()
    title = "An early win does not measurably snowball"
    if later_effect["low"] > 0 or later_effect["high"] < 0:
        title = "An early win snowballs" if later_effect["low"] > 0 else "An early win is paid for later"
    text = (
        f"Winning the first game changes the chance of winning each later one by "
        f"{format_effect(later_effect)}, and the score in the campaign by {format_effect(campaign_effect)}. "
        "Factions and seats are held equal."
    )
    example_game = trial_result.select_example((is_winner[..., 0] & (trial_result["scores"] == 1)).any(axis=1))
    finding = Finding(NOTE, title, text, "snowballing.later_games", len(trial_result), example_game, severity=1)
    return SectionResult({"later_games": later_effect, "campaign": campaign_effect}, [finding])


def _run_random_factions(experiment: Experiment[RoadAnalyzer]) -> TrialResult | None:
    if (rule_changes := experiment.analyzer.random_faction_changes) is None:
        return None
    if rule_changes["loadout"] == "random":
        return experiment.run_random_teams()
    return experiment.run_variant("factions", rule_changes)


def _encode_factions(trial_result: TrialResult) -> Array:
    """Return each seat's faction one-hot, shape (games, seats, enabled factions)."""
    return np.equal.outer(trial_result["faction"], list(trial_result.experiment.analyzer.faction_ids.values()))


def _estimate_faction_scores(
    trial_result: TrialResult, path_template: str, mode: str | None, severity_weight: float
) -> SectionResult:
    analyzer: RoadAnalyzer = trial_result.experiment.analyzer
    samples_by_faction, scores_by_faction, mode_text = {}, {}, f" in {MODE_TITLES[mode]}" if mode else ""
    for name, faction_id in analyzer.faction_ids.items():
        has_faction = trial_result["faction"] == faction_id
        if (is_contested := has_faction.any(axis=1) & ~has_faction.all(axis=1)).any():
            mean_scores = trial_result.scores.sum_seats(has_faction / has_faction.sum(axis=1, keepdims=True).clip(1))
            samples_by_faction[name] = mean_scores[is_contested]
            scores_by_faction[name] = np.where(is_contested, mean_scores.raw, np.nan)
    fair_score = 1 / analyzer.rules.seats
    tolerance_band = ToleranceBand.from_margin(fair_score, FACTION_MARGIN, len(scores_by_faction))
    rates_by_faction = {name: estimate_score(sample, tolerance_band) for name, sample in samples_by_faction.items()}
    estimate_group = EstimateGroup(
        path_template,
        rates_by_faction,
        VerdictTitles(
            f"{{}}: too strong{mode_text}",
            f"{{}}: too weak{mode_text}",
            f"The factions are balanced{mode_text}",
            f"Are the factions balanced{mode_text}?",
        ),
        lambda name: (
            f"The score of the {analyzer.format_title(name)} is {format_rate(rates_by_faction[name])}, "
            f"where {format_percent(fair_score)} is fair."
        ),
        f"Factions were dealt at random, with {LOADOUT_DESCRIPTIONS[dict(trial_result.get_rules())['loadout']]}.",
        lambda name, is_win: trial_result.select_example(
            scores_by_faction[name] > 0 if is_win else scores_by_faction[name] == 0
        ),
        analyzer.format_title,
        severity_weight=severity_weight,
        edited_names=analyzer.find_edited_rows("factions"),
    )
    return SectionResult(rates_by_faction, derive_findings(estimate_group))


def _describe_price(title: str, item_row: Mapping[str, Any]) -> str:
    surplus = item_row["surplus"]["score"]
    return (
        f"{title} costs {item_row['price']} Scrap. {_describe_fair_price(item_row.get('fair_price'))} "
        f"It changes its owner's score by {format_effect(item_row['worth'])}, which is "
        f"{100 * abs(surplus):.1f} {'more' if surplus > 0 else 'less'} than so much Scrap usually buys."
    )


def _describe_fair_price(fair_price: Mapping[str, float] | None) -> str:
    if fair_price is None:
        return "These games show too little of what Scrap buys to name a fair price."
    if fair_price["high"] <= 0:
        return "It would not be worth taking even for free."
    score, low, high = (max(fair_price[key], 0) for key in ("score", "low", "high"))
    return f"A fair price would be {score:.1f} Scrap ({low:.1f} to {high:.1f})."


def _find_unaffordable_items(
    analyzer: RoadAnalyzer, edited_names: Collection[str], trial_result: TrialResult
) -> list[Finding]:
    """Return a finding if an item costs more than a player can ever spend."""
    budget = analyzer.spendable_scrap
    if budget is None or not (names := [name for name, item in analyzer.items.items() if item.price > budget]):
        return []
    labels = [f"{analyzer.format_title(name)} ({analyzer.items[name].price} Scrap)" for name in names]
    subject_title = analyzer.format_title(names[0]) if len(names) == 1 else f"{len(names)} things on the price list"
    text = (
        f"The budget is {budget} Scrap, which is too little for {join_with_and(labels)}. To measure the prices, "
        f"this report gave every random build {dict(trial_result.get_rules())['budget']} Scrap."
    )
    example_game, severity = trial_result.select_example(), 1 + 2 * any(name in edited_names for name in names)
    return [
        Finding(
            NOTE,
            f"Nobody can afford {subject_title}",
            text,
            "wares",
            len(trial_result),
            example_game,
            severity=severity,
        )
    ]
