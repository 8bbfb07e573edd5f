"""Cache keys for compiled code.

Numba compiles a function from its bytecode, and freezes the global values that the bytecode reads. A key hashes
exactly those, for the function and for every function that it can call. It therefore does not depend on how a value
was imported or computed, on comments or docstrings, or on whether a source file exists.
"""

import ast
import hashlib
import marshal
import pickle
import secrets
import sys
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, EnumType
from importlib.util import find_spec
from opcode import EXTENDED_ARG, hasconst, opmap
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numba.core.typing.templates import builtin_registry

KERNEL_ATTRIBUTE = "kernel_options"
"""The attribute of a `@kernel` function that holds its compile options."""

_JIT_PACKAGE = __name__.rpartition(".")[0]
_JIT_MODULES = frozenset(
    f"{_JIT_PACKAGE}.{name}"
    for name in (
        "disk_cache",
        "dispatch",
        "inlining",
        "intrinsics",
        "ir_builder",
        "linker",
        "lowering",
        "pipeline",
        "pointers",
        "range_lowering",
        "simd",
        "simd_lowering",
        "stack_allocation",
        "type_inference",
    )
)
"""The modules that generate code or store it. Their source is hashed into every key."""

_EXTERNAL_LIBRARIES = frozenset({"llvmlite", "numba", "numpy", *sys.stdlib_module_names})
"""Packages whose contents are identified by name, as their versions are part of a cache file's name."""

_IGNORED_OPCODES = frozenset({opmap["CACHE"], opmap["NOP"]})
_CONSTANT_OPCODES = frozenset(hasconst)
_LOAD_GLOBAL = opmap["LOAD_GLOBAL"]


class _Summary(NamedTuple):
    digest: bytes  # of one function's bytecode and the values that it reads
    callees: tuple[FunctionType, ...]  # the functions among those values, in order of appearance


_FUNCTION_SUMMARIES: dict[FunctionType, _Summary] = {}
_MODIFIED_FUNCTIONS: set[FunctionType] = set()


def compute_fingerprint(functions: Iterable[Any], *details: object) -> str:
    """Return 16 hexadecimal digits that identify the compiled code of `functions` and the `repr` of `details`."""
    digest = hashlib.sha256(repr((details, _JIT_SOURCE_HASHES)).encode())
    function_indices = _index_reachable_functions(functions)
    for function in function_indices:
        function_summary = _FUNCTION_SUMMARIES[function]
        digest.update(
            function_summary.digest + repr([function_indices[callee] for callee in function_summary.callees]).encode()
        )
    return digest.hexdigest()[:16]


def find_reachable_functions(*functions: Any) -> list[FunctionType]:
    """Return `functions` and all the functions that are compiled into them."""
    return list(_index_reachable_functions(functions))


def is_fingerprint_current(function: Any) -> bool:
    """Return whether every value that `function` can read is as it was when this process first hashed it.

    Numba compiles each helper once per process. After a global is reassigned, compiled code may hold either value, so
    it must not be stored.
    """
    reachable_functions = find_reachable_functions(function)
    _MODIFIED_FUNCTIONS.update(
        callee for callee in reachable_functions if _summarize_function(callee) != _FUNCTION_SUMMARIES[callee]
    )
    return _MODIFIED_FUNCTIONS.isdisjoint(reachable_functions)


