"""The passes that translate a kernel's bytecode to LLVM IR.

They are those of Numba's default pipeline, without the passes for reference counting and array expressions, and without
the liveness analysis that Numba repeats after most passes.
"""

from types import CodeType
from typing import Any

from numba.core import (
    analysis,
    compiler,
    interpreter,
    ir_utils,
    rewrites,
    ssa,
    transforms,
    typed_passes,
    untyped_passes,
)
from numba.core.targetconfig import ConfigStack

from raskoll_env.core.jit.lowering import KernelLowering
from raskoll_env.core.jit.type_inference import infer_types


class _LoweringPass(typed_passes.NativeLowering):  # type: ignore[misc]
    lowering_class = KernelLowering


class _Interpreter(interpreter.Interpreter):  # type: ignore[misc]
    def post_process(self, peepholes: list[Any], function_ir: Any) -> Any:
        """Apply `peepholes`, except the costly ones for `with` and for dictionaries, which kernels do not have."""
        unused_peepholes = interpreter.peep_hole_delete_with_exit, interpreter.peep_hole_fuse_dict_add_updates
        return super().post_process(
            [peephole for peephole in peepholes if peephole not in unused_peepholes], function_ir
        )


def _needs_default_pipeline(state: Any) -> bool:
    """Return whether the function has reference counts, debug information, handlers, closures or `yield`."""
    code = state.func_id.code
    has_closure = any(isinstance(constant, CodeType) for constant in code.co_consts)
    return bool(
        state.flags.nrt or state.flags.debuginfo or code.co_exceptiontable or has_closure or state.func_id.is_generator
    )


def _build_ssa_form(state: Any) -> None:
    state.func_ir = _Interpreter(state.func_id).interpret(state.bc)
    untyped_passes.FixupArgs().run_pass(state)
    function_ir = state.func_ir
    function_ir.blocks = transforms.canonicalize_cfg(function_ir.blocks)
    analysis.rewrite_semantic_constants(function_ir, state.args)
    analysis.dead_branch_prune(function_ir, state.args)
    for rewrite_class in rewrites.rewrite_registry.rewrites["before-inference"]:
        rewrite = rewrite_class(state)
        for label in function_ir.blocks:
            while rewrite.match(function_ir, function_ir.blocks[label], None, None):
                function_ir.blocks[label] = rewrite.apply()
    untyped_passes.RewriteDynamicRaises().run_pass(state)
    untyped_passes.FindLiterallyCalls().run_pass(state)
    untyped_passes.LiteralUnroll().run_pass(state)
    state.func_ir = ssa.reconstruct_ssa(state.func_ir)
    state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
    untyped_passes.LiteralPropagationSubPipelinePass().run_pass(state)


class KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    """A Numba compiler that is faster than the default one for functions that obey the rules for kernels."""

    def _compile_core(self) -> Any:
        state = self.state
        if _needs_default_pipeline(state):
            return super()._compile_core()
        with ConfigStack().enter(state.flags.copy()):
            _build_ssa_form(state)
            infer_types(state)
            typed_passes.PreLowerStripPhis()._strip_phi_nodes(state.func_ir)
            state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
            typed_passes.InlineOverloads().run_pass(state)
            _LoweringPass().run_pass(state)
            typed_passes.NoPythonBackend().run_pass(state)
        state.pipeline = None  # breaks a reference cycle
        return state.cr
