"""Separate compilation and linking of kernels for the CPU.

By default Numba optimizes every function, and emits its machine code, together with all its callees. Here a helper is
only translated to LLVM IR, in a `FragmentLibrary`. A unit, which is a batch loop or a kernel of the contract, links
the fragments that it reaches and is optimized once. Units call each other by symbol, so each is cached separately.
"""

import gc
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import batched
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numba
from numba import types
from numba.core import codegen, event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.typing.templates import infer_global, make_overload_template

from raskoll_env.core.jit.disk_cache import UnitCache
from raskoll_env.core.jit.fingerprint import KERNEL_ATTRIBUTE, compute_fingerprint, is_fingerprint_current
from raskoll_env.core.jit.lowering import COMPILED_HELPERS
from raskoll_env.core.jit.pipeline import KernelCompiler
from raskoll_env.core.jit.simd_lowering import SCALAR_TYPES
from raskoll_env.core.jit.type_inference import get_inherited_flags

# Kernels allocate nothing, so Numba's reference counting (`_nrt`) would be pure cost.
UNIT_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
NO_WRAPPER_OPTIONS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
COMPILER_GC_THRESHOLDS = 20_000, 1_000_000, 1_000_000  # nearly all of the compiler's garbage is young
LINK_GROUP_SIZE = 16  # each link scans all of its destination, so fragments are first linked in groups
MAX_COLD_INLINED_BLOCKS = 12  # the basic blocks of the largest helper that a cold unit inlines


class Export(NamedTuple):
    """A function that units call by symbol."""

    function: Any
    signature: Any  # a Numba signature
    is_cold: bool  # whether it runs so seldom that its compile time matters more than its speed


class HelperOptions(NamedTuple):
    """How a helper is compiled."""

    # For each parameter, whether integer arguments are converted to int64. Otherwise Numba would compile the helper
    # for every combination of field widths and enums that its callers pass.
    is_widened: list[bool]
    numba_options: dict[str, bool]
    is_cold: bool


EXPORTS_BY_SYMBOL: dict[str, Export] = {}
"""The function that each symbol currently stands for."""


class _KernelCodegen(codegen.JITCPUCodegen):  # type: ignore[misc]
    def _customize_tm_features(self) -> str:
        """LLVM selects AMD's SSE4a instructions for some byte shuffles, and they are far slower than the others."""
        return str(super()._customize_tm_features()).replace("+sse4a", "-sse4a")


@cache
def _get_codegen() -> _KernelCodegen:
    return _KernelCodegen("raskoll")


class LinkingLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A Numba code library that links its callees before any of them is optimized."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _list_callees(self) -> list[Any]:
        """Return each library that this one calls, directly or through fragments."""
        callees = list(dict.fromkeys(self._linking_libraries))
        for callee in callees:
            if isinstance(callee, FragmentLibrary):
                callees += [library for library in dict.fromkeys(callee._linking_libraries) if library not in callees]
        return callees

    def _link_callees(self, module: Any) -> None:
        """Link every function that this library can call into the LLVM `module`, and bind the units' symbols."""
        callees = self._list_callees()
        fragment_modules = [callee._final_module for callee in callees if isinstance(callee, FragmentLibrary)]
        for first_module, *other_modules in batched(fragment_modules, LINK_GROUP_SIZE):
            group_module = first_module.clone()
            for other_module in other_modules:
                group_module.link_in(other_module, preserve=True)
            module.link_in(group_module)
        for callee in callees:  # link Numba's libraries last, as LLVM drops definitions that have no caller yet
            if not isinstance(callee, FragmentLibrary):
                module.link_in(callee._get_module_for_linking(), preserve=True)
        for symbol_name in [function.name for function in module.functions if function.name in EXPORTS_BY_SYMBOL]:
            bind_symbol(symbol_name)


class FragmentLibrary(LinkingLibrary):
    """The LLVM IR of one helper, which is neither optimized nor compiled to machine code by itself."""

    codegen = SimpleNamespace(set_env=lambda *_: None)  # a fragment has no machine code to hold an environment
    symbol_name: str  # of the helper

    def finalize(self) -> None:
        """Mark the library as complete, without generating code."""
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """Return a self-contained LLVM module, for a caller that Numba's default pipeline compiles."""
        module = self._final_module.clone()
        self._link_callees(module)
        for function in module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = llvm.Linkage.linkonce_odr
        return module


