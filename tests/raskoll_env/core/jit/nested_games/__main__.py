"""Take one step, then print the units that had to be compiled, and the inner game's count."""

import numba
import numpy as np
from numba.core import event

from raskoll_env.core.jit.linker import compile_unit
from raskoll_env.core.jit.records import get_dtype
from raskoll_env.core.kernel.contract import Kernels, register_kernels

from . import bot, inner, outer, state

empty_kernels = Kernels(*[None] * len(Kernels._fields))._replace(workspace=state.Workspace)
register_kernels(
    empty_kernels._replace(
        position=state.Inner,
        rules=state.InnerRules,
        apply_action=inner.apply_inner_action,
        choose_scripted_action=bot.choose_action,
    )
)
register_kernels(
    empty_kernels._replace(position=state.Outer, rules=state.OuterRules, apply_action=outer.apply_outer_action)
)

games = np.zeros(1, get_dtype(state.GameRecords))
with event.install_recorder("numba:compile") as recorder:
    compiled_step = compile_unit(outer.step_game, (numba.typeof(games),))
functions = {compile_event.data["dispatcher"].py_func for _, compile_event in recorder.buffer}
print(*sorted(function.__name__ for function in functions if function.__qualname__ != function.__name__))
print(compiled_step(games))
