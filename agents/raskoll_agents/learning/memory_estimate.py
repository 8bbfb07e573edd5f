"""An estimate of a run's memory use, to refuse an oversized run before it allocates anything."""

from itertools import pairwise

import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from raskoll_agents.games import get_game_defaults
from raskoll_agents.learning.fast_ppo import get_fastest_dtype
from raskoll_agents.learning.opponent_pool import MAX_POOL_SIZE
from raskoll_agents.policies.npz_io import MAX_BYTES
from raskoll_agents.training.config import PpoConfig
from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_env.core.validation.memory import BYTES_PER_GB, check_memory

FLOAT_BYTES = 4


def check_run_size(
    config: PpoConfig, ruleset: Ruleset, device: str, extractor: BaseFeaturesExtractor | None = None
) -> None:
    """Raise `ValueError` if the checkpoint or the largest arrays would be too large, assuming every feature varies.

    `extractor` is the user's network, if any. Its inner activations are not counted.
    """
    settings, feature_class = config.settings, get_game_defaults(config.game).derived_features
    if extractor is None:
        input_count = ruleset.size + (len(feature_class.names) if feature_class else 0)
        layer_widths = [input_count, *settings.hidden, ruleset.action_count + 1]
        parameter_count = sum((in_features + 1) * out_features for in_features, out_features in pairwise(layer_widths))
        dtype = get_fastest_dtype(torch.device(device))
    else:
        input_count, dtype = ruleset.size, torch.float32
        layer_widths = [input_count, extractor.features_dim, ruleset.action_count + 1]
        parameter_count = sum(map(torch.numel, extractor.parameters())) + (layer_widths[1] + 1) * layer_widths[2]
    network_count = 2 + MAX_POOL_SIZE * config.is_self_play + 2 * bool(config.init)  # with the anchor and snapshots
    if (checkpoint_bytes := FLOAT_BYTES * parameter_count * network_count) > MAX_BYTES:
        raise ValueError(
            f"checkpoints would grow to {checkpoint_bytes / BYTES_PER_GB:.1f} GB, over the limit of "
            f"{MAX_BYTES / BYTES_PER_GB} GB; make {'the network' if extractor else 'hidden'} smaller"
        )

    row_count = settings.num_envs * settings.n_steps
    action_bytes = 1 + FLOAT_BYTES * bool(config.imitate)  # the mask, and a teacher's distribution
    rollout_bytes = row_count * (dtype.itemsize * input_count + action_bytes * ruleset.action_count)
    activation_bytes = 2 * FLOAT_BYTES * sum(layer_widths) * max(min(settings.batch_size, row_count), settings.num_envs)
    required_bytes = rollout_bytes + activation_bytes + settings.num_envs * ruleset.state_dtype.itemsize
    advice = "lower num_envs, n_steps or batch_size"
    if device != "cuda":
        check_memory(required_bytes, "this run", advice)
    elif required_bytes > (gpu_bytes := torch.cuda.mem_get_info()[1]):
        memory_text = (
            f"about {required_bytes / BYTES_PER_GB:.0f} GB of memory, and the GPU has {gpu_bytes / BYTES_PER_GB:.0f}"
        )
        raise ValueError(f"this run needs {memory_text}; {advice}")
