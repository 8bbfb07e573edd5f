"""The first layer of a value network with sparse inputs: the sum of the weight rows that a position selects."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from raskoll_agents.value.inputs import UNUSED_INPUT
from raskoll_env.core.jit.records import Row
from raskoll_env.core.kernel.compiler import run_compiled


def sum_embeddings(input_rows: Tensor, weights: Tensor) -> Tensor:
    """Return the sum of `weights[input_rows[row]]` for each row. `UNUSED_INPUT` adds nothing and gets no gradient."""
    sum_function = _CpuEmbeddingSum.apply if weights.is_cpu else _sum_with_torch
    return sum_function(input_rows.int(), weights)


def _sum_with_torch(input_rows: Tensor, weights: Tensor) -> Tensor:
    return functional.embedding_bag(input_rows, weights, mode="sum", padding_idx=UNUSED_INPUT)


class _CpuEmbeddingSum(torch.autograd.Function):
    """Has a compiled gradient. On a CPU, torch's own sorts the indices and dispatches a call for each of them."""

    @staticmethod
    def forward(ctx: Any, input_rows: Tensor, weights: Tensor) -> Tensor:
        ctx.save_for_backward(input_rows, weights)
        return _sum_with_torch(input_rows, weights.detach())

    @staticmethod
    def backward(ctx: Any, sum_gradients: Tensor) -> Any:
        input_rows, weights = ctx.saved_tensors
        weight_gradients = torch.zeros_like(weights)
        tensors = input_rows, sum_gradients, weight_gradients
        run_compiled(_scatter_gradients, *(tensor.contiguous().numpy() for tensor in tensors))
        return None, weight_gradients


def _scatter_gradients(
    input_rows: Row[Row[int]], sum_gradients: Row[Row[float]], weight_gradients: Row[Row[float]]
) -> None:
    for row in range(len(input_rows)):
        source = sum_gradients[row]
        for column in range(len(input_rows[row])):
            if input_rows[row][column] != UNUSED_INPUT:
                target = weight_gradients[input_rows[row][column]]
                for unit_index in range(len(source)):
                    target[unit_index] += source[unit_index]
