import sys

import pytest

import raskoll_env as rk
from raskoll_agents import load

AGENT_SOURCE = """
class First:
    def act(self, view):
        return view.mask.argmax(axis=1)

first = First()

def function(features, mask):
    return mask.argmax(axis=1)
"""


@pytest.fixture
def agent_modules(tmp_path, monkeypatch):
    (tmp_path / "own_agents.py").write_text(AGENT_SOURCE)
    (tmp_path / "broken_agents.py").write_text("def oops(:")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    yield
    sys.modules.pop("own_agents", None)


@pytest.mark.parametrize("name", ["own_agents:first", "own_agents:First"])
def test_agent_is_imported_from_the_working_directory(agent_modules, name):
    game = rk.Game("pit_brawl")
    assert game.ask(load(name, "pit_brawl")) == game.legal_actions()[0]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("scriptd", "did you mean 'scripted'"),
        ("runs/none", "run directory"),
        ("", "unknown agent"),
        ("~no-such-user/run", "unknown agent"),
        ("own_agents.py", "is a file"),
        ("own_agents:missing", "no attribute 'missing'"),
        ("own_agents:function", "raskoll_env.policy"),
        ("absent_agents:first", "No module named"),
        ("broken_agents:first", "SyntaxError"),
    ],
)
def test_invalid_agent_name_is_refused_with_the_cause(agent_modules, name, message):
    with pytest.raises(ValueError, match=message):
        load(name, "pit_brawl")


def test_import_error_names_the_file_and_line(agent_modules, tmp_path):
    (tmp_path / "failing_agents.py").write_text("import json\n\nweights = json.loads('')\n")
    with pytest.raises(ValueError, match=r"agent failing_agents:Bot: JSONDecodeError.*failing_agents\.py, line 3"):
        load("failing_agents:Bot", "pit_brawl")
