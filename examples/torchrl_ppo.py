"""Self-play PPO with action masks in TorchRL, on the PettingZoo Parallel env.

    pip install ".[torchrl]"
    python examples/torchrl_ppo.py

The seats form one group, and share a network. A seat that is waiting has one legal action, so its
steps train only the critic.
"""

import torch
from against_random import GAME, RULES, check_learning
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss

import raskoll_env as rk

TOTAL_STEPS, BATCH_SIZE, MINIBATCH_COUNT, EPOCH_COUNT = 15_000, 1000, 4, 4
FEATURES_KEY, MASK_KEY = ("player", "observation", "observation"), ("player", "action_mask")


def main() -> None:
    """Train PPO, and check that it improved."""
    torch.manual_seed(0)
    parallel_env = rk.parallel_env(GAME, RULES, on_illegal="raise")
    env = PettingZooWrapper(parallel_env, seed=0)
    feature_count, action_count = parallel_env.game.features().size, int(parallel_env.action_space("player_0").n)

    network = MLP(feature_count, action_count, num_cells=[128, 128], activation_class=torch.nn.ReLU)
    actor = ProbabilisticActor(
        TensorDictModule(network, [FEATURES_KEY], [("player", "logits")]),
        in_keys={"logits": ("player", "logits"), "mask": MASK_KEY},
        out_keys=[("player", "action")],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = TensorDictModule(
        MLP(feature_count, 1, num_cells=[128, 128], activation_class=torch.nn.ReLU),
        [FEATURES_KEY],
        [("player", "state_value")],
    )
    loss = ClipPPOLoss(actor, critic, entropy_coeff=0.005)
    loss.set_keys(
        action=("player", "action"),
        sample_log_prob=("player", "action_log_prob"),
        value=("player", "state_value"),
        reward=("player", "reward"),
        done=("player", "done"),
        terminated=("player", "terminated"),
    )
    loss.make_value_estimator(gamma=0.99, lmbda=0.9)
    optimizer = torch.optim.Adam(loss.parameters(), 1e-3)
    collector = Collector(
        env, actor, frames_per_batch=BATCH_SIZE, total_frames=TOTAL_STEPS, auto_register_policy_transforms=True
    )

    def train_actor() -> None:
        for rollout in collector:
            with torch.no_grad():
                loss.value_estimator(rollout)
            for _ in range(EPOCH_COUNT):
                for indices in torch.randperm(BATCH_SIZE).chunk(MINIBATCH_COUNT):
                    loss_terms = loss(rollout[indices])
                    total_loss = loss_terms["loss_objective"] + loss_terms["loss_critic"] + loss_terms["loss_entropy"]
                    optimizer.zero_grad()
                    total_loss.backward()
                    optimizer.step()

    def choose_actions(features: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return MaskedCategorical(network(features), mask=mask).mode

    check_learning(choose_actions, train_actor)


if __name__ == "__main__":
    main()
