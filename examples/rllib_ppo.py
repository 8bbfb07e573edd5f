"""Self-play PPO with action masks in RLlib, on the PettingZoo AEC env.

    pip install ".[rllib]"
    python examples/rllib_ppo.py

The seats share a policy, and RLlib keeps each seat's decisions and rewards apart.
"""

from contextlib import closing

from against_random import GAME, RULES, check_learning
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
from ray.tune import register_env
from torch import Tensor

import raskoll_env as rk
from raskoll_experiments.jobs.cluster import Cluster

ITERATIONS = 15


def make_env(_: dict) -> PettingZooEnv:
    """Return the AEC env in RLlib's wrapper."""
    # RLlib's masking module looks for the features under "observations".
    return PettingZooEnv(rk.env(GAME, RULES, on_illegal="raise", observation_key="observations"))


def main() -> None:
    """Train PPO, and check that it improved."""
    register_env("raskoll", make_env)
    network_config = {"fcnet_hiddens": [128, 128], "fcnet_activation": "relu"}
    algorithm = (
        PPOConfig()
        # RLlib's check of an env takes actions that the mask forbids.
        .environment("raskoll", disable_env_checking=True)
        .env_runners(num_env_runners=0, num_envs_per_env_runner=16, batch_mode="complete_episodes")
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(ActionMaskingTorchRLModule, model_config=network_config))
        .training(
            lr=1e-3,
            lambda_=0.9,
            train_batch_size_per_learner=2048,
            minibatch_size=256,
            num_epochs=4,
        )
        .debugging(seed=0, log_level="ERROR")
        .build_algo()
    )

    def choose_actions(features: Tensor, mask: Tensor) -> Tensor:
        batch = {"obs": {"observations": features, "action_mask": mask}}
        output = algorithm.get_module("shared").forward_inference(batch)
        return output["action_dist_inputs"].argmax(dim=1)

    check_learning(choose_actions, lambda: [algorithm.train() for _ in range(ITERATIONS)])
    algorithm.stop()


if __name__ == "__main__":
    # RLlib starts Ray even with no workers. This node listens on loopback, with usage reporting off.
    with closing(Cluster("local", workers=1)):
        main()
