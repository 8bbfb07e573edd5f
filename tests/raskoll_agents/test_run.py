import csv
import inspect
import json
import shutil
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import raskoll_env as rk
from raskoll_agents import Budget, Run, Score, load, match
from raskoll_agents.learning.fast_ppo import compute_logits_and_values
from raskoll_agents.policies.policy_files import METADATA_FILE
from raskoll_agents.training.checkpoints import CHECKPOINT_FILE
from raskoll_agents.training.config import PpoHyperparameters, TrainingWarning
from tests.raskoll_agents.support import CHECKPOINT_FIXTURE, RUN_FIXTURE
from tests.support.rule_variants import SHORT_GAME_RULES

SMALL_RULES = {"width": 5, "length": 7, "team_size": 2, "max_rounds": 4}
FAST_SETTINGS = {"hidden": [32, 32], "num_envs": 32, "n_steps": 16, "batch_size": 256}
ROLLOUT_SIZE = 512
RUN_MODULE = inspect.getmodule(Run)


@pytest.fixture(autouse=True)
def minimal_evaluation(monkeypatch):
    monkeypatch.setattr(RUN_MODULE, "CURVE_POINT_COUNT", 0)
    monkeypatch.setattr("raskoll_agents.learning.input_encoder.SAMPLE_GAME_COUNT", 16)


def create_small_run(output_directory, step_count=2 * ROLLOUT_SIZE, **options):
    options = {"rules": SMALL_RULES, "seed": 0, "settings": FAST_SETTINGS} | options
    return Run("pit_brawl", Budget(steps=step_count), output_directory, **options)


def train_small_run(output_directory, step_count=2 * ROLLOUT_SIZE, **options):
    run = create_small_run(output_directory, step_count, **options)
    run.train()
    return run


def load_hidden_weights(directory):
    return load(directory, "pit_brawl").layers[1].weight


def interrupt_after(update_count):
    countdown = iter(range(update_count - 1))

    def raise_interrupt(_):
        if next(countdown, None) is None:
            raise KeyboardInterrupt

    return raise_interrupt


def measure_max_difference(first_weights, second_weights, rules=SMALL_RULES):
    """Return the largest difference between two functions of a view, over a few games."""
    differences = []

    class Comparer:
        def act(self, view):
            differences.append(np.abs(first_weights(view) - second_weights(view)).max())
            return view.mask.argmax(axis=1)

    match("pit_brawl", [Comparer(), "random"], 8, rules=rules, seed=0)
    return max(differences)


def test_every_game_trains_by_imitation_and_self_play(tmp_path, game_name):
    rules, budget = SHORT_GAME_RULES.get(game_name), Budget(steps=3 * ROLLOUT_SIZE)
    run = Run(game_name, budget, tmp_path, rules=rules, opponent="self", settings=FAST_SETTINGS)
    initial_weights, imitation_stages = load(tmp_path, game_name).layers[1].weight, []
    run.train(lambda progress: imitation_stages.append(progress.imitating))
    assert imitation_stages == [True, False, False]
    assert not np.array_equal(load(tmp_path, game_name).layers[1].weight, initial_weights)


def test_imitation_copies_the_teacher(tmp_path, monkeypatch):
    (tmp_path / "teachers.py").write_text(
        "import raskoll_env as rk\nfirst = rk.policy(lambda features, mask: mask.argmax(axis=1))"
    )
    monkeypatch.syspath_prepend(tmp_path)
    hyperparameters = FAST_SETTINGS | {"imitation_share": 1}
    train_small_run(tmp_path / "run", 30 * ROLLOUT_SIZE, imitate="teachers:first", settings=hyperparameters)
    batch = rk.Batch("pit_brawl", 200, SMALL_RULES)
    for _ in range(15):
        batch.step(batch.mask.argmax(axis=1))
    is_copied = batch.ask(load(tmp_path / "run", "pit_brawl")) == batch.mask.argmax(axis=1)
    assert is_copied.mean() > 0.9


SOFT_TEACHER_SOURCE = """
import numpy as np

class Teacher:
    def act(self, view):
        return view.mask.argmax(axis=1)

    def action_values(self, view):
        return np.where(view.mask, 0.5 + 0.1 * np.log(3) * (view.mask.cumsum(axis=1) == 1), np.nan)
"""