class UnitLibrary(LinkingLibrary):
    """One function with internal copies of its helpers, which LLVM may inline or remove."""

    vectorize_loops, max_opt_level = True, 3

    def finalize(self) -> None:
        """Link the helpers, bind the symbols of other units, optimize the module and generate its machine code."""
        module = self._final_module
        public_names = {value.name for value in _iterate_definitions(module)}
        self._link_callees(module)
        for value in _iterate_definitions(module):
            if value.name not in public_names:
                value.linkage = llvm.Linkage.internal
        self._optimize_module(module)
        self._finalize_final_module()

    def _optimize_module(self, module: Any) -> None:
        self._inline_single_calls(module)
        self._run_passes(module, slp_vectorize=True, loop_vectorize=self.vectorize_loops)

    def _inline_single_calls(self, module: Any) -> None:
        """Inline each helper with one call site first. Otherwise LLVM simplifies it again at each level of callers."""
        fragments = [callee for callee in self._list_callees() if isinstance(callee, FragmentLibrary)]
        call_counts = Counter(callee for caller in (self, *fragments) for callee in caller._linking_libraries)
        for fragment in fragments:
            if call_counts[fragment] == 1:
                _set_default_inlining(module.get_function(fragment.symbol_name), "alwaysinline")

    def _run_passes(self, module: Any, **options: Any) -> None:
        opt_level = min(int(numba.config.OPT), self.max_opt_level)
        pass_manager, builder = self._codegen._module_pass_manager(opt=opt_level, **options)
        pass_manager.run(module, builder)


class ExportLibrary(UnitLibrary):
    """A unit that implements a kernel of the contract."""

    vectorize_loops = False  # the rules' loops are short, and vectorization slows them
    max_opt_level = 2  # level 3 takes longer, and the rules run no faster


class ColdExportLibrary(ExportLibrary):
    """A unit that implements a kernel of the contract that seldom runs, and so is optimized in less time."""

    def _optimize_module(self, module: Any) -> None:
        for function in module.functions:
            if sum(1 for _ in function.blocks) > MAX_COLD_INLINED_BLOCKS:
                _set_default_inlining(function, "noinline")
        self._inline_single_calls(module)
        self._run_passes(module, slp_vectorize=False, loop_vectorize=False)


def _set_default_inlining(function: Any, attribute: str) -> None:
    """Add `attribute` to the LLVM `function`, unless it already has `alwaysinline` or `noinline`."""
    if b"inline" not in b"".join(function.attributes):
        function.add_function_attribute(attribute)


def _iterate_definitions(module: Any) -> Iterable[Any]:
    return (value for value in (*module.functions, *module.global_variables) if not value.is_declaration)


