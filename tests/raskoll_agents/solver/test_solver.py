from itertools import product
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

import raskoll_env as rk
from raskoll_agents import Optimal, Search, load, match, solve
from raskoll_agents.solver.graph import GameGraph
from raskoll_agents.solver.transitions import Transitions, sort_postorder
from raskoll_agents.solver.values import build_optimal_profile, solve_values
from raskoll_env.core.kernel.compiler import run_compiled
from raskoll_env.core.rules.ruleset import get_ruleset
from raskoll_env.core.runtime.agents import BUILT_IN_AGENTS

SHORT_RULES = {"base": "tiny", "max_rounds": 3}
FIRST_LEGAL = rk.policy(lambda features, mask: mask.argmax(axis=1))
SMALL_GAMES = {
    "tiny": ("pit_brawl", "tiny"),
    "legs": ("pit_brawl", SHORT_RULES | {"movement": "legs", "move": 3, "fumble": "bounce"}),
    "passes": ("pit_brawl", SHORT_RULES | {"team_size": 2, "max_rounds": 1, "deploy": "random"}),
    "league": ("league", {"width": 3, "length": 5, "team_size": 1, "max_rounds": 1, "rubble": 0}
               | {"start_rows": 1, "tie_break_rounds": 0, "roster": [["brawler"], ["slicer"]]}),
}  # fmt: skip


@pytest.fixture(scope="module")
def tiny_solution():
    return solve()


def iterate_positions(name, rules, game_count):
    for seed in range(game_count):
        game = rk.Game(name, rules, seed)
        while not game.done:
            yield game
            game.step(game.ask("random" if seed % 2 or game.player else "scripted"))


def test_position_value_matches_analytic_result(tiny_solution):
    """With two rounds left, only a Dog that reaches row 2 now can score. The Blighter cannot.

    At (2, 2) its lane is clear. If it wins the initiative (1/2) it scores. Otherwise the Blighter
    forces a contest, by closing in or by covering the lane, and the Dog scores only if it wins
    that (15/36). So 1/2 + 1/2 x 5/12 = 17/24. At (0, 2) it meets one contest whoever starts: 5/12.
    """
    dog_basher, blighter_basher = {"square": [2, 0], "carrying": True}, {"square": [0, 4], "activated": True}
    game = rk.Game("pit_brawl", "tiny", position={"bashers": [[dog_basher], [blighter_basher]], "round": 11})
    assert tiny_solution.value_of(game) == pytest.approx(17 / 24, abs=1e-12)
    assert tiny_solution.value_of(game, player=1) == -tiny_solution.value_of(game)
    game.step("activate 0")
    action_values = {
        game.action_name(action): action_value for action, action_value in tiny_solution.action_values(game).items()
    }
    assert action_values.pop("move N 2") == pytest.approx(17 / 24, abs=1e-12)
    assert action_values.pop("move NW 2") == pytest.approx(5 / 12, abs=1e-12)
    assert set(action_values.values()) == {0}
    assert game.action_name(game.ask(Optimal())) == "move N 2"


@pytest.mark.parametrize("case_name", SMALL_GAMES)
def test_action_value_is_the_expectation_over_outcomes(case_name):
    solution = solve(*SMALL_GAMES[case_name])
    for game in iterate_positions(*SMALL_GAMES[case_name], game_count=6):
        action_values = solution.action_values(game, game.player)
        assert list(action_values) == game.legal_actions()
        assert solution.value_of(game, game.player) == pytest.approx(max(action_values.values()))
        for action, action_value in action_values.items():
            weighted_values = [
                probability * solution.value_of(next_game, game.player)
                for probability, next_game in game.outcomes(action)
            ]
            assert action_value == pytest.approx(sum(weighted_values), abs=1e-12)


def test_terminal_value_equals_the_return():
    for game in iterate_positions("pit_brawl", SHORT_RULES, game_count=1):
        last_game = game
    assert last_game.done
    assert solve(rules=SHORT_RULES).value_of(last_game) == last_game.returns[0]
    assert solve(rules=SHORT_RULES).action_values(last_game) == {}


def test_position_count_matches_reachable_outcomes():
    rules = {"base": "tiny", "max_rounds": 1, "deploy": "fixed"}
    frontier, visited_keys = [rk.Game("pit_brawl", rules, seed) for seed in range(20)], set()
    while frontier:
        if (game := frontier.pop()).key() not in visited_keys:
            visited_keys.add(game.key())
            frontier += [next_game for action in game.legal_actions() for _, next_game in game.outcomes(action)]
    assert solve(rules=rules).positions == len(visited_keys)


