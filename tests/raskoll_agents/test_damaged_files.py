"""A damaged run, checkpoint or zip is refused with a `ValueError`, or plays legally."""

import io
import json
import shutil
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from stable_baselines3 import A2C

import raskoll_env as rk
from raskoll_agents import Run, load, match
from raskoll_agents.policies import npz_io
from raskoll_agents.policies.policy_files import METADATA_FILE, WEIGHTS_FILE
from raskoll_agents.training.checkpoints import CHECKPOINT_FILE
from tests.raskoll_agents.support import (
    CHECKPOINT_FIXTURE,
    edit_metadata,
    make_env,
    replace_weights,
    rewrite_member,
    save_model,
    write_random_policy,
)
from tests.support.mutations import configure_hypothesis, corrupt_bytes, mutate_json

SMALL_RULES = {"width": 5, "length": 7, "team_size": 1, "max_rounds": 2}


def is_accepted(load_file, *args):
    try:
        load_file(*args)
    except ValueError as error:
        assert "illegal" not in str(error)  # noqa: PT017  it need not raise
        return False
    return True


def play_step(agent, rules=None):
    batch = rk.Batch("pit_brawl", 2, rules)
    for name in (agent, f"easy@{agent}"):
        batch.step(batch.ask(load(name, "pit_brawl", rules)))


def mutate_array(data_strategy, stored_arrays):
    """One array is dropped, or changes its shape, its type or one of its numbers."""
    name = data_strategy.draw(st.sampled_from(sorted(stored_arrays)))
    array, mutation = stored_arrays[name].copy(), data_strategy.draw(st.sampled_from(["drop", "any", "type", "number"]))
    if mutation == "any":
        shapes = arrays.array_shapes(min_dims=0, min_side=0)
        array = data_strategy.draw(arrays.arrays(arrays.scalar_dtypes(), shapes))
    elif mutation == "type":
        array = array.astype(data_strategy.draw(st.sampled_from(["i1", "f2", "f8", "c8", "U3", "?"])))
    elif array.size and array.dtype.kind == "f":
        array.flat[data_strategy.draw(st.integers(0, array.size - 1))] = data_strategy.draw(st.floats(width=32))
    return {key: value for key, value in (stored_arrays | {name: array}).items() if (key, mutation) != (name, "drop")}


def encode_npz(stored_arrays):
    np.savez(npz_buffer := io.BytesIO(), **stored_arrays)
    return npz_buffer.getvalue()


def test_damaged_run_is_refused_or_plays_legally(tmp_path, observed_outcomes):
    write_random_policy(tmp_path, "pit_brawl", SMALL_RULES)
    original_files = {name: (tmp_path / name).read_bytes() for name in (METADATA_FILE, WEIGHTS_FILE)}
    metadata, weights = json.loads(original_files[METADATA_FILE]), dict(np.load(tmp_path / WEIGHTS_FILE))
    mutations = [
        lambda data_strategy: {METADATA_FILE: json.dumps(mutate_json(data_strategy, metadata, [metadata])).encode()},
        lambda data_strategy: {METADATA_FILE: corrupt_bytes(data_strategy, original_files[METADATA_FILE])},
        lambda data_strategy: {WEIGHTS_FILE: encode_npz(mutate_array(data_strategy, weights))},
        lambda data_strategy: {WEIGHTS_FILE: corrupt_bytes(data_strategy, original_files[WEIGHTS_FILE])},
    ]

    @configure_hypothesis(100)
    @given(st.data())
    def check_example(data_strategy):
        for name, file_bytes in (
            original_files | data_strategy.draw(st.sampled_from(mutations))(data_strategy)
        ).items():
            (tmp_path / name).write_bytes(file_bytes)
        observed_outcomes.add(is_accepted(play_step, tmp_path, SMALL_RULES))

    check_example()


def encode_checkpoint(stored_arrays, document):
    return encode_npz(stored_arrays | {"json": np.frombuffer(json.dumps(document).encode(), np.uint8)})


@pytest.fixture
def checkpoint():
    stored_arrays = dict(np.load(CHECKPOINT_FIXTURE / CHECKPOINT_FILE))
    return stored_arrays, json.loads(stored_arrays["json"].tobytes())


def test_damaged_checkpoint_is_refused_or_has_finite_weights(tmp_path, checkpoint, observed_outcomes):
    stored_arrays, document = checkpoint
    mutations = [
        lambda data_strategy: encode_checkpoint(stored_arrays, mutate_json(data_strategy, document, [document])),
        lambda data_strategy: encode_npz(mutate_array(data_strategy, stored_arrays)),
        lambda data_strategy: corrupt_bytes(data_strategy, encode_npz(stored_arrays)),
    ]

    def resume_run():
        run = Run.resume(tmp_path)
        assert all(np.isfinite(array).all() for layer in run.export_network().layers for array in layer)

    @configure_hypothesis(60)
    @given(st.data())
    def check_example(data_strategy):
        (tmp_path / CHECKPOINT_FILE).write_bytes(data_strategy.draw(st.sampled_from(mutations))(data_strategy))
        observed_outcomes.add(is_accepted(resume_run))

    check_example()


