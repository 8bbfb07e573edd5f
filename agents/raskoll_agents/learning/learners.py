"""The learner of each algorithm."""

from collections.abc import Callable

from raskoll_agents.learning.base_learner import BaseLearner, LearnerSetup
from raskoll_agents.learning.ppo_learner import PpoLearner
from raskoll_agents.learning.td_learner import TdLearner

LEARNERS: dict[str, Callable[[LearnerSetup], BaseLearner]] = {"ppo": PpoLearner, "td": TdLearner}
