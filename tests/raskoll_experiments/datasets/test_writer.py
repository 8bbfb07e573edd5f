"""Writing Minari datasets and recovering their envs."""

import dataclasses
import json
import os
import shlex
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import gymnasium
import minari
import numpy as np
import pytest
from minari.namespace import list_local_namespaces

import raskoll_env as rk
from raskoll_env.core.rules.game_spec import GAME_SPECS
from raskoll_experiments.datasets import episodes
from raskoll_experiments.datasets.making import write_dataset
from tests.raskoll_agents.support import POLICY_FIXTURE
from tests.support.rule_variants import SHORT_GAME_RULES

FIXTURE_DIRECTORY = Path(__file__).with_name("fixtures")
DATASET_ID = "mine/test-v0"


@pytest.fixture(autouse=True)
def dataset_root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    return tmp_path / "datasets"


def write_and_load_dataset(game="pit_brawl", agent="random", count=3, dataset_id=DATASET_ID, **options):
    options = {"rules": "tiny", "opponent": "random", "seed": 0, "threads": 1, **options}
    write_dataset(game, agent, count, dataset_id=dataset_id, **options)
    return minari.load_dataset(dataset_id)


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory): path.read_bytes() for path in paths}


def assert_env_reproduces_episodes(dataset):
    env = dataset.recover_environment()
    assert env.observation_space == dataset.observation_space
    assert env.action_space == dataset.action_space
    episode_metadata = list(dataset.storage.get_episode_metadata(dataset.episode_indices))
    for episode, metadata in zip(dataset, episode_metadata, strict=True):
        first_observation, info = env.reset(seed=metadata["seed"])
        *columns, infos = zip(*map(env.step, episode.actions), strict=True)
        assert metadata["total_steps"] == len(episode)
        assert np.array_equal(episode.observations, [first_observation, *columns[0]])
        for stored_column, replayed_column in zip(
            (episode.rewards, episode.terminations, episode.truncations), columns[1:], strict=True
        ):
            assert stored_column.tolist() == list(replayed_column)
        for key in ("action_mask", "seat"):
            assert np.array_equal(episode.infos[key], [small_episode[key] for small_episode in (info, *infos)])
        assert episode.infos["action_mask"][np.arange(len(episode)), episode.actions].all()
        assert episode.terminations[-1]
    assert dataset.total_steps == sum(metadata["total_steps"] for metadata in episode_metadata)


def test_recovered_env_reproduces_episodes_from_seed_and_actions(game_name):
    assert_env_reproduces_episodes(write_and_load_dataset(game_name, rules=SHORT_GAME_RULES.get(game_name)))


def test_recovered_env_has_recorded_rules(variant):
    name, rules = variant
    dataset = write_and_load_dataset(name, count=1, rules=rules)
    env = dataset.recover_environment()
    env.reset()
    assert env.unwrapped.game.rules == rules
    assert rk.load_rules(name, dataset.storage.metadata["raskoll"]["rules"]) == rules


@pytest.mark.parametrize(
    ("game", "agent", "options"),
    [
        ("pit_brawl", "scripted", {"count": episodes.FIRST_BATCH_SIZE + 4, "seat": 1}),
        ("pit_brawl", rk.policy(lambda features, mask: mask.argmax(axis=1)), {}),
        ("pit_brawl", "easy", {"opponent": "medium", "rules": {"max_rounds": 2}}),
        ("race", "scripted", {"opponent": ["random", "scripted", "easy"], "rules": None}),
    ],
)
def test_episodes_reproduce_for_any_agent_and_opponents(game, agent, options):
    assert_env_reproduces_episodes(write_and_load_dataset(game, agent, **options))


def test_game_without_agent_decision_has_one_step():
    lethal_rules = {
        "mode": "last_rig",
        "weapons.pistol": {"range": 30, "hits_on": 1, "damage": 9},
        "loadout": [{"faction": "chrome_lords"}] * 8,
    }
    dataset = write_and_load_dataset("race", count=12, rules=lethal_rules, opponent="scripted")
    assert any(len(small_episode) == 1 and np.array_equal(*small_episode.observations) for small_episode in dataset)
    assert_env_reproduces_episodes(dataset)


def test_env_recovery_needs_no_rules_file_or_working_directory(run_cli, tmp_path):
    Path("house.toml").write_text("max_rounds = 1")
    Path("rival").symlink_to(Path(rk.__file__).parents[1] / "agents/raskoll_agents/pretrained")
    command_line = f"dataset pit_brawl --games 1 --rules house.toml --id {DATASET_ID}"
    assert run_cli(*command_line.split(), "--opponent", "easy@rival/pit_brawl").status == 0
    Path("house.toml").unlink()
    os.chdir(tmp_path.parent)
    assert_env_reproduces_episodes(minari.load_dataset(DATASET_ID))