@pytest.mark.parametrize("progress_overrides", [{"steps": -1}, {"steps": 10**400}, {"seconds": np.nan}])
def test_checkpoint_with_invalid_progress_is_refused(tmp_path, checkpoint, progress_overrides):
    stored_arrays, document = checkpoint
    (tmp_path / CHECKPOINT_FILE).write_bytes(
        encode_checkpoint(stored_arrays, document | {"progress": progress_overrides})
    )
    with pytest.raises(ValueError, match=f"progress.{min(progress_overrides)}: input should be"):
        Run.resume(tmp_path)


@pytest.mark.parametrize("name", ["trap:Agent", "easy@trap:Agent"])
def test_checkpoint_imports_only_trusted_code(tmp_path, monkeypatch, checkpoint, name):
    stored_arrays, document = checkpoint
    document["plan"] |= {"opponent": name, "spar": None}
    document["began_in"] = str(tmp_path)
    (tmp_path / CHECKPOINT_FILE).write_bytes(encode_checkpoint(stored_arrays, document))
    (tmp_path / "trap.py").write_text("open('sprung', 'w').close(); raise ImportError('ran')")
    with pytest.raises(ValueError, match="name it again as --opponent"):
        Run.resume(tmp_path)
    assert not (tmp_path / "sprung").exists()
    with pytest.raises(ValueError, match="No module named 'trap'"):
        Run.resume(tmp_path, trusted=[name])
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="ImportError: ran"):
        Run.resume(tmp_path, trusted=[name])


@pytest.fixture
def model_zip(tmp_path):
    return save_model(tmp_path, A2C("MlpPolicy", make_env(), policy_kwargs={"net_arch": [4]}, seed=0))


def encode_tensors(tensors):
    torch.save(tensors, file_bytes := io.BytesIO())
    return file_bytes.getvalue()


def read_tensors(path):
    with ZipFile(path) as archive:
        return torch.load(io.BytesIO(archive.read("policy.pth")), weights_only=True)


def test_damaged_zip_is_refused_or_plays_legally(model_zip, tmp_path, observed_outcomes):
    path, tensors = tmp_path / "damaged.zip", read_tensors(model_zip)

    def mutate_tensors(data_strategy, _):
        mutated_arrays = mutate_array(data_strategy, {name: value.numpy() for name, value in tensors.items()}).items()
        return encode_tensors(
            {name: torch.tensor(value.tolist()) for name, value in mutated_arrays if value.dtype.kind in "fb"}
        )

    def mutate_data(data_strategy, text):
        return json.dumps(mutate_json(data_strategy, document := json.loads(text), [document]))

    mutations = [("data", mutate_data), ("policy.pth", mutate_tensors), ("policy.pth", corrupt_bytes)]

    @configure_hypothesis(60)
    @given(st.data())
    def check_example(data_strategy):
        member_name, mutation = data_strategy.draw(st.sampled_from(mutations))
        rewrite_member(
            shutil.copy(model_zip, path), member_name, lambda file_bytes: mutation(data_strategy, file_bytes)
        )
        observed_outcomes.add(is_accepted(play_step, path))

    check_example()


def repack_zip(file_bytes, compression_method, **extra_members):
    with (
        ZipFile(io.BytesIO(file_bytes)) as source_archive,
        ZipFile(zip_buffer := io.BytesIO(), "w", compression_method) as target_archive,
    ):
        for name, member_bytes in (
            {name: source_archive.read(name) for name in source_archive.namelist()} | extra_members
        ).items():
            target_archive.writestr(name, member_bytes)
    return zip_buffer.getvalue()


def test_zip_bomb_is_refused(model_zip, monkeypatch):
    monkeypatch.setattr(npz_io, "MAX_BYTES", 1_000_000)
    tensors = read_tensors(model_zip)
    assert match("pit_brawl", [model_zip, "random"], 2).games == 2
    for zip_bomb in (
        repack_zip(encode_tensors(tensors), ZIP_DEFLATED, padding=bytes(2_000_000)),
        encode_tensors(tensors | {"action_net.bias": torch.zeros(1).expand(10**12)}),
    ):
        with pytest.raises(ValueError, match="larger than the limit"):
            load(rewrite_member(model_zip, "policy.pth", lambda _, zip_bomb=zip_bomb: zip_bomb), "pit_brawl")
    model_zip.write_bytes(repack_zip(model_zip.read_bytes(), ZIP_BZIP2))
    with pytest.raises(ValueError, match="only deflate"):
        load(model_zip, "pit_brawl")


def test_oversized_hidden_layer_is_refused(tmp_path):
    write_random_policy(tmp_path)
    edit_metadata(tmp_path, features={}, feature_order=[], actions=[])
    shapes = {"weight_0": (0, 10**6), "bias_0": 10**6, "weight_1": (10**6, 0), "bias_1": 0}
    replace_weights(tmp_path, **{name: np.zeros(shape, "f2") for name, shape in shapes.items()})
    with pytest.raises(ValueError, match="from 1 to 2,048 units"):
        load(tmp_path, "league")
