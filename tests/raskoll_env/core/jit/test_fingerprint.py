"""Each unit is cached under a hash of its bytecode and of the values that it can read."""

import os
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent
from types import ModuleType

import pytest

from raskoll_env.core import jit
from raskoll_env.core.jit import fingerprint
from raskoll_env.core.jit.fingerprint import compute_fingerprint, find_reachable_functions, is_fingerprint_current
from raskoll_env.core.kernel import batch_loops
from raskoll_env.core.rules.game_spec import GAME_SPECS

ALL_UNITS = "apply_inner_action apply_outer_action choose_action step_game"
SOURCE_PRELUDE = """
import enum, typing, types, numba, numpy as np
from raskoll_env.core.jit.records import kernel, Int8, Int16, Record
from raskoll_env.core.jit.stack_allocation import define_stack_allocator
"""


def load_module(source_code):
    """Execute `source_code` as a module that has no file, as a notebook or `python -c` does."""
    module = ModuleType("notebook")
    exec(SOURCE_PRELUDE + dedent(source_code), vars(module))
    return module


def compute_key(source_code):
    return compute_fingerprint([load_module(source_code).root])


SOURCE_EDITS = {
    "literal": ("def root(): return @", "1000", "1001"),
    "literal type": ("def root(): return @", "1", "1.0"),
    "operator": ("def root(a, b): return a @ b", "+", "-"),
    "global": ("LIMIT = @\ndef root(): return LIMIT", "20", "5"),
    "default": ("def root(limit=@): return limit", "20", "5"),
    "closure": ("def make(limit): return lambda: limit\nroot = make(@)", "20", "5"),
    "nested function": ("LIMIT = @\ndef root(): return (lambda: LIMIT)()", "20", "5"),
    "array element": ("TABLE = np.zeros(5000)\nTABLE[2500] = @\ndef root(): return TABLE[0]", "1", "2"),
    "array dtype": ("TABLE = np.zeros(4, np.@)\ndef root(): return TABLE[0]", "int8", "uint8"),
    "tuple element": ("WEIGHTS = (1, (2, @))\ndef root(): return WEIGHTS", "3", "4"),
    "named tuple": ("W = typing.NamedTuple('W', [('@', int)])(1)\ndef root(): return W", "a", "b"),
    "enum order": ("Phase = enum.IntEnum('Phase', '@')\ndef root(): return Phase.A", "A B", "B A"),
    "module attribute": (
        "a = types.ModuleType('a'); a.b = types.ModuleType('b'); a.b.LIMIT = @\ndef root(): return a.b.LIMIT",
        "20",
        "5",
    ),
    "helper": ("@kernel\ndef helper() -> int: return @\ndef root(): return helper()", "1", "2"),
    "helper annotation": ("@kernel\ndef helper(a: @) -> int: return a\ndef root(): return helper(1)", "int", "bool"),
    "njit helper": ("@numba.njit\ndef helper(): return @\ndef root(): return helper()", "1", "2"),
    "overload": (
        "def helper(): ...\nnumba.extending.overload(helper)(lambda: lambda: @)\ndef root(): return helper()",
        "1",
        "2",
    ),
    "stack record": (
        "class Totals(Record):\n  count: @\nnew_totals = define_stack_allocator(Totals)\n"
        "def root(): return new_totals().count",
        "Int8",
        "Int16",
    ),
}


@pytest.mark.parametrize(("template", "old_text", "new_text"), SOURCE_EDITS.values(), ids=SOURCE_EDITS)
def test_fingerprint_changes_with_each_input_of_the_compiler(template, old_text, new_text):
    prefix, _, suffix = template.rpartition("@")
    keys = [compute_key(prefix + value + suffix) for value in (old_text, old_text, new_text)]
    assert keys[0] == keys[1] != keys[2]


def test_fingerprint_ignores_docstrings_comments_and_unused_globals():
    plain_source = "def root(a): return a * 1000 + 2.5"
    documented_source = '''
        UNUSED = 1

        def root(a):
            """A docstring."""
            # A comment.
            return (
                a * 1000
                + 2.5
            )
    '''
    assert compute_key(plain_source) == compute_key(documented_source)


def test_fingerprint_stays_stale_after_a_global_is_reassigned():
    module = load_module("LIMIT = 20\ndef root(): return LIMIT")
    assert is_fingerprint_current(module.root)
    module.LIMIT = 5
    assert not is_fingerprint_current(module.root)
    module.LIMIT = 20
    assert not is_fingerprint_current(module.root)