def test_output_bytes_depend_on_seed_but_not_thread_count(tmp_path):
    def write_and_read_files(directory, **options):
        path = write_dataset("pit_brawl", "random", 20, rules="tiny", out=directory, **options).path
        return read_files(path)

    first_files = write_and_read_files(tmp_path / "a", seed=1, threads=1)
    assert first_files == write_and_read_files(tmp_path / "b", seed=1, threads=2)
    assert first_files != write_and_read_files(tmp_path / "c", seed=2, threads=1)


def test_episodes_are_independent_of_batch_size(monkeypatch):
    large_dataset = write_and_load_dataset(count=30)
    monkeypatch.setattr(episodes, "BATCH_BYTES", 1)
    small_dataset = write_and_load_dataset(count=20, dataset_id="few-v0")
    for small_episode, other_episode in zip(small_dataset, large_dataset, strict=False):
        assert np.array_equal(small_episode.observations, other_episode.observations)
    assert len({episode.observations.tobytes() for episode in large_dataset}) == 30


def test_memory_is_bounded_by_batch_size(monkeypatch):
    write_and_load_dataset(dataset_id="warm-v0")
    monkeypatch.setattr(episodes, "BATCH_BYTES", 200_000)
    monkeypatch.setattr("raskoll_experiments.datasets.making.MAX_BATCH_SIZE", 64)
    tracemalloc.start()
    try:
        dataset = write_and_load_dataset(count=600)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    uncompressed_bytes = dataset.total_steps * (dataset.observation_space.shape[0] + dataset.action_space.n)
    assert peak_bytes < uncompressed_bytes / 2


def test_command_summary_matches_metadata(run_cli, dataset_root):
    command_line = "dataset pit_brawl --opponent random --episodes 5 --rules tiny --set move=1 --json"
    summary = json.loads(run_cli(*command_line.split()).out)
    assert summary["id"] == "raskoll/pit_brawl/scripted-vs-random-v0"
    assert Path(summary["path"]) == dataset_root / summary["id"]
    assert summary["bytes"] == sum(map(len, read_files(dataset_root / summary["id"]).values()))
    dataset = minari.load_dataset(summary["id"])
    assert (summary["episodes"], summary["steps"]) == (len(dataset), dataset.total_steps)
    mean_return = np.mean([episode.rewards.sum() for episode in dataset])
    assert summary["mean_return"] == pytest.approx(mean_return)
    assert summary["agent"]["score"] == pytest.approx((mean_return + 1) / 2)

    raskoll_metadata = dataset.storage.metadata["raskoll"]
    assert (raskoll_metadata["format"], raskoll_metadata["format_version"]) == ("raskoll-dataset", 1)
    assert (raskoll_metadata["game"], raskoll_metadata["game_version"]) == (
        "pit_brawl",
        GAME_SPECS["pit_brawl"].version,
    )
    assert (raskoll_metadata["agent"]["name"], raskoll_metadata["opponents"]) == ("scripted", ["random"])
    assert (raskoll_metadata["seed"], raskoll_metadata["rules"]["move"], raskoll_metadata["rules"]["width"]) == (
        summary["seed"],
        1,
        3,
    )
    assert len(raskoll_metadata["action_names"]) == dataset.action_space.n
    assert not {"author", "author_email", "requirements"} & dataset.storage.metadata.keys()


def test_episode_metadata_has_minari_reward_statistics():
    dataset = write_and_load_dataset(agent="scripted")
    for episode, metadata in zip(dataset, dataset.storage.get_episode_metadata(range(3)), strict=True):
        for statistic in ("sum", "mean", "std", "min", "max"):
            assert metadata[f"rewards_{statistic}"] == getattr(episode.rewards, statistic)()
    assert any(episode.rewards.any() for episode in dataset)


def test_out_option_replaces_minari_root(run_cli, dataset_root, monkeypatch):
    command_result = run_cli(*shlex.split(f"dataset pit_brawl --games 1 --out 'my [data]' --id {DATASET_ID}"))
    assert f'minari.load_dataset("{DATASET_ID}"), with MINARI_DATASETS_PATH set to my [data]' in command_result.out
    assert not dataset_root.exists()
    monkeypatch.setenv("MINARI_DATASETS_PATH", "my [data]")
    assert list(minari.list_local_datasets()) == [DATASET_ID]
    assert list_local_namespaces() == ["mine"]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_minari_combines_and_filters_datasets():
    combined_dataset = minari.combine_datasets(
        [write_and_load_dataset(), write_and_load_dataset(seed=1, dataset_id="other-v0")], "both-v0"
    )
    assert len(combined_dataset) == 6
    assert_env_reproduces_episodes(combined_dataset)
    assert len(combined_dataset.filter_episodes(lambda episode: episode.id < 2)) == 2


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("chess", "unknown game 'chess'"),
        ("league --agent nobody", "unknown agent 'nobody'"),
        ("league --opponent nobody", "unknown agent 'nobody'"),
        ("race --opponent random --opponent random", "opponents must have 3 items, not 2"),
        ("league --episodes 0", "episodes must be"),
        ("league --games 99999999999999999999", "episodes must be"),
        ("league --seat 2", "seat must be"),
        ("league --seed -1", "seed must be"),
        ("league --threads 0", "threads must be"),
        ("league --set widht=9", "did you mean 'width'"),
        ("league --id mine", "with a version at the end"),
        ("league --id ../mine-v0", "a dataset's id is like"),
        ("league --id data/mine-v0", "namespace 'data'"),
        ("league --id one-v0/mine-v0", "namespace 'one-v0'"),
        ("league --out a_file", "a_file is a file"),
    ],
)
def test_bad_input_exits_2_without_writing(run_cli, tmp_path, command_line, expected_message):
    Path("a_file").touch()
    command_result = run_cli("dataset", *command_line.split())
    assert (command_result.status, command_result.out) == (2, "")
    assert expected_message in command_result.err
    assert [path.name for path in tmp_path.iterdir()] == ["a_file"]


