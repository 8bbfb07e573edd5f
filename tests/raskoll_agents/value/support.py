"""Value networks with random weights."""

from itertools import pairwise

import numpy as np

import raskoll_env as rk
from raskoll_agents.policies.network import Layer
from raskoll_agents.value.agent import ValueAgent
from raskoll_agents.value.inputs import InputSpace
from raskoll_agents.value.network import ValueNetwork
from raskoll_env.core.rules.ruleset import get_ruleset


def create_random_agent(game_name, rules=None, hidden=(12, 7), **attributes):
    inputs, rng = InputSpace.from_rulesets([get_ruleset(game_name, rules)]), np.random.default_rng(0)
    layers = [
        Layer(rng.normal(0, 0.4, shape).astype("f4"), rng.normal(0, 0.4, shape[1]).astype("f4"))
        for shape in pairwise([inputs.count, *hidden, 8])
    ]
    layers[0].weight[:] *= 0.01 if inputs.game_inputs is None else 0.3
    layers[0].weight[0] = 0
    return ValueAgent(ValueNetwork(inputs, layers), **attributes)


def create_view(game_name, slot_count=6, step_count=45, rules=None, **options):
    """Return a view of games after `step_count` random steps."""
    views, batch = [], rk.Batch(game_name, slot_count, rules, seed=2, **options)
    for _ in range(step_count):
        batch.step(batch.sample())

    class ViewRecorder:
        def act(self, view):
            views.append(view)
            return view.mask.argmax(axis=1)

    batch.ask(ViewRecorder())
    return views[0]
