"""The conversion of the set of legal actions to a mask."""

import numpy as np

from raskoll_env.core.jit.records import get_dtype
from raskoll_env.core.kernel.compiler import run_compiled
from raskoll_env.core.kernel.legal_actions import write_action_mask
from raskoll_env.core.kernel.step_context import MAX_ACTIONS, StepContext


def write_first_mask(contexts, mask):
    write_action_mask(contexts[0], mask)


def test_mask_of_every_length_equals_the_bits_and_writes_nothing_else():
    contexts, rng = np.zeros(1, get_dtype(StepContext)), np.random.default_rng(0)
    for action_count in range(1, MAX_ACTIONS + 1):
        legal_bytes = rng.integers(256, size=contexts["legal_bits"].nbytes, dtype=np.uint8)
        contexts["legal_bits"], padded_mask = legal_bytes.view(np.int64), np.full(action_count + 2, 9, np.int8)
        run_compiled(write_first_mask, contexts, padded_mask[1:-1])
        assert padded_mask.tolist() == [9, *np.unpackbits(legal_bytes, count=action_count, bitorder="little"), 9]
