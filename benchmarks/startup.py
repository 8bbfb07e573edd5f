"""Measures the time that a new process takes to make its first step, or to run a command."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import raskoll_env as rk
from benchmarks.interfaces import get_gym_id

DEFAULT_VECTOR_ENV = "default vector env"
FIRST_STEP_CODE = {
    "Batch": "batch = rk.Batch({game!r}); batch.step(batch.sample())",
    "Game": "game = rk.Game({game!r}); game.step(game.legal_actions()[0])",
    "AEC env": "env = rk.env({game!r}); env.reset(); env.step(env.last()[0]['action_mask'].argmax())",
    DEFAULT_VECTOR_ENV: (
        "import gymnasium; envs = gymnasium.make_vec({gym_id!r}, 256); "
        "envs.step(envs.reset()[1]['action_mask'].argmax(axis=1))"
    ),
}

MAIN_CODE = "from raskoll_experiments.cli.app import main; main()"
COMMAND_LINES = (  # the smallest useful run of each command, so that start-up is most of its time
    "--help",
    "rules pit_brawl",
    "match pit_brawl scripted random --games 2",
    "tournament pit_brawl scripted random --games 2",
    "calibrate --help",  # a real run would store its calibration in the user's cache
    "solve pit_brawl --rules tiny",
    "balance pit_brawl --games 20 --agents scripted --sections first_mover --out report",
    "tune study.toml --out tuned",
    "dataset pit_brawl --episodes 1 --out datasets",
    "replay replay.json",
    "replay replay.json --html replay.html",
    "train pit_brawl --steps 1 --out run",
    "export pit_brawl pretrained --out policy",
    "benchmark list",
    "play pit_brawl --port 0 --no-browser",
    "serve --game pit_brawl --port 0",
)
STUDY_TOML = """
game = "pit_brawl"
agent = "scripted"
games = 20
confirm = { agents = [] }
vary = { guard_after_move = [false, true] }
goals = { first_mover = [0.4, 0.6] }
"""


def measure_first_step(game: str, interface: str, is_cached: bool) -> float:
    """Return the seconds from the start of a process to its first step of `game`, a key of `FIRST_STEP_CODE`."""
    code = "import raskoll_env as rk; " + FIRST_STEP_CODE[interface].format(game=game, gym_id=get_gym_id(game))
    with TemporaryDirectory() as empty_directory:
        # Raskoll also reads the user's cache directory.
        cache_variables = {} if is_cached else {"NUMBA_CACHE_DIR": empty_directory, "XDG_CACHE_HOME": empty_directory}
        start_time = time.perf_counter()
        subprocess.run([sys.executable, "-c", code], env=os.environ | cache_variables, check=True, capture_output=True)
        return time.perf_counter() - start_time


def measure_command(command_line: str) -> float:
    """Return the seconds until `raskoll COMMAND_LINE` exits, or prints its address if it is a server.

    Raises:
        RuntimeError: If the command fails.
    """
    with TemporaryDirectory() as working_directory:
        rk.Replay.play(rk.Game("pit_brawl", seed=0), ["scripted"] * 2).save(Path(working_directory, "replay.json"))
        Path(working_directory, "study.toml").write_text(STUDY_TOML, "utf-8")
        command, start_time = [sys.executable, "-c", MAIN_CODE, *command_line.split()], time.perf_counter()
        with subprocess.Popen(
            command, cwd=working_directory, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
        ) as process:
            output_lines = []
            for line in process.stdout or ():
                if "http://127.0.0.1" in line:
                    process.terminate()
                    return time.perf_counter() - start_time
                output_lines.append(line)
        if process.returncode:
            raise RuntimeError(
                f"raskoll {command_line} exited with status {process.returncode}: {''.join(output_lines)}"
            )
        return time.perf_counter() - start_time
