"""The masked categorical distribution, computed in as few passes over memory as torch allows.

`logits` and the boolean `mask` have shape (rows, actions).
"""

from typing import Any

import torch
from torch import Tensor

ILLEGAL_LOGIT = -1e8  # finite, so that a probability of 0 times its logarithm is 0


def _mask_logits(logits: Tensor, mask: Tensor) -> Tensor:
    # On a CPU, arithmetic on the mask is several times faster than `torch.where`.
    is_illegal = (~mask).view(torch.uint8).to(logits.dtype)
    return torch.add(logits, is_illegal, alpha=ILLEGAL_LOGIT).float()


def compute_probs(logits: Tensor, mask: Tensor) -> Tensor:
    """Return the softmax of `logits` over the legal actions."""
    return _mask_logits(logits, mask).softmax(1)


def compute_log_probs(logits: Tensor, mask: Tensor) -> Tensor:
    """Return the log-softmax of `logits` over the legal actions."""
    return _mask_logits(logits, mask).log_softmax(1)


def sample_actions(probs: Tensor) -> Tensor:
    """Return an action drawn from each row of `probs`."""
    if probs.is_cuda:  # a parallel prefix sum may rise by a rounding error at a probability of 0
        return torch.multinomial(probs, 1)[:, 0]
    cumulative_probs = probs.cumsum(1)
    thresholds = (1 - torch.rand(len(probs), 1, device=probs.device)) * cumulative_probs[:, -1:]
    return torch.searchsorted(cumulative_probs, thresholds)[:, 0]


class _LogProbAndEntropy(torch.autograd.Function):
    """Has an analytic gradient, for which autograd would make a dozen passes over the logits."""

    @staticmethod
    def forward(
        ctx: Any, logits: Tensor, mask: Tensor, actions: Tensor, prior_log_probs: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        masked_logits = _mask_logits(logits, mask)
        log_probs, probs = masked_logits.log_softmax(1), masked_logits.softmax(1)  # `exp` is slow when it underflows
        action_log_probs = log_probs.gather(1, actions[:, None])[:, 0]
        if prior_log_probs is not None:
            log_probs -= prior_log_probs
        entropy = -(probs * log_probs).sum(1)
        ctx.save_for_backward(log_probs, probs, entropy, actions)
        return action_log_probs, entropy

    @staticmethod
    def backward(ctx: Any, grad_log_prob: Tensor, grad_entropy: Tensor) -> Any:
        log_probs, probs, entropy, actions = ctx.saved_tensors
        row_term = -(grad_log_prob + grad_entropy * entropy)
        grad_logits = log_probs.mul(-grad_entropy[:, None]).add_(row_term[:, None]).mul_(probs)
        return grad_logits.scatter_add_(1, actions[:, None], grad_log_prob[:, None]), None, None, None


def compute_log_prob_and_entropy(
    logits: Tensor, mask: Tensor, actions: Tensor, prior_log_probs: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Return the log-probability of each row's action, and each row's entropy.

    With `prior_log_probs`, the second result is the negative KL divergence from that prior.
    """
    return _LogProbAndEntropy.apply(logits, mask, actions, prior_log_probs)  # type: ignore[no-any-return]
