"""AlphaZero with chance nodes for Pit Brawl, in torch, on the public API alone.

    python examples/alphazero.py

`Batch.expand` lists each action's dice outcomes with their exact probabilities, and the network values all of them when
a node is expanded. An action's value is the expectation over its outcomes, so the dice add no noise to the backups.
Each game has its own tree, and one `Batch` advances the simulations of all trees together.
"""

import argparse
from collections import deque
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import nn

import raskoll_agents
import raskoll_env as rk

GAME, RULES = "pit_brawl", "tiny"
GAMES_PER_ITERATION, REPLAY_ITERATIONS, UPDATES_PER_ITERATION, MINIBATCH_SIZE = 64, 4, 100, 256
SIMULATION_COUNT, PUCT_COEFFICIENT = 12, 1.0
DIRICHLET_ALPHA, NOISE_FRACTION = 0.5, 0.25
SEARCH_VALUE_WEIGHT = 0.5  # in the value target; the rest is the game's result, which the dice make noisy
SEAT_SIGNS = np.array([1.0, -1.0])  # the tree stores values for seat 0, and the game is zero-sum


class Network(nn.Module):
    """A policy and value network over the int8 observations of `batch`'s game."""

    def __init__(self, batch):
        super().__init__()
        self.layers = nn.Sequential(
            nn.BatchNorm1d(batch.obs.shape[1], eps=0.1),  # some features are constant in a minibatch
            nn.Linear(batch.obs.shape[1], 128),
            nn.ReLU(),
            nn.Linear(128, 64),
            nn.ReLU(),
            nn.Linear(64, batch.num_actions + 1),
        )
        self.eval()

    def forward(self, observations, mask=None):
        """Return the logits, masked by `mask` if it is given, and the value for the seat that decides."""
        output = self.layers(torch.tensor(observations).float())
        logits = output[:, :-1] if mask is None else output[:, :-1].masked_fill(~torch.tensor(mask), -1e8)
        return logits, output[:, -1].tanh()


@dataclass
class Node:
    """A decision. Each action is a chance node, whose outcomes are rows of the `outcome_` arrays."""

    sign: float  # of the seat that decides
    mask: np.ndarray
    priors: np.ndarray
    visit_counts: np.ndarray
    outcome_actions: np.ndarray
    outcome_probabilities: np.ndarray
    outcome_observations: np.ndarray
    outcome_players: np.ndarray
    outcome_values: np.ndarray  # the network's estimates, until the search replaces them
    children: dict = field(default_factory=dict)  # by outcome index

    def compute_action_values(self):
        """Return each action's expected value over its outcomes."""
        return np.bincount(self.outcome_actions, self.outcome_probabilities * self.outcome_values, len(self.mask))

    def compute_value(self):
        """Return the mean of the action values, weighted by their visits. The prior counts as one visit."""
        weights = self.visit_counts + self.priors
        return weights @ self.compute_action_values() / weights.sum()

    def select_action(self):
        """Return the legal action with the highest PUCT score, and count its visit."""
        bonus = PUCT_COEFFICIENT * self.priors * (1 + self.visit_counts.sum()) ** 0.5 / (1 + self.visit_counts)
        action = np.where(self.mask, self.sign * self.compute_action_values() + bonus, -np.inf).argmax()
        self.visit_counts[action] += 1
        return action

    def find_outcome(self, action, observation, player):
        """Return the index of the outcome of `action` in which `player` sees `observation`."""
        is_candidate = (self.outcome_actions == action) & (self.outcome_players == player)
        return (is_candidate & (self.outcome_observations == observation).all(axis=1)).argmax()


@torch.no_grad()
def expand_nodes(network, batch, slots):
    """Return a new node for each of the live games in `slots`, which must be ascending."""
    successors = batch.expand(slots, min_probability=0)
    estimates = network(successors.obs)[1].numpy() * SEAT_SIGNS[successors.player]
    values = np.where(successors.done, successors.rewards[:, 0], estimates)
    masks = batch.mask[slots]
    priors = network(batch.obs[slots], masks)[0].softmax(dim=1).numpy()
    outcome_arrays = successors.action, successors.probability, successors.obs, successors.player, values
    outcome_ranges = map(slice, successors.slot.searchsorted(slots), successors.slot.searchsorted(slots, "right"))
    return [
        Node(sign, mask, prior, np.zeros(len(mask)), *(array[outcome_range] for array in outcome_arrays))
        for sign, mask, prior, outcome_range in zip(
            SEAT_SIGNS[batch.player[slots]], masks, priors, outcome_ranges, strict=True
        )
    ]


