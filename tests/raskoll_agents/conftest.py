import pytest
import torch


@pytest.fixture(autouse=True)
def single_torch_thread():
    """Test processes share the cores, and torch's threads spin while they wait for a core."""
    torch.set_num_threads(1)
