"""Comparison of measurements between sets of rules and between agents."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import raskoll_env as rk
from raskoll_env.core.presentation.text_format import join_with_and
from raskoll_env.core.serialization.json_diff import diff_json
from raskoll_env.core.validation.models import dump_all_values
from raskoll_experiments.balance.analyzer import GameAnalyzer
from raskoll_experiments.balance.estimates import (
    BALANCED,
    INCONCLUSIVE,
    TOO_HIGH,
    TOO_LOW,
    Estimate,
    estimate_difference,
    estimates_in,
)
from raskoll_experiments.balance.findings import NOTE, Finding
from raskoll_experiments.balance.formatting import (
    format_estimate,
    format_path,
    format_rule_value,
    format_score,
    is_count_path,
    is_effect_path,
)
from raskoll_experiments.balance.trials import Experiment

UNCOMPARED_SUFFIXES = (".fair_price", ".drafted")  # a derived value, and an agent's drafting preferences
FAULT_VERDICTS = (TOO_HIGH, TOO_LOW)
EDIT_OUTCOME_LABELS = {
    "fixed": "Now fair",
    "improved": "Nearer to fair",
    "broke": "Now unfair",
    "worsened": "Further from fair",
    "remains": "Unfair, with no clear change",
}
TOPIC_TEMPLATES = {  # by section; the fields are the titles of a path's later segments
    "first_mover": "the balance of going first",
    "seats": "the balance of the seats",
    "starts": "the balance of the starting places",
    "lots": "the tosses",
    "draw_rate": "the number of draws",
    "factions": "the strength of the {0}",
    "modes": "the strength of the {1} in {0}",
    "archetypes": "the strength of the {0}",
    "wares": "the price of {0}",
}
SUBJECT_TEMPLATES = {  # likewise
    "factions": "The score of the {0}",
    "modes": "The score of the {1} in {0}",
    "archetypes": "The worth of each {0}",
    "wares": "The worth of {0}",
}
MIN_DISAGREEMENT = 0.03
MAX_LISTED_CHANGES = 3
COMPARISON_SEVERITY = 3  # a requested comparison sorts before the other notes


def diff_rules(old_rules: rk.Rules, new_rules: rk.Rules) -> dict[str, Any]:
    """Return the value in `new_rules` of each dotted key that differs from `old_rules`, or `None` for a removed key."""
    old_values, new_values = (_dump_with_empty_tables(rules) for rules in (old_rules, new_rules))
    changes = {}
    for path, *value in diff_json(old_values, new_values):
        # A dump also omits an optional key that has returned to its default.
        changes[".".join(map(str, path))] = value[0] if value else _get_table_value(dump_all_values(new_rules), path)
    return changes


def _dump_with_empty_tables(rules: rk.Rules) -> dict[str, Any]:
    return {key: {} for key, value in rules if value == {}} | rules.model_dump(mode="json")


def _get_table_value(table: Any, path: Sequence[str | int]) -> Any:
    for key in path:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def compare_estimates(new_report: Mapping[str, Any], old_report: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Return `old`, `new` and the Bonferroni-corrected `change` for each estimate path in both mappings."""
    new_estimates, old_estimates = dict(estimates_in(new_report)), dict(estimates_in(old_report))
    paths = [path for path in new_estimates if path in old_estimates and not path.endswith(UNCOMPARED_SUFFIXES)]
    return {
        path: {
            "old": old_estimates[path],
            "new": new_estimates[path],
            "change": estimate_difference(new_estimates[path], old_estimates[path], len(paths)),
        }
        for path in paths
    }


def find_disagreements(check_sections: Mapping[str, Any], main_sections: Mapping[str, Any]) -> list[str]:
    """Return the paths of the rates on which two agents differ significantly and by at least `MIN_DISAGREEMENT`."""
    changes = {path: row["change"] for path, row in compare_estimates(check_sections, main_sections).items()}
    return [
        path
        for path, change in changes.items()
        if change["real"] and abs(change["score"]) >= MIN_DISAGREEMENT and not is_count_path(path)
    ]


