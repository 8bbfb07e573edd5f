"""Self-play PPO for a two-player game, in torch, on `Batch` alone.

    python examples/self_play_ppo.py [GAME] [UPDATES]

One network plays both seats. The game is zero-sum, so values and advantages change sign whenever the player to move
changes.
"""

import sys

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

import raskoll_env as rk

NUM_ENVS, ROLLOUT_STEPS, MINIBATCH_COUNT = 512, 32, 16
GAMMA, GAE_LAMBDA, CLIP_RANGE, ENTROPY_COEFFICIENT = 0.99, 0.9, 0.2, 0.005


def evaluate_network(network: nn.Module, features: Tensor, mask: Tensor) -> tuple[Categorical, Tensor]:
    """Return the masked action distribution, and the value for the player to move."""
    output = network(features)
    logits = output[:, :-1].masked_fill(~mask, -1e8)
    return Categorical(logits=logits, validate_args=False), output[:, -1]


def read_observations(batch: rk.Batch) -> tuple[Tensor, Tensor]:
    """Return copies of the features and the action mask of `batch`."""
    return torch.from_numpy(batch.features()), torch.tensor(batch.mask)  # a step overwrites `mask`


@torch.no_grad()
def collect_rollout(network: nn.Module, batch: rk.Batch) -> list[Tensor]:
    """Play a rollout, and return its features, masks, actions, log-probabilities, values and GAE advantages."""
    decisions, transitions = [], []
    for _ in range(ROLLOUT_STEPS):
        (features, mask), player = read_observations(batch), batch.player.copy()
        policy, value = evaluate_network(network, features, mask)
        action = policy.sample()
        batch.step(action.numpy())
        reward = batch.rewards[np.arange(len(batch)), player]
        signed_discount = GAMMA * np.where(batch.player == player, 1, -1) * ~batch.done
        decisions.append((features, mask, action, policy.log_prob(action), value))
        transitions.append((value, torch.tensor(reward), torch.tensor(signed_discount).float()))

    next_value, advantages = evaluate_network(network, *read_observations(batch))[1], [torch.zeros(len(batch))]
    for value, reward, signed_discount in reversed(transitions):
        advantages.append(reward + signed_discount * (next_value + GAE_LAMBDA * advantages[-1]) - value)
        next_value = value
    return [*map(torch.cat, zip(*decisions, strict=True)), torch.cat(advantages[:0:-1])]


def update_network(network: nn.Module, optimizer: torch.optim.Optimizer, rollout: list[Tensor]) -> None:
    """Run one epoch of PPO's clipped objective over `rollout`."""
    for indices in torch.randperm(len(rollout[0])).chunk(MINIBATCH_COUNT):
        features, mask, action, log_prob, old_value, advantage = (tensor[indices] for tensor in rollout)
        policy, value = evaluate_network(network, features, mask)
        ratio = (policy.log_prob(action) - log_prob).exp()
        normalized_advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
        objective = torch.min(
            ratio * normalized_advantage, ratio.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE) * normalized_advantage
        )
        value_loss = (value - old_value - advantage) ** 2
        optimizer.zero_grad()
        (0.5 * value_loss - objective - ENTROPY_COEFFICIENT * policy.entropy()).mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimizer.step()


@torch.no_grad()
def score_against_random(network: nn.Module, game: str, game_count: int = 200) -> float:
    """Return the mean score of `network` against random play, with a win as 1 and a draw as 0.5."""
    batch = rk.Batch(game, game_count, seed=1, autoreset=False)
    seat, total_return = np.arange(game_count) % 2, 0.0
    while not batch.done.all():
        policy_actions = evaluate_network(network, *read_observations(batch))[0].sample().numpy()
        batch.step(np.where(batch.player == seat, policy_actions, batch.sample()))
        total_return += batch.rewards[np.arange(game_count), seat].sum()
    return (1 + total_return / game_count) / 2


def main(game: str = "pit_brawl", updates: int = 150) -> float:
    """Train for `updates` rollouts, and return the final score against random play."""
    torch.manual_seed(0)
    batch = rk.Batch(game, NUM_ENVS, seed=0, shaping=3.0, gamma=GAMMA)
    if batch.num_players != 2:
        raise SystemExit(f"{game} has {batch.num_players} players, and this example needs 2")
    network = nn.Sequential(
        nn.Linear(batch.obs.shape[1], 128),
        nn.ReLU(),
        nn.Linear(128, 128),
        nn.ReLU(),
        nn.Linear(128, batch.num_actions + 1),
    )
    optimizer, score = torch.optim.Adam(network.parameters(), 2e-3), 0.0
    for update in range(1, updates + 1):
        update_network(network, optimizer, collect_rollout(network, batch))
        if update % 25 == 0 or update == updates:
            score = score_against_random(network, game)
            print(f"{update * NUM_ENVS * ROLLOUT_STEPS:>10,} steps: {score:.2f} against random")
    return score


if __name__ == "__main__":
    main(*sys.argv[1:2], *map(int, sys.argv[2:3]))
