"""`Run`: trains a policy, evaluates it and saves it in a run directory."""

import warnings
from collections.abc import Callable, Collection, Mapping
from contextlib import chdir
from dataclasses import asdict, astuple, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

import raskoll_env as rk
from raskoll_agents.evaluation.matches import match
from raskoll_agents.evaluation.scores import Score
from raskoll_agents.importing import explain_import_errors, import_network, import_object
from raskoll_agents.registry import AgentLike, load, may_import_code, split_agent_name
from raskoll_agents.search import Search
from raskoll_agents.training.budget import Budget, Progress
from raskoll_agents.training.checkpoints import (
    CHECKPOINT_FILE,
    Checkpoint,
    NamedArrays,
    Selection,
    load_checkpoint,
    save_checkpoint,
)
from raskoll_agents.training.config import TrainingWarning, build_config
from raskoll_agents.training.curves import CurvePoint, save_curve
from raskoll_agents.training.run_directory import LOG_DIRECTORY, create_run_directory, lock_run_directory
from raskoll_env.core.rules.coverage import RuleCoverage
from raskoll_env.core.rules.game_spec import get_spec
from raskoll_env.core.rules.loader import RulesLike
from raskoll_env.core.rules.ruleset import get_ruleset
from raskoll_env.core.rules.variants import RuleVariations
from raskoll_env.core.runtime.agents import BUILT_IN_AGENTS
from raskoll_env.core.runtime.threads import MAX_THREADS
from raskoll_env.core.serialization.files import PathLike, expand_user
from raskoll_env.core.validation import arguments
from raskoll_env.core.validation.extras import require_extra
from raskoll_env.core.validation.names import normalize_keys

if TYPE_CHECKING:
    from raskoll_agents.learning.user_callbacks import Callbacks

SAVE_INTERVAL_SECONDS = 15
CURVE_POINT_COUNT, CURVE_GAME_COUNT = 10, 200
SELECTION_GAME_COUNT = 1000  # for each candidate at the end of fine-tuning
SEARCH_TEACHER = "search@32"  # a teacher must label about a million decisions
START_SNAPSHOT, BEST_SNAPSHOT = "start", "best"  # the snapshots of a fine-tuning run


