"""Smoke checks of the base install and each extra: `python smoke_checks.py NAME [MODULE ...]`, in an empty directory.

It runs `check_NAME`, with each MODULE made unimportable. It needs no test library, so it also runs in a real install.
"""

import io
import json
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from importlib.machinery import PathFinder
from pathlib import Path

TINY_GAME = "pit_brawl --rules tiny"
STUDY_TOML = """
game = "pit_brawl"
rules = "tiny"
games = 20
trials = 2
vary = { block_bonus = [1, 2] }
goals = { first_mover = [0.4, 0.6] }
"""


def invoke_cli(command_line):
    """Run `raskoll` in this process, and return its exit status, stdout and stderr."""
    from raskoll_experiments.cli.app import main

    stdout = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with redirect_stdout(stdout), redirect_stderr(io.StringIO()) as stderr:
        try:
            main(command_line.split())
        except SystemExit as exit_error:
            return exit_error.code, stdout.buffer.getvalue(), stderr.getvalue()


def run_command(command_line, expected_file=None):
    status, stdout, stderr = invoke_cli(command_line)
    assert status == 0, f"{command_line}: {stderr}"
    assert expected_file is None or Path(expected_file).stat().st_size
    return stdout


def record_game():
    run_command(f"match {TINY_GAME} random random --set max_rounds=1 --games 1 --seed 0 --record games")
    return next(Path("games").glob("*.json"))


def check_base():
    import gymnasium

    import raskoll_agents
    import raskoll_env as rk
    from raskoll_env.core.rules.game_spec import GAME_SPECS
    from raskoll_env.core.rules.loader import list_presets

    for name in rk.GAMES:
        for preset in list_presets(name):
            run_command(f"rules {name} --rules {preset}")
            rk.Batch(name, 1, preset)
        game = rk.Game(name, seed=0)
        for agent in ("pretrained", "search@4", "hard"):
            game.step(game.ask(raskoll_agents.load(agent, name)))
        assert game.svg().startswith("<svg")
        rk.env(name).reset()
        gymnasium.make(f"raskoll/{name}-v{GAME_SPECS[name].version}").reset()
        opponents = "scripted " * (game.rules.seats - 1)
        match_json = run_command(f"match {name} pretrained {opponents} --games 1 --json")
        assert json.loads(match_json)["games"] == 1
    run_command(f"replay {record_game()} --html game.html", expected_file="game.html")
    run_command(f"tournament {TINY_GAME} scripted random --games 4 --workers 1")
    run_command("benchmark list")
    for command in ("", "match", "train", "balance", "benchmark run"):
        assert b"Usage" in run_command(f"{command} --help")
    assert "Missing argument" in invoke_cli("match")[2]


def check_missing_extras():
    """Check that each command whose extra is missing fails, names the extra and writes no file."""
    Path("study.toml").write_text(STUDY_TOML)
    replay = record_game()
    initial_paths = set(Path().iterdir())
    for extra, command_line in [
        ("train", f"train {TINY_GAME} --steps 1"),
        ("play", f"play {TINY_GAME} --port 0"),
        ("render", f"replay {replay} --gif game.gif"),
        ("render", f"replay {replay} --mp4 game.mp4"),
        ("lab", f"balance {TINY_GAME} --out report"),
        ("lab", "tune study.toml --out tuned"),
        ("lab", "benchmark run --algorithm ppo"),
        ("lab", "benchmark report --reference"),
        ("data", f"dataset {TINY_GAME} --out datasets"),
        ("ray", f"tournament {TINY_GAME} scripted random --ray local"),
    ]:
        status, _, stderr = invoke_cli(command_line)
        assert (status, f'".[{extra}]"' in stderr) == (2, True), f"{command_line}: {stderr}"
        assert set(Path().iterdir()) == initial_paths, command_line


def check_train():
    from sb3_contrib import MaskablePPO

    import raskoll_env as rk

    minimal_options = "--steps 1 --hyper num_envs=32 --hyper batch_size=256 --eval-games 2"
    run_command(f"train {TINY_GAME} {minimal_options} --out run", expected_file="run/curve.svg")
    env = rk.sb3_vec_env("pit_brawl", 2, rules="tiny")
    MaskablePPO("MlpPolicy", env, n_steps=32).learn(1).save("stock.zip")
    run_command(f"match {TINY_GAME} run stock.zip --games 2")


def check_play():
    from threading import Thread
    from urllib.request import ProxyHandler, build_opener

    import raskoll_env as rk
    from raskoll_experiments.play.server import Server
    from raskoll_experiments.play.session import Player, Session

    first_legal_agent = rk.policy(lambda features, mask: mask.argmax(axis=1))
    session = Session(rk.Game("pit_brawl"), [Player("human", None)] * 2, first_legal_agent, 0)
    server, client = Server(session, port=0), build_opener(ProxyHandler({}))
    Thread(target=server.run, daemon=True).start()
    for path, expected in [("", b"<html"), ("play.js", b"import"), ("api/state", b"revision")]:
        assert expected in client.open(server.url + path, timeout=60).read()


def check_render():
    import raskoll_env as rk

    replay = record_game()
    run_command(f"replay {replay} --gif game.gif", expected_file="game.gif")
    run_command(f"replay {replay} --mp4 game.mp4", expected_file="game.mp4")
    os.environ["SDL_VIDEODRIVER"] = "dummy"
    env = rk.env("pit_brawl", "tiny", render_mode="human")
    env.reset()
    assert sys.modules["pygame"].display.get_driver() == "dummy"
    env.close()


def check_lab():
    Path("study.toml").write_text(STUDY_TOML)
    run_command(f"balance {TINY_GAME} --games 20 --workers 1 --out report", expected_file="report/report.html")
    run_command("tune study.toml --workers 1 --out tuned", expected_file="tuned/rules.toml")
    run_command("benchmark report --reference --task tiny --out bench", expected_file="bench/report.html")


def check_data():
    import minari

    run_command(f"dataset {TINY_GAME} --episodes 3 --id tiny-v0 --out datasets")
    os.environ["MINARI_DATASETS_PATH"] = "datasets"
    assert len(list(minari.load_dataset("tiny-v0").iterate_episodes())) == 3


def hide_modules(modules):
    class FilteringPathFinder(PathFinder):
        @classmethod
        def find_spec(cls, name, path=None, target=None):
            return None if name in modules else super().find_spec(name, path, target)

    sys.meta_path[sys.meta_path.index(PathFinder)] = FilteringPathFinder


if __name__ == "__main__":
    hide_modules(sys.argv[2:])
    globals()[f"check_{sys.argv[1]}"]()
