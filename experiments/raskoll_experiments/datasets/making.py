"""The dataset writer."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import raskoll_env as rk
from raskoll_agents import Score, resolve_rules
from raskoll_agents.evaluation.matches import MAX_GAMES
from raskoll_agents.registry import resolve_named_agent
from raskoll_env.adapters import spaces
from raskoll_env.adapters.single_agent import SingleAgentGames
from raskoll_env.core.rules.loader import RulesLike, export_rules
from raskoll_env.core.serialization.files import PathLike, expand_user
from raskoll_env.core.validation import arguments
from raskoll_env.core.validation.extras import require_extra
from raskoll_experiments.datasets.episodes import MAX_BATCH_SIZE, Episode, collect_episodes
from raskoll_experiments.datasets.recovery import build_env_spec, load_opponents

with require_extra("data"):
    import minari
    from minari.dataset.minari_storage import MinariStorage
    from minari.storage import get_dataset_path

    from raskoll_experiments.datasets.hdf5 import write_episodes
    from raskoll_experiments.datasets.staging import build_default_id, stage_dataset, validate_id

FORMAT = "raskoll-dataset"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class DatasetSummary:
    """The settings and statistics of a dataset, which its metadata also holds.

    Attributes:
        game: The game's name.
        agent: The recorded agent's name and score.
        opponents: The opponents' names.
        seat: The agent's seat, or `None` if one was drawn for each episode.
        seed: The seed from which each episode's seed derives.
        episodes: The number of episodes.
        steps: The total number of the agent's decisions.
        mean_return: The agent's mean return.
    """

    game: str
    agent: Score
    opponents: list[str]
    seat: int | None
    seed: int
    episodes: int
    steps: int
    mean_return: float


@dataclass(frozen=True)
class Dataset:
    """A dataset that has been written.

    Attributes:
        id: The id that `minari.load_dataset` takes.
        path: The dataset's directory.
        bytes: Its size on disk.
        summary: Its settings and statistics.
    """

    id: str
    path: Path
    bytes: int
    summary: DatasetSummary


def write_dataset(
    game: str,
    agent: PathLike | rk.Agent = "scripted",
    episodes: int = 1000,
    *,
    opponent: str | Sequence[str] = "scripted",
    seat: int | None = None,
    rules: RulesLike = None,
    seed: int | None = None,
    dataset_id: str | None = None,
    out: PathLike | None = None,
    threads: int | None = None,
    on_episode: Callable[[], None] = lambda: None,
) -> Dataset:
    """Record an agent's episodes in the Gymnasium env as a new Minari dataset.

    Args:
        game: The game's name.
        agent: The agent to record, or its name.
        episodes: The number of games.
        opponent: An agent's name for all other seats, or one for each. Names let the dataset recover its env.
        seat: The agent's seat. By default one is drawn for each game.
        rules: The rules. By default, those of the first run directory among the agents, or else the rulebook's.
        seed: The seed. By default a random one.
        dataset_id: By default `raskoll/GAME/AGENT-vs-OPPONENT-v0`.
        out: The root directory of datasets. By default Minari's.
        threads: By default, the usable cores wherever they are faster. It does not change the data.
        on_episode: Called after each episode is written.

    Returns:
        The dataset's id, path, size and summary.

    Raises:
        FileExistsError: If the dataset exists already.
        ValueError: If an argument is invalid, or another process is writing the same dataset.
    """
    opponents = [opponent] if isinstance(opponent, str) else list(opponent)
    rules = resolve_rules(game, [agent, *opponents], rules)
    episodes = arguments.validate_integer(episodes, "episodes", 1, MAX_GAMES)
    seed = arguments.resolve_seed(seed)
    agent_name, loaded_agent = resolve_named_agent(agent, game, rules)
    envs = SingleAgentGames(
        game,
        min(episodes, MAX_BATCH_SIZE),
        rules=rules,
        opponent=load_opponents(opponents, game, rules),
        seat=seat,
        threads=threads,
        episode_statistics=False,
    )
    if dataset_id is None:
        dataset_id = build_default_id(game, agent_name, opponents)
    validate_id(dataset_id)
    root_directory = Path(
        get_dataset_path() if out is None else expand_user(out)
    ).absolute()  # Minari needs an absolute path
    ruleset, env_spec = envs.engine.ruleset, build_env_spec(game, rules, opponents, seat)
    step_count, return_sum, win_sum = 0, 0.0, 0.0

    def iterate_episodes() -> Iterator[Episode]:
        nonlocal step_count, return_sum, win_sum
        for episode in collect_episodes(envs, loaded_agent, episodes, seed):
            step_count += len(episode.actions)
            return_sum += episode.final_reward
            win_sum += episode.win_share
            yield episode
            on_episode()

    with stage_dataset(root_directory, dataset_id) as data_directory:
        env_spaces = spaces.build_observation_space(ruleset), spaces.build_action_space(ruleset)
        storage = MinariStorage.new(data_directory, *env_spaces, env_spec, jpeg_encoding=False)
        write_episodes(data_directory, iterate_episodes())
        score = Score.from_wins(agent_name, win_sum, episodes)
        summary = DatasetSummary(game, score, opponents, seat, seed, episodes, step_count, return_sum / episodes)
        raskoll_metadata = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            **asdict(summary),
            "game_version": ruleset.spec.version,
            "rules": export_rules(game, rules),
            "action_names": ruleset.action_names,
        }
        storage.update_metadata({**_build_minari_metadata(dataset_id, summary, storage), "raskoll": raskoll_metadata})
        byte_count = sum(path.stat().st_size for path in data_directory.iterdir())
    return Dataset(dataset_id, root_directory / dataset_id, byte_count, summary)


def _build_minari_metadata(dataset_id: str, summary: DatasetSummary, storage: MinariStorage) -> dict[str, Any]:
    return {
        "dataset_id": dataset_id,
        "minari_version": minari.__version__,
        "total_episodes": summary.episodes,
        "total_steps": summary.steps,
        "dataset_size": storage.get_size(),
        "algorithm_name": summary.agent.name,
        "description": (
            f"{summary.agent.name} against {', '.join(summary.opponents)} in Raskoll's "
            f'{summary.game}. infos["action_mask"] has the legal actions for each observation.'
        ),
    }
