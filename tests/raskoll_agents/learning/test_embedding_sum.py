import pytest
import torch

from raskoll_agents.learning.embedding_sum import sum_embeddings
from raskoll_agents.value.inputs import UNUSED_INPUT


@pytest.mark.parametrize("loss_function", [torch.sum, lambda sums: sums.square().sum()], ids=["broadcast", "dense"])
def test_sums_and_gradients_equal_those_of_indexing(loss_function):
    generator = torch.Generator().manual_seed(0)
    input_rows = torch.randint(12, (40, 9), dtype=torch.int16, generator=generator)
    weights = torch.randn(15, 7, generator=generator, requires_grad=True)
    expected_sums = (weights[input_rows.long()] * (input_rows != UNUSED_INPUT)[:, :, None]).sum(dim=1)

    actual_sums = sum_embeddings(input_rows, weights)

    torch.testing.assert_close(actual_sums, expected_sums)
    (actual_gradients,), (expected_gradients,) = (
        torch.autograd.grad(loss_function(sums), weights) for sums in (actual_sums, expected_sums)
    )
    torch.testing.assert_close(actual_gradients, expected_gradients)
    assert not actual_gradients[UNUSED_INPUT].any()