def run_search(network, states, rng, noise_fraction=0.0):
    """Search each of the unfinished `states`, and return the root nodes."""
    batch = rk.Batch(GAME, len(states), RULES, rng.integers(2**63), autoreset=False)
    batch.load(states, fork=True)
    roots = expand_nodes(network, batch, np.arange(len(states)))
    for root in roots:
        noise = rng.dirichlet(np.full(root.mask.sum(), DIRICHLET_ALPHA))
        root.priors[root.mask] += noise_fraction * (noise - root.priors[root.mask])

    for _ in range(SIMULATION_COUNT):
        batch.load(states, fork=True)  # new dice, which choose among each action's outcomes
        nodes_by_slot, visited_edges = dict(enumerate(roots)), []
        while nodes_by_slot:
            actions = batch.sample()  # for the slots whose simulation has ended
            for slot, node in nodes_by_slot.items():
                actions[slot] = node.select_action()
            batch.step(actions)

            observations, players, is_done = batch.obs, batch.player, batch.done
            edges = {
                slot: (node, node.find_outcome(actions[slot], observations[slot], players[slot]))
                for slot, node in nodes_by_slot.items()
                if not is_done[slot]
            }
            visited_edges += edges.values()
            nodes_by_slot = {slot: node.children[key] for slot, (node, key) in edges.items() if key in node.children}
            if leaf_slots := [slot for slot in edges if slot not in nodes_by_slot]:
                for slot, leaf in zip(leaf_slots, expand_nodes(network, batch, leaf_slots), strict=True):
                    parent, outcome_index = edges[slot]
                    parent.children[outcome_index] = leaf
        for node, outcome_index in reversed(visited_edges):
            node.outcome_values[outcome_index] = node.children[outcome_index].compute_value()
    return roots


def play_games(network, rng):
    """Play self-play games, and return each decision's observation, mask, policy target and value target."""
    batch = rk.Batch(GAME, GAMES_PER_ITERATION, RULES, rng.integers(2**63), autoreset=False)
    decisions, returns = [], np.zeros(len(batch))
    while len(live_slots := np.flatnonzero(~batch.done)):
        roots, actions = run_search(network, batch.states(live_slots), rng, NOISE_FRACTION), batch.sample()
        for slot, root in zip(live_slots, roots, strict=True):
            policy = root.visit_counts / SIMULATION_COUNT
            actions[slot] = rng.choice(len(policy), p=policy)
            decisions.append((slot, root.sign, batch.obs[slot].copy(), root.mask, policy, root.compute_value()))
        batch.step(actions)
        returns += batch.rewards[:, 0]
    slots, signs, observations, masks, policies, search_values = map(np.array, zip(*decisions, strict=True))
    values = signs * (SEARCH_VALUE_WEIGHT * search_values + (1 - SEARCH_VALUE_WEIGHT) * returns[slots])
    return observations, masks, policies.astype(np.float32), values.astype(np.float32)


def update_network(network, optimizer, replay_buffer, rng):
    """Fit `network` to the targets in `replay_buffer`, which holds results of `play_games`."""
    observations, masks, policies, values = map(np.concatenate, zip(*replay_buffer, strict=True))
    network.train()
    for rows in rng.integers(len(observations), size=(UPDATES_PER_ITERATION, MINIBATCH_SIZE)):
        logits, estimates = network(observations[rows], masks[rows])
        policy_loss = nn.functional.cross_entropy(logits, torch.tensor(policies[rows]))
        optimizer.zero_grad()
        (policy_loss + nn.functional.mse_loss(estimates, torch.tensor(values[rows]))).backward()
        optimizer.step()
    network.eval()


@dataclass
class SearchAgent:
    """An agent that takes the search's most visited action."""

    network: Network
    rng: np.random.Generator

    def act(self, view):
        """Return an action for each row of `view`."""
        roots = run_search(self.network, view.fork(0).states(), self.rng)
        return [(root.visit_counts + root.priors).argmax() for root in roots]


def main(iteration_count, opponent, game_count, seed):
    """Train for `iteration_count` iterations, and return the scores against `opponent`, the untrained one first."""
    torch.manual_seed(seed)
    rng, network = np.random.default_rng(seed), Network(rk.Batch(GAME, 1, RULES))
    optimizer = torch.optim.AdamW(network.parameters(), 2e-3)
    replay_buffer, scores = deque(maxlen=REPLAY_ITERATIONS), []
    for iteration in range(iteration_count + 1):
        if iteration:
            replay_buffer.append(play_games(network, rng))
            update_network(network, optimizer, replay_buffer, rng)
        if iteration % 5 == 0 or iteration == iteration_count:
            agents = [SearchAgent(network, rng), opponent]
            score = raskoll_agents.match(GAME, agents, game_count, rules=RULES, seed=seed).agents[0]
            score_text = f"{score.score:.3f} ({score.low:.3f}-{score.high:.3f})"
            print(f"{iteration * GAMES_PER_ITERATION:>6,} games: {score_text} against {opponent}", flush=True)
            scores.append(score)
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="AlphaZero with chance nodes.")
    parser.add_argument("--iterations", dest="iteration_count", type=int, default=10)
    parser.add_argument("--opponent", default="scripted", help="the agent to evaluate against")
    parser.add_argument("--games", dest="game_count", type=int, default=200, help="games in each evaluation")
    parser.add_argument("--seed", type=int, default=0)
    torch.set_num_threads(1)
    main(**vars(parser.parse_args()))
