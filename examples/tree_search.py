"""Open-loop Monte Carlo tree search (MCTS) in many games at once, using only `Batch`. It plays against `random`.

    python examples/tree_search.py

Each game has its own tree, and each step of the batch advances every tree's simulation by one action. A node stands for
a sequence of actions, regardless of the dice, so every simulation starts from a fork with new random streams. A value
network could replace `run_rollouts`.
"""

import argparse

import numpy as np

import raskoll_env as rk

GAME = "pit_brawl"
RULES = {"width": 7, "length": 9, "team_size": 2, "max_rounds": 4, "deploy": "fixed"}
EXPLORATION = 1.0
ROOT = 0  # the root is never a child, so 0 in `children` marks an unexpanded action


def search_actions(states, simulations, seed):
    """Return the most visited root action for each of the unfinished `states`."""
    batch = rk.Batch(GAME, len(states), RULES, seed, autoreset=False)
    slots = np.arange(len(states))
    shape = (len(states), simulations + 1, batch.num_actions)  # a simulation adds at most one node
    children, visits, return_sums = np.zeros(shape, int), np.zeros(shape), np.zeros(shape)
    rng = np.random.default_rng(seed)

    for new_node in range(1, simulations + 1):
        batch.load(states, fork=True)  # fresh dice, and a fresh deal of any hidden hands
        returns = np.zeros((len(states), batch.num_players))
        node, in_tree, path = np.full(len(states), ROOT), np.ones(len(states), bool), []

        while in_tree.any():  # descend by UCB1, among the actions that are legal in this simulation
            visit_counts = visits[slots, node] + 1e-9
            bonus = EXPLORATION * np.sqrt(np.log1p(visit_counts.sum(axis=1, keepdims=True)) / visit_counts)
            ucb_scores = return_sums[slots, node] / visit_counts + bonus + 1e-6 * rng.random(visit_counts.shape)
            best_actions = np.where(batch.mask, ucb_scores, -np.inf).argmax(axis=1)
            rows = slots[in_tree]
            path.append((rows, node[rows], best_actions[rows], batch.player[rows]))
            batch.step(np.where(in_tree, best_actions, batch.sample()))
            returns += batch.rewards

            child = children[slots, node, best_actions]
            is_expanded = in_tree & (child == ROOT)
            children[is_expanded, node[is_expanded], best_actions[is_expanded]] = new_node
            node, in_tree = child, in_tree & ~is_expanded & ~batch.done

        returns += run_rollouts(batch)
        for rows, nodes, actions, seats in path:  # back up the return of the seat that acted
            visits[rows, nodes, actions] += 1
            return_sums[rows, nodes, actions] += returns[rows, seats]

    # Among equally visited actions, the total return breaks the tie.
    return (visits[:, ROOT] + return_sums[:, ROOT] / (2 * simulations)).argmax(axis=1)


def run_rollouts(batch):
    """Finish the games of `batch` with random actions, and return the rewards, with shape `(games, seats)`."""
    returns = np.zeros((len(batch), batch.num_players))
    while not batch.done.all():
        batch.step(batch.sample())
        returns += batch.rewards
    return returns


def main(game_count, simulations, seed):
    """Play `game_count` games against random play, and print the results."""
    batch = rk.Batch(GAME, game_count, RULES, seed, autoreset=False)
    seats = np.arange(game_count) % batch.num_players
    returns, seed_rng = np.zeros(game_count), np.random.default_rng(seed)
    while not batch.done.all():
        actions = batch.sample()
        is_search_turn = (batch.player == seats) & ~batch.done
        if is_search_turn.any():
            actions[is_search_turn] = search_actions(
                batch.states(is_search_turn), simulations, seed_rng.integers(2**63)
            )
        batch.step(actions)
        returns += batch.rewards[np.arange(game_count), seats]
    print(f"Won {(returns > 0).sum()}, drew {(returns == 0).sum()}, lost {(returns < 0).sum()}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Tree search against random play.")
    parser.add_argument("--games", dest="game_count", type=int, default=100)
    parser.add_argument("--simulations", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
