"""An exception in a user's agent keeps its type, and gains a note with the agent's name, the file and the line."""

import json

import gymnasium
import pytest

import raskoll_env as rk


class BrokenBot:
    def act(self, view):
        return json.loads("not JSON")


def choose_by_missing_key(features, mask):
    return {}["logits"]


AGENT_CALLERS = {
    "Game.ask": lambda agent: rk.Game("pit_brawl").ask(agent),
    "Batch.ask": lambda agent: rk.Batch("pit_brawl", 2).ask(agent),
    "opponent": lambda agent: [
        gymnasium.make("raskoll/pit_brawl-v0", opponent=agent, seat=seat).reset(seed=0) for seat in (0, 1)
    ],
}


@pytest.mark.parametrize("call_agent", AGENT_CALLERS.values(), ids=AGENT_CALLERS)
@pytest.mark.parametrize(
    ("agent", "name", "function", "error_type"),
    [
        (BrokenBot(), f"{__name__}:BrokenBot", BrokenBot.act, json.JSONDecodeError),
        (rk.policy(choose_by_missing_key), "choose_by_missing_key", choose_by_missing_key, KeyError),
    ],
    ids=["class", "function"],
)
def test_agent_error_names_the_agent_file_and_line(call_agent, agent, name, function, error_type):
    with pytest.raises(error_type) as exception_info:
        call_agent(agent)
    line_number = function.__code__.co_firstlineno + 1
    assert exception_info.value.__notes__ == [
        f"agent {name} raised {error_type.__name__} at {__file__}, line {line_number}"
    ]