def check_finding(
    finding: Finding, main_estimates: Mapping[str, Estimate], check_report: Mapping[str, Any]
) -> dict[str, Any] | None:
    """Return what `check_report`, an entry of the report's `levels`, measured for `finding`, or `None` if nothing."""
    path_prefix, estimates = f"{finding.group_path or finding.path}.", dict(estimates_in(check_report))
    if not any(f"{path}.".startswith(path_prefix) for path in estimates):
        return None
    estimate = estimates.get(finding.path)
    disputed_paths = [path for path in check_report["disagrees"] if f"{path}.".startswith(path_prefix)]
    return {
        "players": check_report["players"],
        "games": estimate["games"] if estimate else check_report["games"],
        "text": format_estimate(finding.path, estimate) if estimate else None,
        "disagrees": disputed_paths,
        "contradicts": any(
            _contradicts_finding(finding, path, main_estimates[path], estimates) for path in disputed_paths
        ),
    }


def _contradicts_finding(
    finding: Finding, path: str, main_estimate: Estimate, check_estimates: Mapping[str, Estimate]
) -> bool:
    """Return whether a checking agent's different estimate at `path` would not support the headline of `finding`."""
    check_verdict = check_estimates[path].get("verdict")
    if finding.verdict in (BALANCED, INCONCLUSIVE):
        return check_verdict in FAULT_VERDICTS
    if path != finding.path:
        return False
    if path.startswith("endings."):  # the headline names the most common one
        ending_scores = (check_estimates[key]["score"] for key in check_estimates if key.startswith("endings."))
        return bool(check_estimates[path]["score"] < max(ending_scores))
    return finding.verdict == NOTE or check_verdict != main_estimate["verdict"]


def describe_change(path: str, comparison_row: Mapping[str, Any], analyzer: GameAnalyzer) -> str:
    """Return a sentence on the estimate at `path`, from its row of `compare_estimates`."""
    old_text, new_text = (format_score(path, comparison_row[key]["score"]) for key in ("old", "new"))
    verb = "rose" if comparison_row["change"]["score"] > 0 else "fell"
    return f"{_format_subject(path, comparison_row['new'], analyzer)} {verb} from {old_text} to {new_text}."


def classify_changes(
    new_report: Mapping[str, Any], comparison: Mapping[str, Mapping[str, Any]]
) -> dict[str, list[str]]:
    """Return the paths under each key of `EDIT_OUTCOME_LABELS`, largest change first.

    A fault is fixed or broken only if its estimate moved significantly, so that noise at the edge of a tolerance band
    is no outcome. A fault that only the new rules can have, such as an added row's, is broken.
    """
    paths_by_outcome: dict[str, list[str]] = {outcome: [] for outcome in EDIT_OUTCOME_LABELS}
    for path, estimate in estimates_in(new_report):
        row, verdict = comparison.get(path), estimate.get("verdict")
        if row is None:
            paths_by_outcome["broke"] += [path] * (verdict in FAULT_VERDICTS)
            continue
        old_verdict = row["old"].get("verdict")
        if not row["change"]["real"]:
            paths_by_outcome["remains"] += [path] * (verdict in FAULT_VERDICTS)
        elif verdict == (TOO_HIGH if row["change"]["score"] > 0 else TOO_LOW):
            paths_by_outcome["worsened" if verdict == old_verdict else "broke"].append(path)
        elif old_verdict in FAULT_VERDICTS:
            paths_by_outcome["fixed" if verdict == BALANCED else "improved"].append(path)
    for paths in paths_by_outcome.values():
        paths.sort(key=lambda path: -abs(comparison[path]["change"]["score"]) if path in comparison else -1)
    return paths_by_outcome