@pytest.mark.parametrize(("temperature", "first_action_odds"), [(0.1, 3), (0.05, 9)])
def test_imitation_matches_the_softmax_of_the_action_values(tmp_path, monkeypatch, temperature, first_action_odds):
    (tmp_path / "soft_teachers.py").write_text(SOFT_TEACHER_SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    hyperparameters = FAST_SETTINGS | {"imitation_share": 1, "teacher_temperature": temperature}
    train_small_run(tmp_path / "run", 20 * ROLLOUT_SIZE, imitate="soft_teachers:Teacher", settings=hyperparameters)
    game = rk.Game("pit_brawl", SMALL_RULES, seed=0)
    probabilities = load(tmp_path / "run", "pit_brawl").probabilities(game.view())[0, game.legal_actions()]
    assert probabilities[0] / probabilities[1:].mean() == pytest.approx(first_action_odds, rel=0.35)


def test_self_play_improves_a_random_policy(tmp_path):
    hyperparameters = FAST_SETTINGS | {"num_envs": 128, "batch_size": 512, "learning_rate": 5e-3}
    run = create_small_run(tmp_path, 250_000, opponent="self", imitate="none", settings=hyperparameters)
    initial_score = run.evaluate(300)[0].score
    run.train()
    assert run.evaluate(300)[0].score > initial_score + 0.15


@pytest.mark.parametrize(
    "options",
    [{"opponent": "scripted"}, {"imitate": "search"}, {"opponent": "self", "spar": "search@2"}],
)
def test_any_agent_can_be_teacher_opponent_or_sparring_partner(tmp_path, options):
    assert train_small_run(tmp_path, **options).progress.share == 1


def test_saved_policy_matches_torch_probabilities(tmp_path, monkeypatch):
    monkeypatch.setattr("raskoll_agents.learning.fast_ppo.has_cpu_feature", lambda name: False)
    learner = train_small_run(tmp_path, imitate="scripted")._learner

    @torch.no_grad()
    def compute_torch_probabilities(view):
        network_inputs = learner._architecture.encoder(torch.tensor(view.features))
        logits = compute_logits_and_values(learner.model.policy, network_inputs)[0]
        return logits.masked_fill(~torch.tensor(view.mask), -np.inf).softmax(1).numpy()

    assert measure_max_difference(load(tmp_path, "pit_brawl").probabilities, compute_torch_probabilities) < 1e-5


def test_seed_and_steps_reproduce_a_run(tmp_path):
    for name, seed in {"a": 2**60, "b": 2**60, "c": 1}.items():
        train_small_run(tmp_path / name, 4 * ROLLOUT_SIZE, seed=seed, opponent="self")
    assert np.array_equal(load_hidden_weights(tmp_path / "a"), load_hidden_weights(tmp_path / "b"))
    assert not np.array_equal(load_hidden_weights(tmp_path / "a"), load_hidden_weights(tmp_path / "c"))


@pytest.mark.parametrize(("step_count", "update_count"), [(1, 1), (ROLLOUT_SIZE + 40, 2)])
def test_training_stops_at_the_first_update_past_the_budget(tmp_path, step_count, update_count):
    assert train_small_run(tmp_path, step_count).progress.steps // ROLLOUT_SIZE == update_count


def test_expired_budget_before_first_update_warns(tmp_path):
    run = Run("pit_brawl", Budget(minutes=1e-9), tmp_path, rules=SMALL_RULES, settings=FAST_SETTINGS)
    with pytest.warns(UserWarning, match="before a first update"):
        run.train()
    assert run.progress.share == 1


def test_curve_is_written_to_csv_svg_and_tensorboard(tmp_path, monkeypatch):
    monkeypatch.setattr(RUN_MODULE, "CURVE_POINT_COUNT", 2)
    run = train_small_run(tmp_path, 4 * ROLLOUT_SIZE, opponent="self")
    rows = list(csv.DictReader((tmp_path / "curve.csv").read_text().splitlines()))
    assert [row["against"] for row in rows] == ["random", "scripted"] * 2
    assert int(rows[-1]["steps"]) == run.progress.steps
    assert "against scripted" in (tmp_path / "curve.svg").read_text()
    event_accumulator = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert event_accumulator.Scalars("eval/scripted")[-1].value == pytest.approx(float(rows[-1]["score"]))
    assert {"train/value_loss", "pool/members"} <= set(event_accumulator.Tags()["scalars"])


def test_curve_baseline_counts_sides_not_seats(tmp_path, monkeypatch):
    baselines = []
    monkeypatch.setattr(RUN_MODULE, "CURVE_POINT_COUNT", 1)
    monkeypatch.setattr(RUN_MODULE, "CURVE_GAME_COUNT", 4)
    monkeypatch.setattr("matplotlib.axes.Axes.axhline", lambda _, height, **__: baselines.append(height))
    config = {"rules": {"scenario": "ambush_kragg"}, "opponent": "self", "settings": FAST_SETTINGS}
    run = Run("race", Budget(steps=2 * ROLLOUT_SIZE), tmp_path, **config)
    run.train()
    assert run.rules.seats > 2
    assert baselines == [0.5]


def test_fine_tuning_starts_from_the_initial_weights(tmp_path):
    train_small_run(tmp_path / "first", imitate="scripted")
    rules = SMALL_RULES | {"move": 3}  # constant in the first run, so its weight is 0
    create_small_run(tmp_path / "second", init=tmp_path / "first", rules=rules, settings={"num_envs": 8})
    first_policy, second_policy = (load(tmp_path / name, "pit_brawl", rules) for name in ("first", "second"))
    assert (
        measure_max_difference(first_policy.probabilities, second_policy.probabilities, rules) < 0.02
    )  # rare features
    assert np.array_equal(first_policy.value.weight, second_policy.value.weight)


def test_init_without_weights_is_imitated(tmp_path):
    config = create_small_run(tmp_path, init="scripted").config
    assert (config.init, config.imitate) == (None, "scripted")


def test_zero_imitation_share_has_no_teacher(tmp_path):
    config = create_small_run(tmp_path, opponent="self", settings=FAST_SETTINGS | {"imitation_share": 0}).config
    assert config.imitate is None
    assert config.settings.learning_rate == PpoHyperparameters().learning_rate


def test_varied_rules_are_played_and_get_weights(tmp_path):
    run = train_small_run(tmp_path, vary={"move": np.arange(2, 5), "Brawl Dice": [1, 2]})
    batch = run._learner._env._batch
    played_rules = {
        (batch.game(slot_index).rules.move, batch.game(slot_index).rules.brawl_dice) for slot_index in range(32)
    }
    assert {move_allowance for move_allowance, _ in played_rules} == {2, 3, 4}
    assert {dice for _, dice in played_rules} == {1, 2}
    names = list(json.loads((tmp_path / METADATA_FILE).read_text())["features"])
    initial_weights = load(tmp_path, "pit_brawl").layers[0].weight
    assert initial_weights[names.index("rules.move")].any()
    assert not initial_weights[names.index("rules.pass_range")].any()


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"vary": {"width": [5, 7]}}, "width sets the shapes"),
        ({"vary": {"mvoe": [5]}}, "did you mean 'move'"),
        ({"vary": {"move": [1, 99]}}, "move"),
        ({"vary": {"move": []}}, "vary.move"),
        ({"settings": {"gama": 1}}, "did you mean 'gamma'"),
        ({"settings": {"num_envs": 1 << 20, "n_steps": 4096}}, "GB of memory"),
        ({"opponent": "self", "settings": {"hidden": [2048] * 4}}, "make hidden smaller"),
        ({"spar": "scripted"}, "--opponent self"),
        ({"init": "scripted", "imitate": "random"}, "leave out --imitate"),
        ({"init": CHECKPOINT_FIXTURE, "settings": {"hidden": [3]}}, "hidden cannot change"),
        ({"imitate": "scripted", "settings": {"imitation_share": 0}}, "no time to imitate"),
        ({"imitate": "nobody"}, "unknown agent"),
        ({"device": "tpu"}, "unknown device"),
        ({"threads": 0}, "threads must be"),
    ],
)
def test_invalid_config_is_refused_before_creating_the_directory(tmp_path, options, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        create_small_run(tmp_path / "run", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("torch_has_gpu", [False, True])
def test_cuda_is_refused_unless_torch_and_numba_find_a_gpu(tmp_path, monkeypatch, torch_has_gpu):
    pytest.importorskip("numba_cuda")
    monkeypatch.setattr("torch.cuda.is_available", lambda: torch_has_gpu)
    monkeypatch.setattr("numba.cuda.is_available", lambda: False)
    with pytest.raises(ValueError, match="needs an NVIDIA GPU"):
        create_small_run(tmp_path, device="cuda")


def test_run_larger_than_memory_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10**8))
    with pytest.raises(ValueError, match="lower num_envs"):
        create_small_run(tmp_path, settings={"n_steps": 128})


