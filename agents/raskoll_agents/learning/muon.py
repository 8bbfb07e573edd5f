"""Muon (Jordan et al., 2024) for the weight matrices of the hidden layers, and Adam for the other parameters.

`torch.optim.Muon` takes only matrices, and uses bfloat16 even on a CPU that must emulate it.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from raskoll_agents.learning.fast_ppo import get_fastest_dtype

NEWTON_SCHULZ_COEFFICIENTS, NEWTON_SCHULZ_STEP_COUNT = (3.4445, -4.7750, 2.0315), 5
ADAM_UPDATE_RMS = 0.2  # Muon's updates are scaled to this, so that both share a learning rate


def orthogonalize_matrix(matrix: Tensor) -> Tensor:
    """Return `matrix` with its singular values moved close to 1, by the quintic Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalize_matrix(matrix.T.contiguous()).T
    linear_coefficient, cubic_coefficient, quintic_coefficient = NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(NEWTON_SCHULZ_STEP_COUNT):
        gram_matrix = matrix @ matrix.T
        polynomial = torch.addmm(
            gram_matrix, gram_matrix, gram_matrix, beta=cubic_coefficient, alpha=quintic_coefficient
        )
        matrix = torch.addmm(matrix, polynomial, matrix, beta=linear_coefficient)
    return matrix


class Muon(torch.optim.Adam):
    """Updates the first `matrix_count` two-dimensional parameters with Muon, unless `adam_only` is set."""

    adam_only = False

    def __init__(self, parameters: Iterable[Tensor], lr: float, matrix_count: int) -> None:
        parameters = list(parameters)
        self._matrices = [parameter for parameter in parameters if parameter.dim() == 2][:matrix_count]
        self._momentum_buffers: list[Tensor] = []
        super().__init__(parameters, lr, eps=1e-5)

    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        """Update the parameters from their gradients. `closure` is not supported."""
        if not self.adam_only:
            self._update_matrices()
        super().step()

    @torch.no_grad()
    def _update_matrices(self) -> None:
        if not self._momentum_buffers:  # SB3 creates the optimizer before it moves the policy to its device
            self._momentum_buffers = [torch.zeros_like(matrix) for matrix in self._matrices]
            self._dtype = get_fastest_dtype(self._matrices[0].device)
        for matrix, momentum in zip(self._matrices, self._momentum_buffers, strict=True):
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 0.1)
            update_direction = orthogonalize_matrix(matrix.grad.lerp(momentum, 0.9).to(self._dtype))
            step_size = self.param_groups[0]["lr"] * ADAM_UPDATE_RMS * max(matrix.shape) ** 0.5
            matrix.sub_(update_direction, alpha=step_size)
            matrix.grad = None  # so that Adam skips it