def test_missing_extra_prints_install_command(run_cli, monkeypatch):
    monkeypatch.delitem(sys.modules, "raskoll_experiments.datasets.making")
    monkeypatch.setitem(sys.modules, "minari", None)
    command_result = run_cli("dataset", "league")
    assert command_result.status == 2
    assert 'pip install ".[data]"' in command_result.err


def test_existing_dataset_is_not_replaced(run_cli, dataset_root):
    write_and_load_dataset()
    original_files = read_files(dataset_root)
    command_result = run_cli("dataset", "league", "--id", DATASET_ID)
    assert command_result.status == 2
    assert "exists already" in command_result.err
    assert read_files(dataset_root) == original_files


def test_concurrent_writer_with_same_id_is_rejected():
    def start_second_writer():
        with pytest.raises(ValueError, match="in use by another process"):
            write_and_load_dataset()

    assert_env_reproduces_episodes(write_and_load_dataset(on_episode=start_second_writer))


def test_keyboard_interrupt_leaves_no_files(dataset_root):
    def raise_interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_and_load_dataset(on_episode=raise_interrupt)
    assert not read_files(dataset_root)


def run_python(source_code):
    return subprocess.run([sys.executable, "-c", source_code], capture_output=True, text=True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_next_run_removes_draft_of_killed_process(dataset_root):
    process = run_python(
        "import signal; from raskoll_experiments.datasets.making import write_dataset\n"
        f"write_dataset('pit_brawl', 'random', 2, dataset_id='{DATASET_ID}',"
        " on_episode=lambda: signal.raise_signal(signal.SIGKILL))"
    )
    assert process.returncode == -signal.SIGKILL
    assert list(dataset_root.rglob("*.draft"))
    assert minari.list_local_datasets() == {}
    assert len(write_and_load_dataset()) == 3
    assert not list(dataset_root.rglob(".*"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_write_failure_exits_2_and_leaves_no_files(dataset_root):
    write_and_load_dataset(dataset_id="warm-v0")  # so that the child has no kernels to write
    original_files = read_files(dataset_root)
    command_result = run_python(
        "import resource; from raskoll_experiments.cli.app import main\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))\n"
        "main('dataset pit_brawl --agent random --opponent random'.split())"
    )
    assert (command_result.returncode, "Traceback" in command_result.stderr) == (2, False), command_result.stderr
    assert "File too large" in command_result.stderr
    assert read_files(dataset_root) == original_files


@pytest.mark.filterwarnings("ignore:This dataset was played in")
def test_format_1_dataset_loads(monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(FIXTURE_DIRECTORY))
    dataset = minari.load_dataset("dataset-v1")
    names = dataset.storage.metadata["raskoll"]["action_names"]
    for episode in dataset:
        assert episode.infos["action_mask"].shape == (len(episode) + 1, len(names))
        assert episode.infos["action_mask"][np.arange(len(episode)), episode.actions].all()
    env = dataset.recover_environment()
    env.reset()
    assert (len(dataset), env.unwrapped.game.rules.length) == (2, 5)


def test_newer_game_version_recovers_env_with_warning(monkeypatch):
    dataset, spec = write_and_load_dataset(), GAME_SPECS["pit_brawl"]
    monkeypatch.setitem(GAME_SPECS, "pit_brawl", dataclasses.replace(spec, version=spec.version + 1))
    monkeypatch.delitem(gymnasium.registry, dataset.env_spec.id)
    with pytest.warns(UserWarning, match=f"played in pit_brawl v{spec.version}"):
        assert dataset.recover_environment().reset()[1]["action_mask"].any()


def test_run_directory_agent_supplies_the_rules(run_cli):
    run_directory = POLICY_FIXTURE
    expected_rules = rk.load_rules("pit_brawl", run_directory / "rules.toml")
    assert run_cli("dataset", "pit_brawl", "--agent", run_directory, "--games", 1, "--id", "command-v0").status == 0
    for dataset in (minari.load_dataset("command-v0"), write_and_load_dataset(agent=run_directory, rules=None)):
        assert rk.load_rules("pit_brawl", dataset.storage.metadata["raskoll"]["rules"]) == expected_rules
