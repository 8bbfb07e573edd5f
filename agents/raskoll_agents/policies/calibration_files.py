"""Calibrations on disk: those that ship for `expert`, and a cache of all others."""

import hashlib
import warnings
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from raskoll_agents.policies.calibration import (
    DEFAULT_GAME_COUNT,
    FORMAT,
    FORMAT_VERSION,
    Calibration,
    compute_fingerprint,
    hash_rules,
    measure_calibration,
)
from raskoll_agents.policies.softmax import ActionValueAgent
from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_env.core.serialization.files import read_versioned_json, write_atomically
from raskoll_env.core.validation.models import validate_model

SHIPPED_DIRECTORY = Path(__file__).parents[1] / "calibrations"
CACHE_DIRECTORY = user_cache_path("raskoll") / "calibrations"
MAX_FILE_BYTES = 100_000


class CalibrationWarning(UserWarning):
    """A difficulty has no stored calibration, so games must be played before the agent is ready."""


def get_cache_path(agent_name: str, ruleset: Ruleset) -> Path:
    """Return the cache's file for this agent under these rules."""
    digest = hashlib.sha256(f"{hash_rules(ruleset)} {agent_name!a}".encode()).hexdigest()
    return CACHE_DIRECTORY / f"{ruleset.spec.name}-{digest[:24]}.json"


def write_calibration(path: Path, calibration: Calibration) -> None:
    """Write `calibration` to `path`, creating its directory if needed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, calibration.model_dump_json(indent=2) + "\n")


def find_calibration(agent: ActionValueAgent, agent_name: str, ruleset: Ruleset) -> Calibration | None:
    """Return the stored calibration with the most games among those that are valid for `agent` under `ruleset`."""
    stored_calibrations = []
    for path in (SHIPPED_DIRECTORY / f"{ruleset.spec.name}.json", get_cache_path(agent_name, ruleset)):
        with suppress(ValueError):  # a missing or damaged file is a cache miss
            document = read_versioned_json(path, FORMAT, FORMAT_VERSION, MAX_FILE_BYTES)
            stored_calibrations.append(validate_model(Calibration, document, str(path)))
    identity = hash_rules(ruleset), compute_fingerprint(agent, ruleset)
    valid_calibrations = (calibration for calibration in stored_calibrations if calibration.matches_agent(*identity))
    return max(valid_calibrations, key=lambda calibration: calibration.games, default=None)


def find_or_measure_calibration(agent: ActionValueAgent, agent_name: str, ruleset: Ruleset) -> Calibration:
    """Return the result of `find_calibration`, or else warn, measure a calibration and cache it."""
    if calibration := find_calibration(agent, agent_name, ruleset):
        return calibration
    warnings.warn(
        f"{agent_name} has no calibration under these rules, so it first plays {DEFAULT_GAME_COUNT:,} games "
        "against scripted; `raskoll calibrate` does that in advance",
        CalibrationWarning,
        stacklevel=2,
    )
    calibration = measure_calibration(agent, ruleset)
    with suppress(OSError):  # the agent can play without a writable cache
        write_calibration(get_cache_path(agent_name, ruleset), calibration)
    return calibration
