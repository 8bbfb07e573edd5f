"""Runs each library's API checker on every game and observation style."""

import subprocess
import sys
from functools import partial

import gymnasium
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as pettingzoo_test
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import raskoll_env as rk
from raskoll_env.adapters.gym_vector import RaskollVectorEnv
from tests.raskoll_env.adapters.drivers import get_env_id

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore:Action .* is illegal here",  # some checkers ignore action masks
    "ignore:Observation( space for each agent probably| is not a NumPy array)",  # the observation is a dict
    "ignore:.*(Treating image space|is an image|minimal resolution)",  # planes
)


@pytest.fixture
def aec(game_and_style):
    name, observation_style = game_and_style
    return partial(rk.env, name, observation=observation_style)


@pytest.fixture
def parallel(game_and_style):
    name, observation_style = game_and_style
    return partial(rk.parallel_env, name, observation=observation_style)


@pytest.fixture
def single(game_and_style):
    name, observation_style = game_and_style
    return gymnasium.make(get_env_id(name), observation=observation_style)


@pytest.mark.parametrize("shaping_weight", [0, 0.5])
def test_pettingzoo_api(aec, shaping_weight):
    pettingzoo_test.api_test(aec(shaping=shaping_weight), num_cycles=400)


def test_pettingzoo_seed(aec):
    pettingzoo_test.seed_test(aec, num_cycles=100)


def test_pettingzoo_parallel_api(parallel):
    pettingzoo_test.parallel_api_test(parallel(), num_cycles=700)


@pytest.mark.parametrize("on_illegal", ["forfeit", "random"])
def test_pettingzoo_parallel_seed(parallel, on_illegal):
    pettingzoo_test.parallel_seed_test(partial(parallel, on_illegal=on_illegal), num_cycles=100)


@pytest.mark.parametrize("on_illegal", ["forfeit", "random"])
def test_pettingzoo_state(aec, parallel, on_illegal):
    pettingzoo_test.state_test(aec(on_illegal=on_illegal), parallel(), num_cycles=50)


def test_pettingzoo_render(game_name, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pettingzoo_test.render_test(partial(rk.env, game_name))


def test_gymnasium_check_env(single, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    check_env(single.unwrapped)


def test_sb3_check_env(single):
    sb3_check_env(single)


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="this PettingZoo has no registry")
@pytest.mark.parametrize(("kind", "make_env"), [("aec", rk.env), ("parallel", rk.parallel_env)])
def test_pettingzoo_make_creates_env_by_id(game_name, kind, make_env):
    env = pettingzoo.make(kind, get_env_id(game_name), on_illegal="raise")
    assert type(env) is type(make_env(game_name))
    assert env.game.name == game_name


def test_make_vec_creates_native_vector_env(game_name):
    envs = gymnasium.make_vec(get_env_id(game_name), num_envs=3)
    features, _ = envs.reset(seed=0)
    assert isinstance(envs, RaskollVectorEnv)
    assert envs.observation_space.contains(features)


def test_envs_import_no_torch_or_graphics_library():
    source_code = """
import sys, gymnasium, raskoll_env as rk
for name in rk.GAMES:
    rk.env(name).reset()
    gymnasium.make_vec(f"raskoll/{name}").reset()
print(*sys.modules)
"""
    completed_process = subprocess.run([sys.executable, "-c", source_code], capture_output=True, text=True)
    assert completed_process.returncode == 0, completed_process.stderr
    heavy_modules = {"torch", "stable_baselines3", "pygame", "PIL", "resvg_py", "matplotlib", "imageio"}
    assert not heavy_modules & set(completed_process.stdout.split())
