"""Minimal algorithms, which the tests run by `module:name`."""

import gymnasium
import numpy as np

import raskoll_agents
import raskoll_env as rk

FIRST_LEGAL_AGENT = rk.policy(lambda features, mask: mask.argmax(axis=1))


def step_envs(envs, step_count):
    _, info = envs.reset(seed=0)
    for _ in range(step_count):
        *_, info = envs.step(info["action_mask"].argmax(axis=1))


def return_random_agent(task, seed, report):
    print("training")
    return "random"


def return_scripted_agent(task, seed, report):
    return "scripted"


def report_every_step(task, seed, report):
    batch = task.batch(10)
    while task.steps < task.budget:
        batch.step(batch.sample())
        report(FIRST_LEGAL_AGENT)
    return "random" if seed else FIRST_LEGAL_AGENT


def exceed_budget_with_report(task, seed, report):
    report(FIRST_LEGAL_AGENT)
    exceed_budget_without_report(task, seed, report)


def exceed_budget_without_report(task, seed, report):
    step_envs(task.make_vec(10), 10**9)


def make_own_envs(task, seed, report):
    step_envs(gymnasium.make_vec(task.id, 10, autoreset_mode="same_step", shaping=0.5), 7)
    return FIRST_LEGAL_AGENT


def use_every_interface(task, seed, report):
    batch = task.batch(5)
    for _ in range(20):
        batch.step(batch.sample())
    game = rk.Game(task.game, task.rules, seed)
    game.step(game.legal_actions()[0])
    game.ask(LookaheadAgent())
    env = rk.env(task.game, task.rules)
    env.reset(seed=0)
    env.step(env.last()[0]["action_mask"].argmax())
    return LookaheadAgent()


class LookaheadAgent:
    def act(self, view):
        for seed in range(3):
            fork = view.fork(seed)
            fork.step(fork.sample())
        return view.mask.argmax(axis=1)


def expand_batch(task, seed, report):
    task.batch(4).expand()
    return FIRST_LEGAL_AGENT


def query_scripted(task, seed, report):
    task.batch(4).scripted()
    return FIRST_LEGAL_AGENT


def query_search(task, seed, report):
    batch = task.batch(1)
    for _ in range(6):
        batch.step(batch.ask(raskoll_agents.Search(20)))
    return FIRST_LEGAL_AGENT


def load_pretrained(task, seed, report):
    raskoll_agents.load("pretrained", task.game)
    return FIRST_LEGAL_AGENT


def query_solver(task, seed, report):
    rules = {"base": "tiny", "max_rounds": 1}
    rk.Game(task.game, rules).ask(raskoll_agents.load("optimal", task.game))
    return FIRST_LEGAL_AGENT


def declare_usage(task, seed, report):
    task.declare(steps=123, shaping=True, imitation=True)
    return FIRST_LEGAL_AGENT


def return_none(task, seed, report):
    pass


def return_illegal_agent(task, seed, report):
    return rk.policy(lambda features, mask: np.argmin(mask, axis=1))


def raise_key_error(task, seed, report):
    return {}["policy"]