@pytest.mark.parametrize("update_count", [1, 5], ids=["imitating", "improving"])
def test_interrupted_run_resumes_with_identical_state(tmp_path, update_count):
    interrupted_run = create_small_run(tmp_path, 8 * ROLLOUT_SIZE, opponent="self")
    with pytest.raises(KeyboardInterrupt):
        interrupted_run.train(interrupt_after(update_count))
    resumed_run = Run.resume(tmp_path)
    assert (resumed_run.config, resumed_run.progress) == (interrupted_run.config, interrupted_run.progress)
    np.testing.assert_equal(resumed_run._learner.get_state(), interrupted_run._learner.get_state())
    resumed_run.train()
    assert 8 * ROLLOUT_SIZE <= resumed_run.progress.steps < 9.2 * ROLLOUT_SIZE


def test_resume_resolves_relative_opponent_paths(tmp_path, monkeypatch):
    shutil.copytree(CHECKPOINT_FIXTURE, tmp_path / "project" / "rival")
    monkeypatch.chdir(tmp_path / "project")
    create_small_run("run", opponent="easy@rival")
    monkeypatch.chdir(tmp_path)
    Run.resume("project/run").train()
    monkeypatch.chdir(Path("project").rename("moved"))
    assert Run.resume("run").progress.share == 1