def test_root_value_is_the_mean_over_opening_rolls():
    name, rules = SMALL_GAMES["league"]
    solution, games = solve(name, rules), [rk.Game(name, rules, seed) for seed in range(20)]
    start_values = {game.key(): solution.value_of(game) for game in games}
    assert len(start_values) == 2
    assert solution.value == pytest.approx(np.mean(list(start_values.values())))
    assert solution.value != 0


@pytest.mark.parametrize("case_name", SMALL_GAMES)
def test_optimal_has_zero_exploitability(case_name):
    assert abs(solve(*SMALL_GAMES[case_name]).exploitability("optimal")) < 1e-9


def test_suboptimal_action_raises_exploitability():
    def choose_actions(view):
        return np.where(view.mask[:, pick_up], view.mask.argmax(axis=1), Optimal().act(view))

    pick_up = rk.Game("pit_brawl", SHORT_RULES).action_id("pick up")
    assert solve(rules=SHORT_RULES).exploitability(SimpleNamespace(act=choose_actions)) > 0.1


@pytest.mark.parametrize("agent", ["random", "scripted", "search@2", FIRST_LEGAL])
def test_best_response_gains_at_least_as_much_as_optimal(agent):
    solution = solve(rules=SHORT_RULES)
    assert 1 >= solution.exploitability(agent) + 1e-12 >= 1 - 2 * solution.score(agent) > 0


@pytest.mark.parametrize("agent", ["scripted", Search(2)])
def test_deterministic_agent_is_equal_by_act_and_by_probabilities(agent):
    solution = solve(rules=SHORT_RULES)
    assert solution.exploitability(agent, by_act=True) == solution.exploitability(agent)


@pytest.mark.parametrize("agents", [("scripted", "optimal"), ("random", "scripted"), ("scripted", FIRST_LEGAL)])
def test_sampled_score_agrees_with_exact_score(tiny_solution, agents):
    match_result = match("pit_brawl", agents, 20_000, rules="tiny", seed=0, threads=1).agents[0]
    assert match_result.low <= tiny_solution.score(*agents) <= match_result.high


def test_stochastic_act_without_probabilities_warns():
    with pytest.warns(UserWarning, match="acts at random"):
        solve(rules=SHORT_RULES).exploitability(SimpleNamespace(act=BUILT_IN_AGENTS["random"].act))


