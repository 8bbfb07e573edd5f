"""`Batch(device="cuda")`, on a GPU if there is one, and otherwise on an emulated one."""

import copy
import os
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import raskoll_env as rk
from benchmarks.gpu import assert_bitwise_equal, assert_outputs_equal, step_and_compare
from tests.raskoll_env.burnt_earth.test_abilities import create_random_game
from tests.raskoll_env.core.jit.test_pipeline import add_cold, add_offset
from tests.raskoll_env.core.runtime.test_batch import INVALID_CALLS, SLOT_COUNT
from tests.raskoll_env.skull_bash.ability_examples import sample_ability_rules
from tests.raskoll_env.skull_bash.helpers import SMALL_PIT_VARIANTS
from tests.support.random_rules import generate_random_rules

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the dev extra has CUDA on Linux")

BATCH_SIZE = 8
DEFAULT_GAME = rk.GAMES[0]


@pytest.fixture(scope="module", autouse=True)
def emulator():
    """Yield the emulated driver module, or None if there is a GPU."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(np, "row_stack", np.vstack, raising=False)  # numba-cuda 0.30 uses it, and NumPy 2.5 removed it
        from tests.raskoll_env.core.runtime.cuda import emulated_driver

        if emulated_driver.cuda.is_available():
            yield None
        else:
            emulated_driver.install_driver(patch)
            yield emulated_driver


@pytest.fixture
def torch(emulator):
    if emulator:
        pytest.skip("needs a GPU")
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs a build of torch for CUDA")
    return torch


def create_batch_pair(name, slot_count=BATCH_SIZE, **options):
    return [rk.Batch(name, slot_count, device=device, **options) for device in ("cpu", "cuda")]


def list_games(batch):
    return [batch.game(slot) for slot in range(len(batch))]


def to_foreign_array(array):
    """Return a device copy of `array` that exposes only `__cuda_array_interface__`, as other libraries do."""
    from numba import cuda

    device_array = array if cuda.is_cuda_array(array) else cuda.to_device(array)
    return SimpleNamespace(device_array=device_array, __cuda_array_interface__=device_array.__cuda_array_interface__)


def test_gpu_matches_cpu_across_episode_boundaries(game_name):
    cpu, gpu = create_batch_pair(game_name, shaping=0.3)
    assert_outputs_equal(cpu, gpu)
    finished_count = 0
    while finished_count < 2:
        finished_count += step_and_compare(cpu, gpu, 100)
    assert list_games(cpu) == list_games(gpu)


def test_observations_match_cpu_under_per_slot_rules(game_and_style):
    name, style = game_and_style
    rules = [generate_random_rules(name, seed, vary_shapes=False) for seed in range(BATCH_SIZE)]
    cpu, gpu = create_batch_pair(name, rules=rules, observation=style, seed=5)
    step_and_compare(cpu, gpu, 100)
    seats = np.arange(BATCH_SIZE) % cpu.num_players
    assert_bitwise_equal(cpu.features(), gpu.features(), "features")
    assert_bitwise_equal(cpu.features(1), gpu.features(1), "a seat's features")
    assert_bitwise_equal(cpu.observe(seats), gpu.observe(to_foreign_array(seats)), "the seats' observations")


def test_skull_bash_abilities_and_draft_limits_match_cpu():
    base_rules = SMALL_PIT_VARIANTS["league"][1] | {"budget": 5, "archetypes.brawler.cost": 3}
    rules = [sample_ability_rules("league", base_rules, seed) for seed in range(BATCH_SIZE)]
    assert step_and_compare(*create_batch_pair("league", rules=rules), 150) > 0


def test_race_abilities_match_cpu():
    cpu, gpu = create_batch_pair("race", rules=[create_random_game("race", seed).rules for seed in range(BATCH_SIZE)])
    assert step_and_compare(cpu, gpu, 100) > 0
    assert list_games(cpu) == list_games(gpu)


def test_reset_accepts_device_done_mask():
    cpu, gpu = create_batch_pair(DEFAULT_GAME, autoreset=False, shaping=1)
    gpu.reset(gpu.done)
    while not cpu.done.any():
        step_and_compare(cpu, gpu, 20)
    step_and_compare(cpu, gpu, 2)
    cpu.reset(cpu.done)
    gpu.reset(gpu.done)
    assert_outputs_equal(cpu, gpu)
    assert list_games(cpu) == list_games(gpu)


@pytest.mark.parametrize("fork", [False, True])
def test_states_load_across_devices_with_their_rules(fork):
    cpu, gpu = create_batch_pair(DEFAULT_GAME)
    step_and_compare(cpu, gpu, 30)
    other_states = rk.Game(DEFAULT_GAME, generate_random_rules(DEFAULT_GAME, 0, vary_shapes=False), seed=3).states()
    slot_indices = [5] * BATCH_SIZE + [2, 7]
    swapped_states = gpu.states(slot_indices)[-3:], cpu.states(slot_indices)[-3:]
    for batch, states in zip((cpu, gpu), swapped_states, strict=True):
        batch.load(states, [0, 6, 1], fork)
        batch.load(other_states, 4, fork)
        batch.load(batch.states([]), [], fork)
    assert_outputs_equal(cpu, gpu)
    step_and_compare(cpu, gpu, 30)
    assert list_games(cpu) == list_games(gpu)


def test_only_a_cold_kernel_stays_a_separate_function():
    from numba import cuda, int64

    def store_sum(values):
        values[0] = add_cold(values[1]) + add_offset(values[2])

    ptx, _ = cuda.compile_ptx(store_sum, (int64[::1],), cc=(9, 0))
    assert set(re.findall(r"\.func .*(add_cold|add_offset)", ptx)) == {"add_cold"}


def test_single_slot_batch_matches_cpu():
    cpu, gpu = create_batch_pair(DEFAULT_GAME, 1)
    assert_bitwise_equal(cpu.features(), gpu.features(), "features")
    assert_outputs_equal(cpu, gpu)


@pytest.mark.parametrize("dtype", [np.int64, np.int32, np.uint8])
def test_device_actions_accept_any_integer_dtype_and_stride(dtype):
    cpu, gpu = create_batch_pair(DEFAULT_GAME)
    cpu.step(actions := cpu.sample())
    gpu.step(to_foreign_array(to_foreign_array(np.repeat(actions, 2).astype(dtype)).device_array[::2]))
    assert_outputs_equal(cpu, gpu)


class HostMaskBatch:
    """A GPU batch with a NumPy `mask`, which `INVALID_CALLS` reads."""

    def __init__(self, batch):
        self.batch, self.mask = batch, np.asarray(batch.mask)

    def __getattr__(self, name):
        return getattr(self.batch, name)


INVALID_DEVICE_CALLS = [
    (lambda batch: batch.step(to_foreign_array(batch.mask.argmin(axis=1))), r"\(.+\) is illegal in slot 0"),
    (lambda batch: batch.step(to_foreign_array(np.full(SLOT_COUNT, 2**64 - 1, np.uint64))), "-1 .* illegal in slot 0"),
    (lambda batch: batch.step(to_foreign_array(np.zeros(SLOT_COUNT, np.float32))), "must be integers, not float32"),
    (lambda batch: batch.step(to_foreign_array(np.zeros((SLOT_COUNT, 1), int))), r"shape \(4,\), not \(4, 1\)"),
]


@pytest.mark.parametrize(("invalid_call", "message"), INVALID_CALLS + INVALID_DEVICE_CALLS)
def test_invalid_call_raises_cpu_error_and_preserves_state(invalid_call, message):
    cpu, gpu = create_batch_pair(DEFAULT_GAME, SLOT_COUNT)
    with pytest.raises(ValueError, match=message):
        invalid_call(HostMaskBatch(gpu))
    assert list_games(cpu) == list_games(gpu)
    step_and_compare(cpu, gpu, 1)


def test_outputs_are_column_major_and_never_reallocated():
    gpu = rk.Batch(DEFAULT_GAME, BATCH_SIZE, device="cuda", observation="planes")
    initial_layouts = [array.__cuda_array_interface__ for array in (gpu.obs, gpu.mask, gpu.rewards)]
    gpu.step(gpu.sample())
    assert [array.__cuda_array_interface__ for array in (gpu.obs, gpu.mask, gpu.rewards)] == initial_layouts
    assert [layout["strides"][0] for layout in initial_layouts] == [1, 1, 4]


def test_step_synchronizes_before_and_after_launch(emulator):
    if not emulator:
        pytest.skip("needs the emulator's queue")
    cpu, gpu = create_batch_pair(DEFAULT_GAME)
    cpu.step(actions := cpu.sample())
    pending_actions = to_foreign_array(np.full(BATCH_SIZE, -1))
    emulator.OTHER_STREAM_QUEUE.append(lambda: pending_actions.device_array.copy_to_device(actions))
    gpu.step(pending_actions)
    assert not emulator.DEFAULT_STREAM_QUEUE
    assert_outputs_equal(cpu, gpu)


@pytest.mark.parametrize("shaping", [0, 1])
def test_steady_state_step_allocates_nothing_and_waits_twice(emulator, shaping):
    if not emulator:
        pytest.skip("needs the emulator's call counts")
    gpu = rk.Batch(DEFAULT_GAME, BATCH_SIZE, device="cuda", shaping=shaping)
    for _ in range(3):
        emulator.CALL_COUNTS.clear()
        gpu.features()
        actions = gpu.sample()
        query_counts = dict(emulator.CALL_COUNTS)
        emulator.CALL_COUNTS.clear()
        gpu.step(actions)
    assert query_counts == {"synchronize": 4}
    assert emulator.CALL_COUNTS == {"synchronize": 1, "copy": 1}


def test_results_are_not_overwritten_while_a_view_refers_to_them():
    cpu, gpu = create_batch_pair(DEFAULT_GAME)
    results = []
    for _ in range(6):
        results.append((cpu.sample()[1:], gpu.sample()[1:]))
        results.append((cpu.features(), gpu.features()))
        step_and_compare(cpu, gpu, 1)
    for expected, actual in results:
        assert_bitwise_equal(expected, actual, "an earlier result")


def test_illegal_action_leaves_shaped_rewards_unchanged():
    cpu, gpu = create_batch_pair(DEFAULT_GAME, shaping=1, gamma=0.5)
    step_and_compare(cpu, gpu, 40)
    assert cpu.rewards.any()
    actions = cpu.mask.argmax(axis=1)
    actions[-1] = cpu.num_actions
    with pytest.raises(ValueError, match=f"illegal in slot {BATCH_SIZE - 1}"):
        gpu.step(actions)
    assert_outputs_equal(cpu, gpu)


@pytest.mark.parametrize(("row_count", "expected_count"), [(1, 128), (16_385, 129), (1 << 20, 2048)])
def test_grid_size_follows_the_batch_size(monkeypatch, row_count, expected_count):
    from raskoll_env.core.runtime.cuda import launcher

    monkeypatch.setattr(launcher, "THREADS_PER_BLOCK", 128)
    monkeypatch.setattr(launcher, "MAX_BLOCK_COUNT", 2048)
    assert launcher.compute_block_count(row_count) == expected_count


def test_ptx_uses_no_fma_or_constant_memory(emulator):
    if not emulator:
        pytest.skip("needs the emulator's record of the PTX")
    step_and_compare(*create_batch_pair(DEFAULT_GAME, shaping=1), 2)
    assert any("mul.rn.f32" in ptx for ptx in emulator.PTX_BY_KERNEL.values())
    assert not any("fma." in ptx or ".const .align" in ptx for ptx in emulator.PTX_BY_KERNEL.values())


def test_torch_shares_output_memory_on_separate_stream(torch):
    cpu, gpu = create_batch_pair(DEFAULT_GAME, 4096)
    mask = torch.as_tensor(gpu.mask, device="cuda")
    assert mask.data_ptr() == gpu.mask.__cuda_array_interface__["data"][0]
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(50):
            torch.cuda._sleep(1_000_000)
            gpu.step(mask.int().argmax(dim=1))
            cpu.step(cpu.mask.argmax(axis=1))
        assert_bitwise_equal(cpu.mask, mask.cpu(), "the shared mask")


def test_ask_accepts_custom_agent_and_slot_subset():
    class SamplingAgent:
        def act(self, view):
            return (view.mask * view.random()[:, None]).argmax(axis=1)

    cpu, gpu = create_batch_pair(DEFAULT_GAME)
    for agent in (SamplingAgent(), "random"):
        assert_bitwise_equal(cpu.ask(agent, [5, 2]), gpu.ask(agent, to_foreign_array(np.array([5, 2]))), "actions")


def test_self_play_trains_on_the_gpu(torch, tmp_path):
    from raskoll_agents import Budget, Run

    options = {"opponent": "self", "spar": "scripted", "settings": {"num_envs": 2048}}
    run = Run(DEFAULT_GAME, Budget(steps=3_000_000), tmp_path, device="cuda", seed=0, **options)
    initial_score = run.evaluate(200)[0].score
    run.train()
    assert run.evaluate(200)[0].score > initial_score + 0.2


def test_threads_and_copying_are_rejected():
    with pytest.raises(ValueError, match="threads must be 1"):
        rk.Batch(DEFAULT_GAME, BATCH_SIZE, device="cuda", threads=2)
    with pytest.raises(TypeError, match="cannot be pickled or copied"):
        copy.deepcopy(rk.Batch(DEFAULT_GAME, BATCH_SIZE, device="cuda"))


def test_numpy_without_row_stack_raises_error_with_version_bound(monkeypatch):
    monkeypatch.delattr(np, "row_stack")
    with pytest.raises(RuntimeError, match=r"needs numpy<2\.5, as the 'cuda' extra requires"):
        rk.Batch(DEFAULT_GAME, BATCH_SIZE, device="cuda")


@pytest.mark.parametrize(
    ("variables", "setup_code", "message"),
    [
        ({"CUDA_VISIBLE_DEVICES": ""}, "", "needs an NVIDIA GPU"),
        ({"NUMBA_ENABLE_CUDASIM": "1"}, "", "does not run under Numba's CUDA simulator"),
        ({}, "sys.modules['numba_cuda'] = None", 'pip install ".[cuda]"'),
    ],
    ids=["no GPU", "the simulator", "no numba-cuda"],
)
def test_unavailable_cuda_raises_error_with_cause(variables, setup_code, message):
    code = f"import sys, raskoll_env as rk\n{setup_code}\nrk.Batch(rk.GAMES[0], device='cuda')"
    command, environment = [sys.executable, "-c", code], os.environ | variables
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert message in process.stderr.splitlines()[-1]
