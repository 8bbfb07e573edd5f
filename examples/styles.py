"""Fine-tunes `pretrained` into an aggressive and a cautious Skirmish opponent, and compares how they play.

Usage: python examples/styles.py [STEPS]. It writes the agents runs/aggressive and runs/cautious.
"""

import sys
from pathlib import Path

import numpy as np

import raskoll_env as rk
from raskoll_agents import Budget, Run, load, match

GAME = "skirmish"
GAME_COUNT = 1000
STYLES = {
    "aggressive": {"melee": 0.5},
    "cautious": {"melee": -0.5, "move": -0.06},
}
REPORTED_EVENTS = ("melee", "move", "hit")
SETTINGS = {"num_envs": 256, "batch_size": 1024, "learning_rate": 1e-3}


def count_events(agent):
    """Return the mean number of each of `REPORTED_EVENTS` that `agent` causes in a game against `scripted`."""
    batch, slots = rk.Batch(GAME, GAME_COUNT, seed=1, autoreset=False), np.arange(GAME_COUNT)
    totals = np.zeros(len(batch.event_kinds))
    while not batch.done.all():
        is_agent_turn = (batch.player == slots % batch.num_players) & ~batch.done
        actions = batch.scripted()
        actions[is_agent_turn] = batch.ask(agent, is_agent_turn)
        totals += batch.count_events(actions)[is_agent_turn].sum(axis=0)
        batch.step(actions)
    return {kind: totals[batch.event_kinds.index(kind)] / GAME_COUNT for kind in REPORTED_EVENTS}


def main(step_count=400_000, parent_directory=Path("runs")):
    """Train each style, and print its score and its events beside those of `pretrained`."""
    agent_names = {"pretrained": "pretrained"}
    for style, event_rewards in STYLES.items():
        options = {"init": "pretrained", "opponent": "scripted", "settings": SETTINGS, "seed": 0}
        run = Run(GAME, Budget(steps=step_count), parent_directory / style, event_rewards=event_rewards, **options)
        run.train(curve=False)
        agent_names[style] = run.directory
    for style, agent_name in agent_names.items():
        score = match(GAME, [agent_name, "scripted"], GAME_COUNT, seed=1).agents[0]
        events_text = ", ".join(f"{count:.2f} {kind}" for kind, count in count_events(load(agent_name, GAME)).items())
        print(f"{style}: scores {score.score:.3f} ({score.low:.3f}-{score.high:.3f}); in a game, {events_text}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