class Run:
    """A training run. The constructor validates every argument before it creates the run directory.

    Args:
        game: The game to learn.
        budget: How long to train.
        out: A new or empty directory. The default is the first unused `runs/GAME-N`.
        rules: The rules. The default is those of the first run directory among the agents, else the rulebook's.
        algorithm: `"ppo"` learns a policy. `"td"` learns a value network, which plays by looking ahead.
        opponent: The name of the agent in the other seats, or `"self"` for self-play. The default is `"random"` for
            PPO, and `"self"` for TD.
        seed: The seed of the games and the initial weights. By default one is drawn.
        init: The name of the agent to fine-tune. One with another kind of network is imitated instead.
        imitate: The teacher's name, or `"none"`. The default is `"scripted"`, unless `init` is given or `opponent` is
            `"random"`.
        spar: In self-play, the name of a fixed opponent for a fraction of the games.
        vary: The values that each rule key takes during training.
        settings: Hyperparameters to override, by name.
        network: For PPO, a Stable-Baselines3 features extractor to use as the trunk: its class, or `"module:class"`.
        observation: The observation style of `network`. The default is its attribute `observation`, else `"vector"`.
        event_rewards: For PPO, the extra reward for each event that a seat's action causes, by the event's kind.
        device: `"cpu"` or `"cuda"`.
        threads: The thread count of the games, and of PPO's torch. By default 1 for PPO, and every core for TD.

    Attributes:
        directory: The run directory, which is also the trained agent's name.
        config: The validated options.
        rules: The rules before `vary` is applied. Scores are measured under them.
        seed: The seed in use.
        curve: The evaluations so far.
        selection: In fine-tuning, the scores of the initial policy and of the policy that is kept. Otherwise `None`.

    Raises:
        ValueError: An argument is invalid, or the run would not fit in memory.
        FileExistsError: `out` is not empty.
    """

    def __init__(
        self,
        game: str,
        budget: Budget,
        out: PathLike | None = None,
        *,
        rules: RulesLike = None,
        algorithm: str = "ppo",
        opponent: PathLike | None = None,
        seed: int | None = None,
        init: PathLike | None = None,
        imitate: PathLike | None = None,
        spar: PathLike | None = None,
        vary: RuleVariations | None = None,
        settings: Mapping[str, Any] | None = None,
        network: str | type | None = None,
        observation: str | None = None,
        event_rewards: Mapping[str, float] | None = None,
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        network_name, extractor_class = (None, None) if network is None else import_network(network)
        ppo_options = {
            "network": network_name,
            "observation": observation or getattr(extractor_class, "observation", None),
            "event_rewards": normalize_keys(event_rewards) if event_rewards else None,
        }
        config, initial_network = build_config(
            game,
            algorithm=algorithm,
            rules=rules,
            agents={"init": init, "opponent": opponent, "spar": spar, "imitate": imitate},
            seed=seed,
            vary=vary or {},
            settings=settings or {},
            device=device,
            ppo_options={name: value for name, value in ppo_options.items() if value is not None},
        )
        checkpoint = Checkpoint(
            game_version=get_spec(game).version,
            plan=config,
            budget=budget,
            progress=Progress(imitating=config.imitate is not None),
            curve=[],
            began_in=Path.cwd(),
        )
        self._initialize_run(checkpoint, device, threads, extractor_class, initial_network=initial_network)
        with create_run_directory(out, game) as self.directory:
            self._save_run()

    @classmethod
    def resume(
        cls,
        folder: PathLike,
        budget: Budget | None = None,
        *,
        device: str = "cpu",
        threads: int | None = None,
        trusted: Collection[str] = (),
    ) -> Self:
        """Return a run as it was last saved.

        Args:
            folder: The run directory.
            budget: A new total, which includes what has been spent. The default is the run's own.
            device: `"cpu"` or `"cuda"`.
            threads: The thread count of the games, and of PPO's torch. By default 1 for PPO, and every core for TD.
            trusted: The `"module:name"` agents and network that the checkpoint may import.

        Raises:
            ValueError: The checkpoint is missing or damaged, or names code that is not in `trusted`.
        """
        run = cls.__new__(cls)
        run.directory = expand_user(folder)
        run._checkpoint_identity = run._get_checkpoint_identity()
        checkpoint, state_arrays = load_checkpoint(run.directory)
        for option_name in ("opponent", "spar", "imitate", "network"):
            name = getattr(checkpoint.plan, option_name, None)
            if not (name and may_import_code(name)):
                continue
            if name not in trusted:
                raise ValueError(
                    f"{folder} would import {name!r:.80}; if you trust that code, name it again "
                    f"as --{option_name}, or in `trusted`"
                )
            with explain_import_errors(f"{option_name} {name}"):  # now, as the checkpoint chooses the directory below
                import_object(split_agent_name(name)[1])
        network_name = getattr(checkpoint.plan, "network", None)
        extractor_class = None if network_name is None else import_network(network_name)[1]
        budget, progress = budget or checkpoint.budget, checkpoint.progress
        progress = replace(progress, share=min(budget.compute_fraction_used(progress.steps, progress.seconds), 1.0))
        checkpoint = checkpoint.model_copy(update={"budget": budget, "progress": progress})
        try:
            with chdir(checkpoint.began_in if checkpoint.began_in.is_dir() else Path()):
                run._initialize_run(checkpoint, device, threads, extractor_class, state_arrays)
        except (KeyError, IndexError, TypeError) as error:
            raise ValueError(f"{folder}: its checkpoint is damaged ({type(error).__name__}: {error})") from error
        return run

    def _initialize_run(
        self,
        checkpoint: Checkpoint,
        device: str,
        thread_count: int | None,
        extractor_class: type | None,
        state_arrays: NamedArrays | None = None,
        initial_network: Any = None,
    ) -> None:
        """Load the agents and build the learner. `state_arrays` is the learner's state, if the run is resumed."""
        self._checkpoint, config = checkpoint, checkpoint.plan
        self.config, self.budget, self.curve = config, checkpoint.budget, checkpoint.curve
        self.game, self.seed, self.rules = config.game, config.seed, config.load_base_rules()
        self.selection = checkpoint.selection
        if thread_count is not None:
            thread_count = arguments.validate_integer(thread_count, "threads", 1, MAX_THREADS)
        self._thread_count = thread_count

        opponent_name = config.spar if config.is_self_play else config.opponent
        teacher_name = SEARCH_TEACHER if config.imitate == "search" else config.imitate
        opponent = None if opponent_name is None else load(opponent_name, self.game, self.rules)
        teacher = load(teacher_name, self.game, self.rules) if teacher_name and checkpoint.progress.imitating else None
        # Fine-tuning is judged against its training opponent, unless that one is too weak or too slow.
        self._curve_opponents: dict[str, AgentLike] = dict(BUILT_IN_AGENTS)
        self._selection_opponent = "scripted"
        has_fixed_opponent = not config.is_self_play and config.opponent != "random"
        is_slow_opponent = isinstance(opponent, Search) or getattr(opponent, "simulations", 1) > 1
        if config.init and has_fixed_opponent and opponent is not None and not is_slow_opponent:
            self._selection_opponent = config.opponent
            self._curve_opponents[config.opponent] = opponent

        slot_rules = config.sample_slot_rules()
        rule_variants = [rules.model_dump(mode="json") for rules in {id(rules): rules for rules in slot_rules}.values()]
        self._varied_rules = RuleCoverage.from_variants(self.rules.model_dump(mode="json"), rule_variants).varied_rules
        with require_extra("train"):
            from raskoll_agents.learning.base_learner import LearnerSetup
            from raskoll_agents.learning.learners import LEARNERS
        self._learner = LEARNERS[config.algorithm](
            LearnerSetup(
                checkpoint,
                slot_rules,
                opponent,
                teacher,
                device,
                thread_count,
                state_arrays,
                initial_network,
                extractor_class,
            )
        )
        if state_arrays is not None and self.selection is not None:
            self._learner.restore_snapshots(state_arrays, (START_SNAPSHOT, BEST_SNAPSHOT))

    @property
    def progress(self) -> Progress:
        """The steps, the time and the fraction of the budget used so far."""
        return self._learner.progress

    def export_network(self) -> rk.Agent:
        """Return a copy of the latest policy, as an agent."""
        return self._learner.export_network()

    def train(
        self,
        on_progress: Callable[[Progress], None] = lambda progress: None,
        *,
        curve: bool = True,
        callback: "Callbacks" = (),
        keep_best: bool = True,
    ) -> None:
        """Train for the rest of the budget. The run is saved however this ends, unless the policy diverges.

        With `init`, and in a TD run with a curve, the saved agent is the best evaluated, perhaps the initial one.
        With `event_rewards` it is the latest, since a style may cost some score.

        Args:
            on_progress: Called after each update.
            curve: Whether to evaluate the policy at each tenth of the budget.
            callback: A Stable-Baselines3 callback, or a list of them. If one returns `False`, the run stops, and can be
                trained further.
            keep_best: With `False`, the saved agent is always the latest, and no games are played to select one.

        Raises:
            ValueError: Another process is training or has trained this run, or the policy has diverged.
        """
        if self.progress.share >= 1:
            return
        saved_seconds, evaluated_share = self.progress.seconds, self.progress.share

        def on_update(progress: Progress) -> None:
            nonlocal saved_seconds, evaluated_share
            if curve and int(progress.share * CURVE_POINT_COUNT) > int(evaluated_share * CURVE_POINT_COUNT):
                evaluated_share = progress.share
                scores = self._extend_curve()
                self._learner.log_scalars({f"eval/{name}": score for name, score in scores.items()})
                self._update_selection(scores[self._selection_opponent])
            if progress.seconds - saved_seconds >= SAVE_INTERVAL_SECONDS:
                saved_seconds = progress.seconds
                self._save_run()
            on_progress(progress)

        with lock_run_directory(self.directory):
            if self._get_checkpoint_identity() != self._checkpoint_identity:
                raise ValueError(
                    f"another process has changed {self.directory / CHECKPOINT_FILE}; resume the run again"
                )
            if not keep_best:
                self.selection = None
                self._learner.snapshots.clear()
            try:
                keeps_best_weights = keep_best and self._learner.keeps_best_weights(curve)
                if keeps_best_weights and self.selection is None and self.progress.steps == 0:
                    self._start_selection()
                self._learner.learn(self.directory / LOG_DIRECTORY, on_update, callback)
                self._finish_selection()
            finally:
                if not self._learner.has_diverged():
                    self._save_run()

    def evaluate(self, games: int) -> list[Score]:
        """Return the saved agent's score against `random` and against `scripted`, over `games` new games each."""
        return [self._measure_score(self.directory, name, games, 0) for name in BUILT_IN_AGENTS]

    def summarize(self) -> dict[str, Any]:
        """Return the options and totals of the run, as `policy.json` stores them under `training`."""
        run_summary = self.config.model_dump(mode="json", exclude={"game", "rules", "initial_features"})
        run_summary |= {"steps": self.progress.steps, "seconds": round(self.progress.seconds, 1)}
        return run_summary | ({"selection": asdict(self.selection)} if self.selection else {})

    def _measure_score(self, agent: AgentLike, opponent_name: str, game_count: int, *spawn_key: int) -> Score:
        """Play `agent` against one of `_curve_opponents`. Each `spawn_key` selects its own games."""
        seed = int(np.random.SeedSequence(self.seed, spawn_key=spawn_key).generate_state(1, np.uint64)[0])
        agents = [agent, *[self._curve_opponents[opponent_name]] * (self.rules.seats - 1)]
        match_result = match(self.game, agents, game_count, rules=self.rules, seed=seed, threads=self._thread_count)
        return replace(match_result.agents[0], name=opponent_name)

    def _extend_curve(self) -> dict[str, float]:
        """Evaluate the latest policy, save the curve, and return the score against each opponent."""
        network, step_count, elapsed_seconds = (
            self.export_network(),
            self.progress.steps,
            round(self.progress.seconds, 1),
        )
        scores = [
            self._measure_score(network, name, CURVE_GAME_COUNT, step_count + 1) for name in self._curve_opponents
        ]
        self.curve += [CurvePoint(step_count, elapsed_seconds, *astuple(score)) for score in scores]
        save_curve(self.directory, self.curve, self.game, len(set(self.rules.sides)))
        return {score.name: score.score for score in scores}

    def _start_selection(self) -> None:
        score = self._extend_curve()[self._selection_opponent]
        snapshots = self._learner.snapshots
        snapshots[START_SNAPSHOT] = snapshots[BEST_SNAPSHOT] = self._learner.copy_weights()
        self.selection = Selection(self._selection_opponent, score, 0, score, score)

    def _update_selection(self, score: float) -> None:
        if self.selection is None:
            return
        self.selection = replace(self.selection, latest_score=score)
        if score >= self.selection.best_score:
            self._learner.snapshots[BEST_SNAPSHOT] = self._learner.copy_weights()
            self.selection = replace(self.selection, best_steps=self.progress.steps, best_score=score)

    def _finish_selection(self) -> None:
        """Compare the initial, best and latest policies on the same new games, since the curve's maximum is biased."""
        if self.selection is None:
            return
        learner, opponent, final_step = self._learner, self._selection_opponent, self.progress.steps
        weights_by_step = {
            0: learner.snapshots[START_SNAPSHOT],
            self.selection.best_steps: learner.snapshots[BEST_SNAPSHOT],
        }
        weights_by_step[final_step] = learner.copy_weights()
        scores_by_step = {
            step_count: self._measure_score(
                learner.export_network(weights), opponent, SELECTION_GAME_COUNT, final_step, 1
            ).score
            for step_count, weights in weights_by_step.items()
        }
        best_step = max(scores_by_step, key=lambda step_count: (scores_by_step[step_count], step_count))
        learner.snapshots[BEST_SNAPSHOT] = weights_by_step[best_step]
        self.selection = Selection(
            opponent, scores_by_step[0], best_step, scores_by_step[best_step], scores_by_step[final_step]
        )
        if best_step == 0 < final_step and self.config.init:
            warnings.warn(
                f"fine-tuning lowered the score against {opponent} from {scores_by_step[0]:.3f} "
                f"to {scores_by_step[final_step]:.3f}, "
                f"so {self.directory} keeps the initial policy",
                TrainingWarning,
                stacklevel=3,
            )

    def _save_run(self) -> None:
        agent_metadata = get_ruleset(self.game, self.rules), self.summarize(), self._varied_rules
        is_best_trained = self.config.init or (self.selection and self.selection.best_steps)
        weights = self._learner.snapshots.get(BEST_SNAPSHOT) if is_best_trained else None
        self._learner.save_agent(self.directory, weights, *agent_metadata)
        field_updates = {"progress": self.progress, "curve": self.curve, "selection": self.selection}
        save_checkpoint(self.directory, self._checkpoint.model_copy(update=field_updates), self._learner.get_state())
        self._checkpoint_identity = self._get_checkpoint_identity()

    def _get_checkpoint_identity(self) -> tuple[int, int] | None:
        """Return a value that changes whenever the checkpoint file is replaced."""
        path = self.directory / CHECKPOINT_FILE
        return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None