@pytest.mark.parametrize(
    ("probabilities", "expected_message"),
    [
        (lambda view: view.mask[:, 1:], "have the shape"),
        (lambda view: view.mask, "sum to 1"),
        (lambda view: view.mask * np.nan, "sum to 1"),
        (lambda view: np.full(view.mask.shape, 1 / view.mask.shape[1]), "over the legal actions"),
    ],
)
def test_invalid_probabilities_are_refused(probabilities, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        solve(rules=SHORT_RULES).score(SimpleNamespace(act=print, probabilities=probabilities))


def test_illegal_action_is_refused():
    with pytest.raises(ValueError, match=r"agent Policy: .* is illegal"):
        solve(rules=SHORT_RULES).score(rk.policy(lambda features, mask: mask.argmin(axis=1)))


def test_agents_receive_the_requested_observation_style():
    shapes = set()
    agent = rk.policy(lambda features, mask: shapes.add(features.shape[1:]) or mask.argmax(axis=1))
    solve(rules=SHORT_RULES, observation="planes").score(agent)
    assert shapes == {rk.Game("pit_brawl", SHORT_RULES, observation="planes").features().shape}


def test_unreachable_position_is_solved_on_demand():
    solution, dog_basher = solve(rules=SHORT_RULES), {"square": [1, 3], "carrying": True}
    original_summary = solution.positions, solution.exploitability("scripted")
    game = rk.Game("pit_brawl", SHORT_RULES, position={"bashers": [[dog_basher], [{"square": [0, 0]}]]})
    assert solution.value_of(game) == 1
    assert (solution.positions, solution.exploitability("scripted")) == original_summary


def test_table_overflow_rolls_back():
    rules = get_ruleset("pit_brawl", SHORT_RULES)
    graph = GameGraph(rules, max_positions=solve(rules=SHORT_RULES).positions + 500)
    position_count = len(graph)
    bashers = [[{"square": [0, 4], "carrying": True}], [{"square": [2, 2]}]]
    unreachable_game = rk.Game("pit_brawl", SHORT_RULES, position={"bashers": bashers}).view().engine
    for _ in range(2):
        with pytest.raises(ValueError, match="need over"):
            graph.find_position_ids(unreachable_game, unreachable_game.all_slots)
    for game in iterate_positions("pit_brawl", SHORT_RULES, game_count=2):
        (position_id,) = graph.find_position_ids(game.view().engine, unreachable_game.all_slots)
        assert graph.transitions.value[position_id] == solve(rules=SHORT_RULES).value_of(game)
    assert len(graph) == position_count


def test_game_under_other_rules_is_refused():
    with pytest.raises(ValueError, match="not under the rules that were solved"):
        solve(rules=SHORT_RULES).value_of(rk.Game("pit_brawl", "tiny"))


@pytest.mark.parametrize(
    ("game", "rules", "expected_message"),
    [
        ("pit_brawl", "rulebook", "need over 5,000,000 positions"),
        ("league", "rulebook", "over 10,000 outcomes"),
        ("race", "rulebook", "seat 4 players"),
        ("race", {"players": 2, "hand_size": 1, "events": False}, "hidden information"),
    ],
)
def test_unsolvable_rules_are_refused_with_the_cause(game, rules, expected_message):
    with pytest.raises(ValueError, match=f"{game} cannot be solved .*{expected_message}"):
        load("optimal", game, rules)


def test_optimal_plays_each_slot_under_its_own_rules():
    rule_variants = [SHORT_RULES, SHORT_RULES | {"move": 1}]
    batch = rk.Batch("pit_brawl", 40, rule_variants * 20, autoreset=False)
    solutions = [solve(rules=rules) for rules in rule_variants] * 20
    while not batch.done.all():
        for slot_index, action in enumerate(batch.ask(Optimal())):
            game = batch.game(slot_index)
            if action_values := solutions[slot_index].action_values(game, game.player):
                assert action_values[action] == pytest.approx(max(action_values.values()))
        batch.step(batch.sample())


def test_optimal_refuses_more_rulesets_than_the_cache_holds():
    batch = rk.Batch("pit_brawl", 5, [SHORT_RULES | {"move": move_allowance} for move_allowance in range(1, 6)])
    with pytest.raises(ValueError, match="at most 4 sets of rules at once, not 5"):
        batch.ask(Optimal())


def test_optimal_works_as_env_opponent_without_rules():
    env = gymnasium.make("raskoll/pit_brawl-v0", rules=SHORT_RULES, opponent=load("optimal", "pit_brawl"))
    _, info = env.reset(seed=0)
    is_done = False
    while not is_done:
        _, reward, is_done, _, info = env.step(info["action_mask"].argmax())
    assert reward in (-1, 0)


def build_random_graph(seed, nonterminal_count=5):
    """Random positions, each with two moves of two outcomes, and then a win and a loss."""
    rng = np.random.default_rng(seed)
    probabilities = rng.choice([1, 1, 0.5, 0.25], 2 * nonterminal_count)
    return Transitions(
        player=rng.integers(2, size=nonterminal_count + 2).astype(np.int8),
        value=np.r_[np.zeros(nonterminal_count), 1, -1],
        first_move=np.minimum(2 * np.arange(nonterminal_count + 3), 2 * nonterminal_count).astype(np.int32),
        action=np.zeros(2 * nonterminal_count, np.uint8),
        first_outcome=2 * np.arange(2 * nonterminal_count + 1, dtype=np.int32),
        target=rng.integers(nonterminal_count + 2, size=4 * nonterminal_count).astype(np.int32),
        probability=np.c_[probabilities, 1 - probabilities].ravel(),
    )


def compute_limit_values(transitions, choices):
    transition_matrix = np.eye(len(transitions.value))
    for position_id, choice in enumerate(choices):
        outcome_slice = slice(4 * position_id + 2 * choice, 4 * position_id + 2 * choice + 2)
        transition_matrix[position_id] = np.bincount(
            transitions.target[outcome_slice], transitions.probability[outcome_slice], len(transition_matrix)
        )
    return np.linalg.matrix_power(transition_matrix, 1 << 16)[:, -2:] @ [1, -1]


def test_cyclic_values_match_brute_force():
    for seed in range(200):
        transitions, choices = build_random_graph(seed), np.zeros(7, np.uint8)
        node_order, stack, cursors = np.zeros((3, 7), np.int32)
        is_cyclic = run_compiled(sort_postorder, transitions, 0, node_order, stack, cursors)
        solve_values(transitions, build_optimal_profile(transitions, choices), node_order, is_cyclic)

        strategy_values = [compute_limit_values(transitions, strategy) for strategy in product((0, 1), repeat=5)]
        strategy_values = np.reshape(strategy_values, (2, 2, 2, 2, 2, 7))
        first_seat_axes, second_seat_axes = (tuple(np.flatnonzero(transitions.player[:5] == seat)) for seat in (0, 1))
        worst_case_values = strategy_values.min(axis=second_seat_axes, keepdims=True)
        assert transitions.value == pytest.approx(worst_case_values.max(axis=first_seat_axes).reshape(7), abs=1e-6)
        strategy = tuple(choices[:5] * (transitions.player[:5] == 0))
        assert transitions.value == pytest.approx(worst_case_values[strategy], abs=1e-6)
