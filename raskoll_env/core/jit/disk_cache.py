"""The disk cache of compiled units, with one file per unit.

Numba's own cache raises on a corrupt file or a full disk, and ignores a read-only directory, such as one in a container
image. With this cache, any failure costs only a recompile.
"""

import hashlib
import pickle
import sys
import warnings
import zlib
from collections.abc import Callable, Container
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys
from platformdirs import user_cache_dir

TOOLCHAIN_VERSIONS = (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__)


class UnitCache(caching.NullCache):  # type: ignore[misc]
    """The disk cache of one unit.

    Args:
        function: The unit's function, whose qualified name includes its fingerprint.
        symbols: The exported symbols. Those that the unit calls are stored with it.
        bind_symbol: Called with each of those symbols before the unit is loaded.
        is_storable: Returns whether the fingerprint describes the code that has just been compiled.
    """

    def __init__(
        self,
        function: FunctionType,
        symbols: Container[str],
        bind_symbol: Callable[[str], None],
        is_storable: Callable[[], bool],
    ) -> None:
        self._function, self._symbols = function, symbols
        self._bind_symbol, self._is_storable = bind_symbol, is_storable

    def _list_candidate_paths(self, codegen: Any) -> list[Path]:
        """Return the paths at which the unit may be stored, in order of preference."""
        platform_hash = hashlib.sha256(repr((TOOLCHAIN_VERSIONS, codegen.magic_tuple())).encode()).hexdigest()[:16]
        name = f"{self._function.__qualname__}-{platform_hash}"
        source_file, cache_directories = Path(self._function.__code__.co_filename), []
        if numba.config.CACHE_DIR:
            cache_directories.append(Path(numba.config.CACHE_DIR, "raskoll"))
        elif source_file.is_file():
            cache_directories.append(source_file.with_name("__pycache__"))
        with suppress(RuntimeError):  # the user has no home directory
            if (user_directory := Path(user_cache_dir("raskoll", appauthor=False))).is_absolute():
                cache_directories.append(user_directory)
        return [directory / f"{name}.nbc" for directory in cache_directories]

    def load_overload(self, _: Any, context: Any) -> Any:
        """Return the stored compile result, or `None` if no candidate file is valid."""
        rtsys.initialize(context)  # Numba's cache also imports all of its implementations, which only compiling needs
        for path in self._list_candidate_paths(context.codegen()):
            try:
                # zlib's checksum also rejects a file that another process is still writing.
                serialized_bytes = zlib.decompress(path.read_bytes())
            except (OSError, zlib.error):
                continue
            try:
                symbols, compile_result = pickle.loads(serialized_bytes)
            except (ImportError, AttributeError):  # a class in the signature has moved
                continue
            for symbol in symbols:
                self._bind_symbol(symbol)
            return compiler.CompileResult._rebuild(context, *compile_result)
        return None

    def save_overload(self, _: Any, compile_result: Any) -> None:
        """Write the compile `compile_result` to the first writable candidate path, or warn if there is none."""
        # Dynamic globals are addresses that are valid only in this process.
        if compile_result.library.has_dynamic_globals or not self._is_storable():
            return
        function_names = (function.name for function in compile_result.library._final_module.functions)
        symbols = [name for name in function_names if name in self._symbols]
        serialized_bytes = zlib.compress(serialize.dumps((symbols, compile_result._reduce())))
        for path in self._list_candidate_paths(compile_result.codegen):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.unlink(missing_ok=True)  # another user may own the old file
                path.write_bytes(serialized_bytes)
                return
        _warn_unwritable_cache()


@cache
def _warn_unwritable_cache() -> None:
    warnings.warn(
        "Raskoll cannot store its compiled kernels, so every run compiles them again. "
        "Set NUMBA_CACHE_DIR to a writable directory.",
        stacklevel=1,
    )
