"""The soak test: long random play under the invariant checks. `make soak` runs it."""

import time
from collections import Counter

import numpy as np
import typer

import raskoll_env as rk
from tests.support.invariants import MAX_STEPS, check_batch, check_outcomes, check_position
from tests.support.random_rules import generate_extreme_rules, generate_random_rules

SLOT_COUNT, SMALL_SLOT_COUNT = 1024, 128  # fewer slots let the games of a short run finish
FULL_CHECK_INTERVAL = 500_000  # steps
AUTOPLAY_STEP_WEIGHT = 1000  # a step that may play a whole game counts as this many
FIRST_SEED = 100  # above the seeds of the test suite


def run_soak(name, rules, seed, step_count, slot_count):
    """Take `step_count` random steps, finish the games in progress, and return the counts."""
    batch, soak_counts = rk.Batch(name, slot_count, rules, seed), Counter()
    layout, rng = batch.game(0).ruleset.layout, np.random.default_rng(seed)
    episode_lengths, is_live = np.zeros(slot_count, int), np.ones(slot_count, bool)
    next_check_step = rng.integers(min(step_count, FULL_CHECK_INTERVAL))
    while is_live.any():
        batch.autoreset = soak_counts["steps"] < step_count
        actions = batch.sample()
        assert batch.mask[np.arange(slot_count), actions].all(), "the mask lacks a legal action"
        if soak_counts["steps"] >= next_check_step:
            game = batch.game(slot_index := rng.choice(np.flatnonzero(is_live)))
            check_position(game)
            check_outcomes(game, int(actions[slot_index]))
            soak_counts["examined"] += 1
            next_check_step += FULL_CHECK_INTERVAL
        batch.step(actions)  # raises on an illegal action
        check_batch(batch, layout)
        episode_lengths += is_live
        soak_counts["steps"] += np.count_nonzero(is_live)
        soak_counts["games"] += np.count_nonzero(is_live & batch.done)
        soak_counts["longest"] = max(soak_counts["longest"], episode_lengths.max())
        assert soak_counts["longest"] < MAX_STEPS, f"a game has not ended after {MAX_STEPS:,} steps"
        episode_lengths[batch.done] = 0
        is_live &= batch.autoreset | ~batch.done
    return soak_counts


def soak_rulebook(name, step_count):
    yield run_soak(name, None, 0, step_count, SLOT_COUNT)


def iterate_rule_sets(name, rule_set_count):
    """Yield `rule_set_count` pairs of `(seed, rules)`: the minimal rules, the maximal rules, then random rules."""
    for index, seed in enumerate(range(FIRST_SEED, FIRST_SEED + rule_set_count)):
        is_extreme = index < 2
        yield (
            seed,
            generate_extreme_rules(name, seed, index > 0) if is_extreme else generate_random_rules(name, seed),
        )


def soak_other_rules(name, rule_set_count, steps_per_rule_set):
    for seed, rules in iterate_rule_sets(name, rule_set_count):
        step_count = (
            steps_per_rule_set // AUTOPLAY_STEP_WEIGHT + 1 if getattr(rules, "autoplay", False) else steps_per_rule_set
        )
        try:
            yield run_soak(name, rules, seed, step_count, min(SMALL_SLOT_COUNT, step_count // SMALL_SLOT_COUNT + 1))
        except Exception as error:
            error.add_note(f"{name}, seed {seed}, rules {rules.model_dump_json()}")
            raise


def print_summary_row(name, rules, run_counts):
    start_time, run_counts = time.process_time(), list(run_counts)
    total_counts, longest_game_length = (
        sum(run_counts, Counter()),
        max(soak_counts["longest"] for soak_counts in run_counts),
    )
    summary_values = total_counts["steps"], total_counts["games"], longest_game_length, total_counts["examined"]
    cells = [f"`{name}`", rules, *(f"{value:,}" for value in summary_values)]
    print(f"| {' | '.join(cells)} | {time.process_time() - start_time:.0f} |", flush=True)


def main(steps: int = 100_000_000, rule_sets: int = 20, game: list[str] = rk.GAMES):
    """Run each game for `steps` steps under the rulebook, and `steps / 100` under each other rule set."""
    print("| Game | Rules | Steps | Games | Longest | Examined | CPU seconds |\n" + "|---" * 7 + "|")
    for name in game:
        print_summary_row(name, "rulebook", soak_rulebook(name, steps))
        print_summary_row(name, f"{rule_sets} others", soak_other_rules(name, rule_sets, steps // 100))


if __name__ == "__main__":
    typer.run(main)