class _LibraryCompiler(KernelCompiler):
    library_class: type[LinkingLibrary]

    def compile_extra(self, function: FunctionType) -> Any:
        """Compile `function` into a new library of `library_class`."""
        self.state.library = self.library_class(_get_codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _FragmentCompiler(_LibraryCompiler):
    library_class = FragmentLibrary

    def compile_extra(self, function: FunctionType) -> Any:
        """Compile `function` as a helper."""
        helper = super().compile_extra(function)
        helper.library.symbol_name = helper.fndesc.mangled_name
        if getattr(function, KERNEL_ATTRIBUTE).is_cold:
            for attribute in ("cold", "noinline", "optsize"):
                helper.library.get_function(helper.fndesc.mangled_name).add_function_attribute(attribute)
        helper.fndesc.typemap = helper.fndesc.calltypes = None  # which would keep all of its Numba IR in memory
        COMPILED_HELPERS[helper.entry_point] = helper
        return helper


class _UnitCompiler(_LibraryCompiler):
    library_class = UnitLibrary

    def compile_extra(self, function: FunctionType) -> Any:
        """Compile `function` as a unit."""
        # A unit's arguments never alias, so a store to one does not invalidate loads from the others.
        self.state.flags.noalias = True
        return super().compile_extra(function)


class _ExportCompiler(_UnitCompiler):
    library_class = ExportLibrary


class _ColdExportCompiler(_UnitCompiler):
    library_class = ColdExportLibrary


class CompileNotice(event.Listener):  # type: ignore[misc]
    """Writes `message` to stderr once, when Numba first compiles a function."""

    def __init__(self, message: str) -> None:
        self.message = message

    def notify(self, _: Any) -> None:
        """Handle a compile event."""
        sys.stderr.write(self.message)
        self.message = ""

    on_start = on_end = notify


@contextmanager
def lock_compiler(compile_notice: CompileNotice) -> Iterator[None]:
    """Hold Numba's compiler lock, and show `compile_notice` if a unit is missing from the disk cache."""
    with global_compiler_lock, event.install_listener("numba:compile", compile_notice):
        gc_thresholds = gc.get_threshold()
        gc.set_threshold(*COMPILER_GC_THRESHOLDS)
        try:
            yield
        finally:
            gc.set_threshold(*gc_thresholds)


def copy_function(function: Any, qualified_name: str) -> FunctionType:
    """Return a copy of `function` under `qualified_name`, after which its cache file and symbols are named."""
    function_copy = FunctionType(
        function.__code__, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    function_copy.__qualname__ = qualified_name
    return function_copy


def compile_unit(function: Any, signature: Any, **options: Any) -> Any:
    """Return a Numba dispatcher of `function` for the Numba types in `signature`, from the disk cache if possible.

    Raises:
        ValueError: If `NUMBA_DISABLE_JIT` is set.
    """
    if numba.config.DISABLE_JIT:
        raise ValueError("Raskoll's kernels must be compiled, but NUMBA_DISABLE_JIT is set. Unset it, or set it to 0")
    compiler_settings = numba.config.BOUNDSCHECK, numba.config.DEBUGINFO_DEFAULT, int(numba.config.OPT), options
    renamed_function = copy_function(
        function, f"{function.__name__}_{compute_fingerprint([function], str(signature), compiler_settings)}"
    )
    dispatcher = numba.njit(**{"pipeline_class": _UnitCompiler, **UNIT_OPTIONS, **options})(renamed_function)
    dispatcher._cache = UnitCache(
        renamed_function, EXPORTS_BY_SYMBOL, bind_symbol, partial(is_fingerprint_current, function)
    )
    dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


def bind_symbol(symbol_name: str) -> None:
    """Make `EXPORTS_BY_SYMBOL[symbol_name]` the target of calls to `symbol_name` in units compiled or loaded later."""
    compiled_unit = _compile_export(EXPORTS_BY_SYMBOL[symbol_name])
    llvm.add_symbol(symbol_name, compiled_unit.library.get_pointer_to_function(compiled_unit.fndesc.llvm_func_name))


@global_compiler_lock  # type: ignore[untyped-decorator]
@cache
def _compile_export(export: Export) -> Any:
    compiler_class = _ColdExportCompiler if export.is_cold else _ExportCompiler
    dispatcher = compile_unit(export.function, export.signature, pipeline_class=compiler_class, no_cpython_wrapper=True)
    (compiled_unit,) = dispatcher.overloads.values()
    return compiled_unit


def register_helper(function: Callable[..., Any], options: HelperOptions) -> None:
    """Make `function` callable from compiled code, as `numba.extending.register_jitable` does."""
    setattr(function, KERNEL_ATTRIBUTE, options)
    overload_template = make_overload_template(
        function, lambda *_, **__: function, options.numba_options, strict=False, inline="never", target="generic"
    )

    class Helper(overload_template):  # type: ignore[misc, valid-type]
        def generic(self, args: tuple[Any, ...], keyword_arguments: dict[str, Any]) -> Any:
            argument_pairs = zip(args, options.is_widened, strict=False)
            widened_types = (
                types.int64 if is_wide and isinstance(arg, SCALAR_TYPES) else arg for arg, is_wide in argument_pairs
            )
            return super().generic(tuple(widened_types), keyword_arguments)

        def _get_impl(self, args: tuple[Any, ...], keyword_arguments: dict[str, Any]) -> Any:
            # Numba's key has all of the caller's flags, so a helper would compile again for a unit that calls it.
            key = self.context, tuple(args), tuple(keyword_arguments.items()), get_inherited_flags()
            return self._impl_cache.get(key) or self._build_impl(key, args, keyword_arguments)

        def _build_impl(self, *arguments: Any) -> Any:
            dispatcher, argument_types = super()._build_impl(*arguments)
            if options.is_cold and super()._get_jit_decorator() is not numba.jit:  # the target is CUDA
                for helper in dispatcher.overloads.values():
                    helper.library.get_function(helper.fndesc.mangled_name).attributes.add("noinline")
            return dispatcher, argument_types

        def _get_jit_decorator(self) -> Any:
            jit_decorator = super()._get_jit_decorator()
            return (
                partial(jit_decorator, pipeline_class=_FragmentCompiler)
                if jit_decorator is numba.jit
                else jit_decorator
            )

    infer_global(function, types.Function(Helper))
