"""Scheduling and playing a tournament's games."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, count, islice
from math import comb

import numpy as np

import raskoll_agents
from raskoll_agents.evaluation.matches import play_rotations
from raskoll_agents.evaluation.scores import TAIL_PROBABILITY
from raskoll_env.core.rules.loader import RulesLike
from raskoll_env.core.runtime.results import compute_win_shares
from raskoll_env.core.serialization.files import PathLike
from raskoll_env.core.validation import arguments
from raskoll_env.core.validation.arguments import Int64Array
from raskoll_env.core.validation.names import format_unknown_name
from raskoll_experiments.diagnostics import warn_ineffective_option
from raskoll_experiments.jobs import Job, Result, Runner, job_for, rules_of, seed_for
from raskoll_experiments.luck_adjustment import choose_luck_network
from raskoll_experiments.tournaments.pairings import Pairing, list_pairings
from raskoll_experiments.tournaments.ratings import Float64Array, fit_ratings

DEFAULT_GAME_COUNT = 2000
MAX_GAMES = 1_000_000
MAX_AGENTS = 32
MAX_ENUMERATED_GROUPS = 10_000  # with more possible groups of agents, groups are sampled
DEFAULT_ANCHORS = ("scripted", "random")  # the first of these that plays is rated 0
MIN_DEALS_PER_JOB, MAX_DEALS_PER_JOB = 16, 1024  # the first jobs are small, in case games are slow


@dataclass(frozen=True)
class RatingDifference:
    """A difference of two ratings.

    Attributes:
        points: The difference in Elo points.
        low: The lower bound of its 95% interval.
        high: The upper bound.
    """

    points: float
    low: float
    high: float


@dataclass(frozen=True)
class Standing:
    """One agent's result.

    Attributes:
        name: The agent's name, followed by `#2` and so on if it entered more than once.
        rating: Elo points above the anchor.
        low: The lower bound of the rating's 95% interval.
        high: The upper bound.
        lead: The difference from the next agent, or `None` for the last.
        deals: The number of deals that the agent played.
        score: The agent's raw mean score per seat.
    """

    name: str
    rating: float
    low: float
    high: float
    lead: RatingDifference | None
    deals: int
    score: float


@dataclass(frozen=True)
class Tournament:
    """The result of a tournament.

    Attributes:
        game: The game's name.
        seed: The seed that repeats the tournament.
        games: The number of games played.
        deals: The number of deals, each of which is played once per seat.
        model: "Bradley-Terry" for two sides, and otherwise "Plackett-Luce".
        anchor: The name of the agent that is rated 0.
        agents: The standings, best first.
        pairings: The result of each pair of agents that met.
        poor_fit: Whether the ratings fail to explain some pairing, so that they depend on who else entered.
        luck_adjusted: Whether the luck of the dice was subtracted from the ratings and the pairings.
    """

    game: str
    seed: int
    games: int
    deals: int
    model: str
    anchor: str
    agents: list[Standing]
    pairings: list[Pairing]
    poor_fit: bool
    luck_adjusted: bool


def tournament(
    game: str,
    agents: Sequence[PathLike],
    games: int = DEFAULT_GAME_COUNT,
    *,
    rules: RulesLike = None,
    seed: int | None = None,
    anchor: PathLike | None = None,
    runner: Runner | None = None,
    luck_adjusted: bool | None = None,
) -> Tournament:
    """Play a tournament and rate its agents.

    Args:
        game: The name of a registered game.
        agents: From 2 to 32 agent names, as `raskoll_agents.load` takes them.
        games: The total number of games, rounded up to a multiple of the number of seats.
        rules: Anything that `load_rules` accepts. The default is the rules of the first run directory in `agents`,
            or else the rulebook.
        seed: The random seed. The default is the seed stored by `runner`, or else a random one.
        anchor: The entry of `agents` that is rated 0. The default is `scripted`, `random` or the first.
        runner: Runs the games. The default runs them in this process.
        luck_adjusted: Whether to subtract the luck of the dice in a game with two seats. By default that is done
            wherever it narrows an interval for the time spent.

    Returns:
        The ratings, with 95% Bayesian bootstrap intervals.
    """
    agent_names = [os.fspath(agent) for agent in agents]
    if not 2 <= len(agent_names) <= MAX_AGENTS:
        raise ValueError(f"a tournament takes 2 to {MAX_AGENTS} agents, not {len(agent_names)}")
    rules, runner = raskoll_agents.resolve_rules(game, agent_names, rules), runner or Runner(workers=1)
    if anchor is None:
        anchor = next((name for name in DEFAULT_ANCHORS if name in agent_names), agent_names[0])
    if (anchor := os.fspath(anchor)) not in agent_names:
        raise ValueError(f"the anchor must play: {format_unknown_name('anchor', anchor, agent_names)}")
    deal_count = -(-arguments.validate_integer(games, "games", 1, MAX_GAMES) // rules.seats)
    if luck_adjusted and rules.seats > 2:
        warn_ineffective_option("luck_adjusted", "ratings use every place, and luck covers only the first")
    luck_network = choose_luck_network(game, agent_names, luck_adjusted if rules.seats == 2 else False)
    base_job, seed = job_for(game, rules, agent_names, luck_network=luck_network), runner.seed(seed)

    lineups = np.array(list(islice(generate_lineups(len(agent_names), rules.seats, seed), deal_count)))
    deal_counts = [int((lineups == agent_index).any(axis=1).sum()) for agent_index in range(len(agent_names))]
    if not all(deal_counts):
        raise ValueError(f"{games:,} games are too few for all {len(agent_names)} agents to play")
    jobs = [
        {**base_job, "lineups": lineups[deal_slice].tolist(), "seed": seed_for(seed, "deals", deal_slice.start)}
        for deal_slice in _split_deals(deal_count)
    ]
    job_results = runner.map(_play_deals_job, jobs, "Playing")
    agent_indices = np.concatenate([job_result["agent_indices"] for job_result in job_results]).astype(np.int64)
    returns = np.concatenate([job_result["returns"] for job_result in job_results])
    luck = np.concatenate([job_result["luck"] for job_result in job_results]) if luck_network else None

    rating_fit = fit_ratings(
        agent_indices, returns, rules.sides, len(agent_names), seed_for(seed, "resamples"), luck=luck
    )
    ratings, resampled_ratings = rating_fit.ratings[0], rating_fit.ratings[1:]
    seat_scores = compute_win_shares(returns.reshape(-1, rules.seats), rules.sides)
    scores = np.bincount(agent_indices.ravel(), seat_scores.ravel()) / np.bincount(agent_indices.ravel())
    ranking, labels, standings = np.argsort(-ratings, kind="stable").tolist(), _make_unique_labels(agent_names), []
    for agent_index, next_index in zip(ranking, [*ranking[1:], None], strict=True):
        rating = _estimate_difference(ratings, resampled_ratings, agent_index, agent_names.index(anchor))
        standings.append(
            Standing(
                name=labels[agent_index],
                rating=rating.points,
                low=rating.low,
                high=rating.high,
                lead=None
                if next_index is None
                else _estimate_difference(ratings, resampled_ratings, agent_index, next_index),
                deals=deal_counts[agent_index],
                score=float(scores[agent_index]),
            )
        )
    model_name = "Bradley-Terry" if len(set(rules.sides)) == 2 else "Plackett-Luce"
    pairings = list_pairings(rating_fit, lineups, labels, ranking)
    return Tournament(
        game=game,
        seed=seed,
        games=deal_count * rules.seats,
        deals=deal_count,
        model=model_name,
        anchor=anchor,
        agents=standings,
        pairings=pairings,
        poor_fit=any(pairing.poor_fit for pairing in pairings),
        luck_adjusted=rating_fit.is_adjusted,
    )


def generate_lineups(agent_count: int, seat_count: int, seed: int) -> Iterator[Int64Array]:
    """Yield the agent index in each seat, for an unbounded sequence of deals.

    Every group of agents appears once before any group repeats. With fewer agents than seats, every agent plays in
    every deal, and the groups fill the remaining seats.
    """
    rng = np.random.default_rng(seed_for(seed, "lineups"))
    seats_per_agent, group_size = divmod(seat_count, agent_count)
    while True:
        if comb(agent_count, group_size) <= MAX_ENUMERATED_GROUPS:
            agent_groups = rng.permutation(np.array(list(combinations(range(agent_count), group_size)), int))
        else:
            agent_groups = rng.permutation(agent_count)[None, :group_size]
        all_agents = np.tile(np.arange(agent_count), (len(agent_groups), seats_per_agent))
        yield from rng.permuted(np.hstack([all_agents, agent_groups]), axis=1)


def _split_deals(deal_count: int) -> Iterator[slice]:
    """Yield each job's deals. Boundaries do not depend on `deal_count`, so a longer tournament reuses the jobs."""
    first_deal = 0
    while first_deal < deal_count:
        job_deal_count = min(max(first_deal // 16, MIN_DEALS_PER_JOB), MAX_DEALS_PER_JOB)
        yield slice(first_deal, first_deal + job_deal_count)
        first_deal += job_deal_count


def _play_deals_job(job: Job) -> Result:
    lineups, luck_network = np.array(job["lineups"]), job["luck_network"]
    rotations = list(play_rotations(job["game"], job["agents"], lineups, rules_of(job), job["seed"], luck_network))
    luck_by_rotation = [rotation.luck for rotation in rotations if rotation.luck is not None]
    return {
        "agent_indices": np.stack([rotation.agent_indices for rotation in rotations], axis=1).astype(np.int8),
        "returns": np.stack([rotation.returns for rotation in rotations], axis=1),
    } | ({"luck": np.stack(luck_by_rotation, axis=1)} if luck_by_rotation else {})


def _estimate_difference(
    ratings: Float64Array, resampled_ratings: Float64Array, agent_index: int, baseline_index: int
) -> RatingDifference:
    differences = resampled_ratings[:, agent_index] - resampled_ratings[:, baseline_index]
    lower_bound, upper_bound = np.quantile(differences, [TAIL_PROBABILITY, 1 - TAIL_PROBABILITY])
    # Rounding removes the low bits, which differ between processors.
    estimate_and_bounds = ratings[agent_index] - ratings[baseline_index], lower_bound, upper_bound
    return RatingDifference(*(round(float(value), 2) + 0.0 for value in estimate_and_bounds))


def _make_unique_labels(agent_names: Sequence[str]) -> list[str]:
    """Return `agent_names`, with `#2`, `#3` and so on appended to repeats."""
    labels: list[str] = []
    for name in agent_names:
        numbered_labels = (f"{name} #{number}" for number in count(2))
        unused_labels = (label for label in numbered_labels if label not in agent_names and label not in labels)
        labels.append(next(unused_labels) if name in labels else name)
    return labels