def test_checkpoint_is_saved_at_each_interval(tmp_path, monkeypatch):
    monkeypatch.setattr(RUN_MODULE, "SAVE_INTERVAL_SECONDS", 0)
    run, is_saved = create_small_run(tmp_path, 3 * ROLLOUT_SIZE), []
    assert Run.resume(tmp_path).progress.steps == 0
    run.train(lambda progress: is_saved.append(Run.resume(tmp_path).progress == progress))
    assert is_saved == [True] * 3


def test_diverged_run_raises_and_keeps_its_last_checkpoint(tmp_path):
    hyperparameters = FAST_SETTINGS | {"hidden": [64] * 8, "learning_rate": 1, "batch_size": 32}
    run = create_small_run(tmp_path, 20 * ROLLOUT_SIZE, settings=hyperparameters)
    saved_checkpoint = (tmp_path / CHECKPOINT_FILE).read_bytes()
    with pytest.raises(ValueError, match="lower learning_rate"):
        run.train()
    assert (tmp_path / CHECKPOINT_FILE).read_bytes() == saved_checkpoint


def test_finished_run_continues_only_with_a_larger_budget(tmp_path):
    train_small_run(tmp_path)
    final_checkpoint = (tmp_path / CHECKPOINT_FILE).read_bytes()
    Run.resume(tmp_path, Budget(steps=1)).train()
    assert (tmp_path / CHECKPOINT_FILE).read_bytes() == final_checkpoint
    extended_run = Run.resume(tmp_path, Budget(steps=4 * ROLLOUT_SIZE))
    extended_run.train()
    assert extended_run.progress.steps // ROLLOUT_SIZE == 4


@pytest.mark.parametrize(("share", "imitation_stages"), [(1, [True] * 3), (0.5, [True, False, False])])
def test_run_stopped_in_imitation_resumes_imitation(tmp_path, share, imitation_stages):
    train_small_run(tmp_path, 1, imitate="scripted", settings=FAST_SETTINGS | {"imitation_share": share})
    actual_stages = []
    Run.resume(tmp_path, Budget(steps=4 * ROLLOUT_SIZE)).train(
        lambda progress: actual_stages.append(progress.imitating)
    )
    assert actual_stages == imitation_stages


def test_larger_budget_warms_up_the_learning_rate(tmp_path):
    train_small_run(tmp_path, 3 * ROLLOUT_SIZE, imitate="scripted")
    run = Run.resume(tmp_path, Budget(steps=40 * ROLLOUT_SIZE))
    with pytest.raises(KeyboardInterrupt):
        run.train(interrupt_after(4))
    learning_rate = run._learner.model.policy.optimizer.param_groups[0]["lr"]
    assert learning_rate > 0.8 * run.config.settings.learning_rate