def summarize_comparison(
    experiment: Experiment[Any], new_report: Mapping[str, Any], against_section: Mapping[str, Any]
) -> Finding:
    """Return the report's lead finding, which says what the edit fixed and broke before what else it moved."""
    analyzer, comparison, estimates = experiment.analyzer, against_section["changes"], dict(estimates_in(new_report))
    moved_paths = [path for path, row in comparison.items() if row["change"]["real"]]
    title_phrases, sentences = [], []

    def describe_path(path: str) -> str:
        if path in moved_paths:
            return describe_change(path, comparison[path], analyzer)
        return f"{_format_subject(path, estimates[path], analyzer)} is {format_score(path, estimates[path]['score'])}."

    def format_topic(path: str) -> str:
        topic = _format_topic(path, analyzer)
        if path not in comparison or is_effect_path(path):
            return topic
        return f"{topic} (from {comparison[path]['old']['score']:.0%} to {estimates[path]['score']:.0%})"

    for outcome, label in EDIT_OUTCOME_LABELS.items():
        if not (paths := _select_distinct_paths(against_section[outcome], estimates)):
            continue
        sentences.append(f"{label}: {' '.join(map(describe_path, paths))}")
        if outcome != "remains":
            title_phrases.append(f"{outcome} {join_with_and(map(format_topic, paths))}")
    judged_sections = {path.partition(".")[0] for outcome in EDIT_OUTCOME_LABELS for path in against_section[outcome]}
    other_paths = [path for path in moved_paths if path.partition(".")[0] not in judged_sections]
    other_paths.sort(key=lambda path: 0 if is_count_path(path) else -abs(comparison[path]["change"]["score"]))
    if other_paths:
        descriptions = map(describe_path, _select_distinct_paths(other_paths, estimates))
        sentences.append(f"{'Also changed' if sentences else 'Changed'}: {' '.join(descriptions)}")
    if title_phrases:
        title = f"The edit {'; it '.join(title_phrases)}"
    elif moved_paths:
        title = "The edit changes the game, but neither clearly fixed nor clearly broke anything"
    else:
        title = "These games show no effect of the edit"
        sentences.insert(0, f"None of the {len(comparison)} figures moved by more than chance would explain.")
    return replace(_build_note(experiment, title, " ".join(sentences), "against"), is_lead=True)


def _select_distinct_paths(paths: Sequence[str], estimates: Mapping[str, Estimate]) -> list[str]:
    """Return the first path of a few sections. Rates within a section mirror each other, and sections share some."""
    paths_by_section: dict[str, str] = {}
    for path in paths:
        paths_by_section.setdefault(path.partition(".")[0], path)
    distinct_paths: list[str] = []
    for path in paths_by_section.values():
        distinct_paths += [path] * all(estimates[path] != estimates[other_path] for other_path in distinct_paths)
    return distinct_paths[:MAX_LISTED_CHANGES]


def _format_subject(path: str, estimate: Mapping[str, Any], analyzer: GameAnalyzer) -> str:
    """Return the subject of a sentence on the estimate at `path`."""
    section_name, *segments = path.split(".")
    if "title" in estimate:
        return f"The score of {estimate['title'][0].lower()}{estimate['title'][1:]}"
    if section_name in SUBJECT_TEMPLATES:
        template = "The value for money of {0}" if path.endswith(".surplus") else SUBJECT_TEMPLATES[section_name]
        return template.format(*map(analyzer.format_title, segments))
    return format_path(path, analyzer.format_title)


def _format_topic(path: str, analyzer: GameAnalyzer) -> str:
    """Return the object of a verb such as "fixed" for the estimate at `path`, which has a verdict."""
    section_name, *segments = path.split(".")
    if section_name in TOPIC_TEMPLATES:
        return TOPIC_TEMPLATES[section_name].format(*map(analyzer.format_title, segments))
    return format_path(path, analyzer.format_title)


def summarize_sweep(experiment: Experiment[Any], rule_key: str, sweep_points: Sequence[Mapping[str, Any]]) -> Finding:
    """Return the finding for the sweep of the rule `rule_key` over `sweep_points`."""
    fault_titles_by_value = [(format_rule_value(point["value"]), point["faults"]) for point in sweep_points]
    min_fault_count = min(len(fault_titles) for _, fault_titles in fault_titles_by_value)
    best_values = [value for value, fault_titles in fault_titles_by_value if len(fault_titles) == min_fault_count]
    title = f"Sweeping {rule_key}: the fewest faults are at {join_with_and(best_values)}"
    if len(best_values) == len(sweep_points):
        title = f"Sweeping {rule_key}: no value has fewer faults than another"
    text = " ".join(
        f"At {value}: {'; '.join(fault_titles) or 'no clear fault'}." for value, fault_titles in fault_titles_by_value
    )
    return _build_note(experiment, title, text, "sweeps")


def _build_note(experiment: Experiment[Any], title: str, text: str, path: str) -> Finding:
    return Finding(
        NOTE, title, text, path, experiment.game_count, experiment.select_example(), severity=COMPARISON_SEVERITY
    )
