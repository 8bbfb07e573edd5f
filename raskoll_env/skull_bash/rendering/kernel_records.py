"""The records of a JSON position, so that the play page can call the rule kernels from Python."""

from functools import lru_cache

from raskoll_env.core.jit.ctypes_records import create_record
from raskoll_env.core.presentation.text_format import JsonObject
from raskoll_env.skull_bash.positions.loader import read_position
from raskoll_env.skull_bash.rule_packing import pack_rules
from raskoll_env.skull_bash.schema import SkullBashRules
from raskoll_env.skull_bash.state import PitState, Rules


def load_records(rules: SkullBashRules, position: JsonObject) -> tuple[PitState, Rules]:
    """Return a new state record of `position`, and the cached record of `rules`, which callers must not modify."""
    record = _pack_rule_record(type(rules), rules.model_dump_json())
    state = type(record.opening).from_buffer_copy(record.opening)  # type: ignore[attr-defined]
    read_position(rules, position, state)
    return state, record


@lru_cache(maxsize=16)
def _pack_rule_record(schema: type[SkullBashRules], rules_json: str) -> Rules:
    record: Rules = create_record(Rules)
    pack_rules(schema.model_validate_json(rules_json), "vector", record)
    return record