def test_concurrent_training_of_one_directory_is_refused(tmp_path):
    def train_concurrently(_):
        with pytest.raises(ValueError, match="another process"):
            Run.resume(tmp_path).train()

    create_small_run(tmp_path).train(train_concurrently)


def test_format_1_checkpoint_resumes(tmp_path):
    run = Run.resume(shutil.copytree(CHECKPOINT_FIXTURE, tmp_path / "run"))
    assert run.progress.share < 1
    assert np.array_equal(run.export_network().layers[1].weight, load_hidden_weights(CHECKPOINT_FIXTURE))
    run.train()
    assert run.progress.share == 1


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"json": np.zeros(3, np.uint8)}, "damaged"),
        ({"policy": np.zeros(3)}, "policy is damaged"),
        ({"spread": np.ones(9000)}, "damaged"),
        ({"mean": np.full(179, np.nan)}, "mean is damaged"),
        ({"member_returns": np.array(["x"])}, "member_returns is damaged"),
        ({"game_steps": np.array(10**15)}, "game_steps must be a whole number"),
        ({"mean": np.full(3, None)}, "allow_pickle=False"),
    ],
)
def test_damaged_checkpoint_is_refused(tmp_path, overrides, expected_message):
    with np.load(CHECKPOINT_FIXTURE / CHECKPOINT_FILE) as stored_arrays:
        np.savez(tmp_path / CHECKPOINT_FILE, **{**stored_arrays, **overrides})
    with pytest.raises(ValueError, match=expected_message):
        Run.resume(tmp_path)


def test_checkpoint_with_non_array_members_is_refused(tmp_path):
    with ZipFile(tmp_path / CHECKPOINT_FILE, "w") as archive:
        archive.writestr("json", "{}")
    with pytest.raises(ValueError, match="damaged"):
        Run.resume(tmp_path)


