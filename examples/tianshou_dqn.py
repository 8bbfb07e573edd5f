"""Self-play DQN with action masks in Tianshou, on the PettingZoo AEC env.

    pip install ".[tianshou]"
    python examples/tianshou_dqn.py

Of Tianshou's algorithms, only the DQN family reads a mask.
"""

import logging

import numpy as np
import torch
from against_random import GAME, RULES, check_learning
from tianshou.algorithm import DQN, MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net
from torch import Tensor

import raskoll_env as rk

TOTAL_STEPS, NUM_ENVS = 60_000, 32
# Tianshou would bootstrap a seat's value from the other seat's observation, whose value has the opposite sign.
# A horizon that reaches the end of the game needs no bootstrap.
N_STEP_HORIZON = 80


def make_env() -> PettingZooEnv:
    """Return the AEC env in Tianshou's wrapper."""
    return PettingZooEnv(rk.env(GAME, RULES, on_illegal="raise"))


def main() -> None:
    """Train DQN, and check that it improved."""
    logging.getLogger("tianshou").setLevel(logging.ERROR)  # it warns of a return for each seat
    torch.manual_seed(0)
    np.random.seed(0)
    env, envs = make_env(), DummyVectorEnv([make_env] * NUM_ENVS)
    envs.seed(0)
    shape = env.observation_space["observation"].shape
    network = Net(state_shape=shape, action_shape=env.action_space.n, hidden_sizes=[128, 128])
    policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.3)
    dqn = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-3), n_step_return_horizon=N_STEP_HORIZON)
    multi_agent_algorithm = MultiAgentOffPolicyAlgorithm(algorithms=[dqn, dqn], env=env)
    trainer_params = OffPolicyTrainerParams(
        training_collector=Collector(
            multi_agent_algorithm, envs, VectorReplayBuffer(20_000, NUM_ENVS), exploration_noise=True
        ),
        max_epochs=1,
        epoch_num_steps=TOTAL_STEPS,
        collection_step_num_env_steps=16 * NUM_ENVS,
        batch_size=256,
        update_step_num_gradient_steps_per_sample=0.02,
        verbose=False,
        show_progress=False,
    )

    def choose_actions(features: Tensor, mask: Tensor) -> np.ndarray:
        return policy(Batch(obs=Batch(obs=features, mask=mask), info={})).act

    check_learning(choose_actions, lambda: multi_agent_algorithm.run_training(trainer_params))


if __name__ == "__main__":
    main()
