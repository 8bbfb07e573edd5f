"""The learner of a run with `algorithm="td"`."""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from raskoll_agents.learning.base_learner import DIVERGENCE_MESSAGE, BaseLearner, LearnerSetup
from raskoll_agents.learning.td import ExpectimaxTD
from raskoll_agents.training.checkpoints import NamedArrays
from raskoll_agents.training.config import TdConfig
from raskoll_agents.value.agent import ValueAgent
from raskoll_agents.value.files import save_value_agent

MAX_WEIGHT = 1e4


class TdLearner(BaseLearner):
    """Trains a value network with `ExpectimaxTD`."""

    model: ExpectimaxTD
    uses_all_cores = True

    def __init__(self, setup: LearnerSetup) -> None:
        super().__init__(setup)
        config, state_arrays = setup.checkpoint.plan, setup.state_arrays
        assert isinstance(config, TdConfig)
        self._config = config
        self.model = ExpectimaxTD(
            config.game,
            setup.slot_rules,
            config.settings,
            opponent=setup.opponent,
            first_features=config.initial_features,
            threads=self.thread_count,
            seed=self._seed,
            device=setup.device,
        )
        if setup.initial_network is not None:
            self.model.policy.load_network(setup.initial_network)
        elif state_arrays is not None:
            if state_arrays["means"].shape != self.model.policy.means.shape:
                raise ValueError("the checkpoint's means is damaged")
            self.model.policy.means.copy_(torch.tensor(state_arrays["means"]))
            vector_to_parameters(self._read_weights(state_arrays, "policy"), self.model.policy.parameters())

    def keeps_best_weights(self, has_curve: bool) -> bool:
        return has_curve or self._config.init is not None

    def copy_weights(self) -> torch.Tensor:
        return parameters_to_vector(self.model.policy.parameters()).detach()

    def export_network(self, weights: torch.Tensor | None = None) -> ValueAgent:
        agent = self.model.export_agent()
        if weights is None:
            return agent
        model = deepcopy(self.model.policy)
        vector_to_parameters(weights, model.parameters())
        return replace(agent, evaluator=model.export_network())

    def save_agent(self, directory: Path, weights: torch.Tensor | None, *metadata: Any) -> None:
        save_value_agent(directory, self.export_network(weights), *metadata)

    def get_state(self) -> NamedArrays:
        tensors_by_name = {"means": self.model.policy.means, "policy": self.copy_weights(), **self.snapshots}
        return {name: tensor.cpu().numpy() for name, tensor in tensors_by_name.items()}

    def has_diverged(self) -> bool:
        return not self.copy_weights().abs().max() < MAX_WEIGHT

    def _run_stages(self) -> None:
        self._learn_stage()

    def _on_rollout_start(self) -> None:
        self._set_learning_rate(self._config.settings.learning_rate, self.progress.share)

    def _on_step(self) -> bool:
        if self.has_diverged():
            raise ValueError(DIVERGENCE_MESSAGE)
        self.progress = self._measure_progress()
        self._on_update(self.progress)
        return self.progress.share < 1
