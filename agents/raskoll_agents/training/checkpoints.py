"""The checkpoint of a run. It is one file, so that an interrupted write leaves the previous checkpoint intact."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from raskoll_agents.policies.npz_io import read_arrays, write_arrays
from raskoll_agents.policies.policy_files import recover_row_order
from raskoll_agents.training.budget import Budget, Progress
from raskoll_agents.training.config import AnyConfig
from raskoll_agents.training.curves import CurvePoint
from raskoll_env.core.rules.game_spec import get_spec
from raskoll_env.core.serialization.files import parse_versioned_json
from raskoll_env.core.serialization.rules_format import RowOrder, get_row_order, restore_row_order
from raskoll_env.core.validation.errors import prefix_errors
from raskoll_env.core.validation.models import FailFast, Model, StrictInteger, validate_model

FORMAT = "raskoll-checkpoint"
FORMAT_VERSION = 2
CHECKPOINT_FILE = "checkpoint.npz"

type NamedArrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Selection:
    """Which policy a fine-tuning run keeps as its agent.

    Attributes:
        against: The opponent that the scores were measured against.
        start_score: The score of the initial policy.
        best_steps: The step count at which the kept policy was current. 0 means the initial policy.
        best_score: The score of the kept policy.
        latest_score: The score of the most recently evaluated policy.
    """

    against: str
    start_score: float
    best_steps: int
    best_score: float
    latest_score: float


class Checkpoint(Model):
    """The JSON part of a checkpoint, stored as a byte array. Format 1 has no `row_order` or `selection`."""

    format: str = FORMAT
    format_version: StrictInteger = FORMAT_VERSION
    game_version: StrictInteger
    plan: AnyConfig
    row_order: RowOrder = Field(default_factory=dict)  # of each table in `plan.rules`
    budget: Budget
    progress: Progress
    curve: Annotated[list[CurvePoint], FailFast]
    selection: Selection | None = None
    began_in: Path = Path()  # the working directory that the plan's relative paths start from


def save_checkpoint(directory: Path, checkpoint: Checkpoint, state_arrays: NamedArrays) -> None:
    """Write `checkpoint` and the learner's `state_arrays` to `checkpoint.npz` in `directory`."""
    field_updates = {"format_version": FORMAT_VERSION, "row_order": get_row_order(checkpoint.plan.rules)}
    checkpoint_json = checkpoint.model_copy(update=field_updates).model_dump_json()
    write_arrays(
        directory / CHECKPOINT_FILE, {"json": np.frombuffer(checkpoint_json.encode(), np.uint8), **state_arrays}
    )


def load_checkpoint(directory: Path) -> tuple[Checkpoint, NamedArrays]:
    """Return the checkpoint in `directory` and its arrays, or raise `ValueError` if it cannot be resumed."""
    if not (path := directory / CHECKPOINT_FILE).exists():
        raise ValueError(f"there is no run to resume in {directory}: it has no {CHECKPOINT_FILE}")
    state_arrays = read_arrays(path)
    if "json" not in state_arrays:
        raise ValueError(f"{path}: damaged (it has no JSON)")
    with prefix_errors(path):
        document = parse_versioned_json(state_arrays.pop("json").tobytes().decode(), FORMAT, FORMAT_VERSION)
    for name, array in state_arrays.items():
        if array.dtype.kind not in "fi" or not np.isfinite(array).all():
            raise ValueError(f"{path}: its {name:.80} is damaged")
    checkpoint = validate_model(Checkpoint, document, str(path))
    config, row_order = checkpoint.plan, checkpoint.row_order
    if checkpoint.game_version != get_spec(config.game).version:
        raise ValueError(
            f"{directory} began on {config.game} v{checkpoint.game_version}; pass it to a new run as --init"
        )
    if checkpoint.format_version == 1 and next(iter(document)) != "format":
        with prefix_errors(path):
            row_order = recover_row_order(config.game, config.rules)
    config = config.model_copy(update={"rules": restore_row_order(config.rules, row_order)})
    return checkpoint.model_copy(update={"plan": config}), state_arrays