def hash_module_source(module_name: str) -> str:
    """Return a hash of a module's syntax tree without its docstrings, or of its bytecode if it has no source."""
    loader: Any = find_spec(module_name).loader  # type: ignore[union-attr]
    if (module_source := loader.get_source(module_name)) is None:
        return hashlib.sha256(marshal.dumps(loader.get_code(module_name), 2)).hexdigest()
    syntax_tree = ast.parse(module_source)
    for node in ast.walk(syntax_tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [statement for statement in node.body if not _is_docstring(statement)]
    return hashlib.sha256(ast.dump(syntax_tree).encode()).hexdigest()


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


# Read at import, so that a later edit of a file cannot label the code in memory.
_JIT_SOURCE_HASHES = [hash_module_source(name) for name in sorted(_JIT_MODULES)]


def _index_reachable_functions(root_functions: Iterable[Any]) -> dict[FunctionType, int]:
    """Number the call graph's functions in breadth-first order, and summarize those that are new."""
    queue = list(dict.fromkeys(root_functions))
    function_indices = {function: index for index, function in enumerate(queue)}
    for function in queue:
        if function not in _FUNCTION_SUMMARIES:
            _FUNCTION_SUMMARIES[function] = _summarize_function(function)
        for callee in _FUNCTION_SUMMARIES[function].callees:
            if callee not in function_indices:
                function_indices[callee] = len(queue)
                queue.append(callee)
    return function_indices


def _summarize_function(function: FunctionType) -> _Summary:
    encoder = _Encoder(function)
    summary_parts: list[Any] = [
        function.__module__,
        function.__qualname__,
        [encoder.encode(cell.cell_contents) for cell in function.__closure__ or ()],
    ]
    if function.__module__ not in _JIT_MODULES:
        options = getattr(function, KERNEL_ATTRIBUTE, None)
        summary_parts += options, encoder.encode(function.__code__), encoder.encode(function.__defaults__)
        if options is None:
            summary_parts += map(encoder.encode, _find_overloads(function))
    return _Summary(hashlib.sha256(repr(summary_parts).encode()).digest(), tuple(encoder.callees))


def _find_overloads(function: FunctionType) -> Iterator[FunctionType]:
    """Yield the implementations that `numba.extending.overload` has registered for `function`."""
    for value, numba_type in builtin_registry.globals:
        if value is function:
            yield from (
                template._overload_func for template in numba_type.templates if hasattr(template, "_overload_func")
            )


def _decode_instructions(code: CodeType) -> Iterator[tuple[int, int]]:
    """Yield `(opcode, argument)` pairs. `dis.get_instructions` is too slow to run on every kernel at start-up."""
    bytecode, opcode_argument = code.co_code, 0
    for opcode, low_byte in zip(bytecode[::2], bytecode[1::2], strict=True):
        if opcode == EXTENDED_ARG:
            opcode_argument = (opcode_argument | low_byte) << 8
        elif opcode not in _IGNORED_OPCODES:
            yield opcode, opcode_argument | low_byte
            opcode_argument = 0


def _is_library(module_name: str | None) -> bool:
    return module_name is not None and module_name.partition(".")[0] in _EXTERNAL_LIBRARIES


class _Encoder:
    """Converts the values that one function reads to objects whose `repr` is the same in every process."""

    def __init__(self, function: FunctionType) -> None:
        self.callees: list[FunctionType] = []
        self._globals = function.__globals__
        self._attribute_names = function.__code__.co_names

    def encode(self, value: Any, parent_modules: tuple[ModuleType, ...] = ()) -> Any:
        """`parent_modules` are the modules through whose attributes `value` was reached."""
        match value:
            case Enum():
                return self.encode(type(value)), value.name
            case np.ndarray() | np.generic():
                return type(value), value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
            case None | int() | float() | complex() | str() | bytes() | range() | slice() | np.dtype():
                return value
            case tuple() | list():
                return self.encode(type(value)), [self.encode(item, parent_modules) for item in value]
            case frozenset():
                return sorted(repr(self.encode(item)) for item in value)
            case CodeType():
                return self._encode_code(value)
            case ModuleType():
                return self._encode_module(value, parent_modules)
            case EnumType():
                enum_members: Mapping[str, Enum] = value.__members__
                return value.__module__, value.__qualname__, [(key, item.value) for key, item in enum_members.items()]
            case type():
                named_tuple = getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
                return value.__module__, value.__qualname__, named_tuple
            case FunctionType() if not _is_library(value.__module__):
                self.callees.append(value)
                return "callee"
        return self._encode_object(value)

    def _encode_code(self, code: CodeType) -> Any:
        """Constants replace their indices, which a docstring shifts."""
        outer_names, self._attribute_names = self._attribute_names, code.co_names
        instructions: list[Any] = []
        for opcode, opcode_argument in _decode_instructions(code):
            instructions.append(opcode)
            instructions.append(
                self.encode(code.co_consts[opcode_argument]) if opcode in _CONSTANT_OPCODES else opcode_argument
            )
            if opcode == _LOAD_GLOBAL:
                instructions.append(self.encode(self._globals.get(code.co_names[opcode_argument >> 1], "builtin")))
        self._attribute_names = outer_names
        return code.co_argcount, code.co_varnames, code.co_names, instructions

    def _encode_module(self, module: ModuleType, parent_modules: tuple[ModuleType, ...]) -> Any:
        if _is_library(module.__name__) or module in parent_modules:
            return module.__name__
        attribute_names = [name for name in self._attribute_names if hasattr(module, name)]
        return [(name, self.encode(getattr(module, name), (*parent_modules, module))) for name in attribute_names]

    def _encode_object(self, value: Any) -> Any:
        if hasattr(value, "__name__") and _is_library(getattr(value, "__module__", None)):
            return value.__module__, value.__name__
        if hasattr(value, "__wrapped__"):  # such as a function under `numba.njit` or `numba.extending.intrinsic`
            options = sorted(getattr(value, "targetoptions", {}).items())
            return self.encode(type(value)), self.encode(value.__wrapped__), options
        if type(value).__module__.startswith("numba.core.types"):
            return str(value)
        try:
            return pickle.dumps(value)
        except Exception:  # `__reduce__` may raise anything; a random key only costs a compile
            return secrets.token_bytes()