def test_every_code_generating_module_is_hashed():
    module_names = {module.name for module in pkgutil.iter_modules(jit.__path__)}
    hashed_names = {name.rpartition(".")[2] for name in fingerprint._JIT_MODULES}
    assert module_names - hashed_names == {"ctypes_records", "entry_points", "fingerprint", "host_cpu", "records"}


def test_rule_kernels_do_not_depend_on_the_bot_or_the_loops(game_name):
    kernels = GAME_SPECS[game_name].kernels
    reachable_functions = find_reachable_functions(kernels.apply_action)
    assert kernels.choose_scripted_action not in reachable_functions
    assert batch_loops.__name__ not in {function.__module__ for function in reachable_functions}


@pytest.fixture(scope="module")
def warm_cache(tmp_path_factory):
    cache_directory = tmp_path_factory.mktemp("cache")
    assert run_nested_games(Path(__file__).parent, cache_directory) == (ALL_UNITS, "6")
    return cache_directory


@pytest.fixture
def package_copy(tmp_path):
    return shutil.copytree(Path(__file__).with_name("nested_games"), tmp_path / "nested_games")


def run_nested_games(directory, cache_directory):
    """The units that a new process had to compile, and the toy game's count."""
    path = os.pathsep.join([str(directory), *sys.path])
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache_directory), "PYTHONPATH": path}
    command = [sys.executable, "-B", "-m", "nested_games"]
    process = subprocess.run(command, env=environment, cwd=directory, capture_output=True, text=True)
    if process.returncode:
        raise RuntimeError(process.stderr)
    return tuple(process.stdout.splitlines())


@pytest.mark.parametrize(
    ("file_name", "old_text", "new_text", "expected_units", "expected_count"),
    [
        ("stride.py", "STRIDE = 2", "STRIDE = 2  # a comment", "", "6"),
        ("stride.py", "STRIDE = 2", "STRIDE = 5", "apply_inner_action", "15"),
        ("bot.py", "return 3", "return 4", "choose_action", "8"),
        ("state.py", "count: Int32", "spare: Int32\n    count: Int32", ALL_UNITS, "6"),
    ],
    ids=["a comment", "an imported constant", "the bot", "a record"],
)
def test_edit_recompiles_only_dependent_units(
    warm_cache, package_copy, file_name, old_text, new_text, expected_units, expected_count
):
    edited_file = package_copy / file_name
    edited_file.write_text(edited_file.read_text().replace(old_text, new_text))
    assert run_nested_games(package_copy.parent, warm_cache) == (expected_units, expected_count)


@pytest.mark.parametrize(
    "source_code",
    [
        "from .tuning import STRIDE",
        "try:\n    from sibling_tuning import STRIDE\nexcept ImportError:\n    STRIDE = 2",
        "import os\nSTRIDE = int(os.environ['TOY_STRIDE'])",
        "from pathlib import Path\nSTRIDE = int(Path('stride.txt').read_text())",
    ],
    ids=["relative import", "conditional import of a sibling module", "environment variable", "data file"],
)
def test_cached_unit_follows_a_constant_from_any_source(warm_cache, package_copy, monkeypatch, source_code):
    (package_copy / "stride.py").write_text(source_code)
    for stride in (2, 7):
        for module in (package_copy / "tuning.py", package_copy.parent / "sibling_tuning.py"):
            module.write_text(f"STRIDE = {stride}")
        (package_copy.parent / "stride.txt").write_text(str(stride))
        monkeypatch.setenv("TOY_STRIDE", str(stride))
        assert run_nested_games(package_copy.parent, warm_cache)[1] == str(3 * stride)


def test_disabled_jit_is_named_in_the_error(warm_cache, monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    with pytest.raises(RuntimeError, match=r"ValueError: .*NUMBA_DISABLE_JIT is set"):
        run_nested_games(Path(__file__).parent, warm_cache)


def test_index_error_propagates_through_units(warm_cache, package_copy, monkeypatch):
    edited_file = package_copy / "bot.py"
    edited_file.write_text(edited_file.read_text().replace("return 3", "return context.legal_bits[64]"))
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    with pytest.raises(RuntimeError, match="IndexError: index is out of bounds"):
        run_nested_games(package_copy.parent, warm_cache)