def test_default_directories_are_numbered(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    directories = [create_small_run(None).directory.as_posix() for _ in range(2)]
    assert directories == ["runs/pit_brawl-1", "runs/pit_brawl-2"]


def test_nonempty_directory_is_refused_and_unchanged(tmp_path):
    (tmp_path / METADATA_FILE).write_text("mine")
    with pytest.raises(FileExistsError, match="new or empty directory"):
        create_small_run(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_stale_resumed_run_does_not_overwrite_a_newer_checkpoint(tmp_path):
    create_small_run(tmp_path)
    stale_run = Run.resume(tmp_path)
    Run.resume(tmp_path, Budget(steps=3 * ROLLOUT_SIZE)).train()
    with pytest.raises(ValueError, match="another process has changed"):
        stale_run.train()
    assert Run.resume(tmp_path).progress.steps >= 3 * ROLLOUT_SIZE


def test_resume_does_not_overwrite_an_unrelated_file(tmp_path):
    create_small_run(tmp_path)
    (tmp_path / "curve.csv").write_text("x,y")
    with pytest.raises(ValueError, match=r"curve\.csv was not written by this command"):
        Run.resume(tmp_path).train()
    assert (tmp_path / "curve.csv").read_text() == "x,y"


@pytest.mark.parametrize(
    ("options", "hyperparameters", "message"),
    [
        ({}, {"pool_share": 0.5}, "pool_share has no effect: the opponent pool needs --opponent self"),
        ({"opponent": "self"}, {"Spar Share": 0.1}, "spar_share has no effect: there is no --spar"),
        ({"opponent": "self", "spar": "random"}, {"spar_share": 0}, "spar has no effect"),
        ({}, {"anchor_coef": 0.1}, "anchor_coef has no effect"),
        ({"imitate": "random"}, {"anchor_coef": 0, "anchor_drift": 2}, "anchor_drift has no effect"),
        ({}, {"imitation_share": 0.5}, "imitation_share has no effect"),
        ({"imitate": "random"}, {"imitation_share": 1, "learning_rate": 0.1}, "learning_rate has no effect"),
        ({"vary": {"move": [2, 3, 4]}}, {"num_envs": 4}, "only 2 of the 3 values of move"),
    ],
)
def test_ineffective_option_warns(tmp_path, options, hyperparameters, message):
    with pytest.warns(TrainingWarning, match=message):
        create_small_run(tmp_path, settings=FAST_SETTINGS | hyperparameters, **options)


def test_variants_do_not_depend_on_the_key_order_of_vary(tmp_path):
    rule_ranges = {"move": [2, 3, 4], "brawl_dice": [1, 2]}
    first_config = create_small_run(tmp_path / "first", vary=rule_ranges).config
    second_config = create_small_run(tmp_path / "second", vary=dict(sorted(rule_ranges.items()))).config
    assert first_config.sample_slot_rules() == second_config.sample_slot_rules()


@pytest.mark.parametrize("is_resaved", [False, True], ids=["format-1", "format-2"])
def test_checkpoint_with_sorted_keys_resumes_under_the_same_rules(tmp_path, is_resaved):
    directory = shutil.copytree(RUN_FIXTURE, tmp_path / "run")
    if is_resaved:
        Run.resume(directory, Budget(steps=100)).train()
    expected_rules = Run.resume(directory).rules
    arrays = dict(np.load(directory / CHECKPOINT_FILE))
    text = json.dumps(json.loads(arrays["json"].tobytes()), sort_keys=True)
    np.savez(directory / CHECKPOINT_FILE, **arrays | {"json": np.frombuffer(text.encode(), np.uint8)})
    assert Run.resume(directory).rules.model_dump_json() == expected_rules.model_dump_json()
    assert list(expected_rules.archetypes)[-1] == "aurochs"


def test_fine_tuning_defaults_to_the_rules_of_the_initial_run(tmp_path):
    assert create_small_run(tmp_path, init=CHECKPOINT_FIXTURE, rules=None, settings={"num_envs": 8}).rules.width == 5


def test_fine_tuning_that_weakens_the_policy_keeps_the_initial_one(tmp_path, monkeypatch):
    monkeypatch.setattr(RUN_MODULE, "SELECTION_GAME_COUNT", 100)
    monkeypatch.setattr(RUN_MODULE, "CURVE_GAME_COUNT", 20)
    options = {"init": "pretrained", "imitate": "random", "seed": 0}
    hyperparameters = {"num_envs": 32, "n_steps": 16, "batch_size": 64, "imitation_share": 1}
    run = Run("skirmish", Budget(steps=2 * ROLLOUT_SIZE), tmp_path, settings=hyperparameters, **options)
    with pytest.warns(TrainingWarning, match="lowered the score against scripted"):
        run.train()
    assert run.selection.latest_score + 0.2 < run.selection.start_score == run.selection.best_score
    assert [curve_point.steps for curve_point in run.curve] == [0, 0]
    initial_weight = load("pretrained", "skirmish").layers[1].weight
    assert np.array_equal(load(tmp_path, "skirmish").layers[1].weight, initial_weight)
    resumed_run = Run.resume(tmp_path)
    assert resumed_run.selection == run.selection
    assert not np.array_equal(resumed_run.export_network().layers[1].weight, initial_weight)


def test_fine_tuning_keeps_an_earlier_policy_that_scored_best(tmp_path, monkeypatch):
    def measure_score(run, network, opponent_name, *_):
        is_peak = len(weights_by_update) > 1 and np.array_equal(network.layers[1].weight, weights_by_update[1])
        is_peak |= len(weights_by_update) == 1
        return Score(opponent_name, 0.9 if is_peak else 0.5, 0, 1)

    weights_by_update = []
    monkeypatch.setattr(RUN_MODULE, "CURVE_POINT_COUNT", 4)
    monkeypatch.setattr(Run, "_measure_score", measure_score)
    run = create_small_run(
        tmp_path,
        4 * ROLLOUT_SIZE,
        init=CHECKPOINT_FIXTURE,
        opponent=CHECKPOINT_FIXTURE,
        settings={"num_envs": 32, "n_steps": 16},
    )
    run.train(lambda _: weights_by_update.append(run.export_network().layers[1].weight))
    assert (run.selection.against, run.selection.best_steps // ROLLOUT_SIZE) == (str(CHECKPOINT_FIXTURE), 2)
    assert np.array_equal(load_hidden_weights(tmp_path), weights_by_update[1])
