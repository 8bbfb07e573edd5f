"""The configuration of a training run."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

import raskoll_env as rk
from raskoll_agents.games import get_game_defaults
from raskoll_agents.policies.network import MAX_LAYER_WIDTH, Layer, LogitPolicy, Network, relu
from raskoll_agents.policies.onnx_policy import OnnxPolicy
from raskoll_agents.registry import create_agent, resolve_rules
from raskoll_agents.value.network import ValueNetwork
from raskoll_env.core.rules.game_spec import get_spec
from raskoll_env.core.rules.loader import RulesLike, list_presets, validate_stored_rules
from raskoll_env.core.rules.variants import RuleVariations, sample_variants
from raskoll_env.core.runtime.agents import BUILT_IN_AGENTS
from raskoll_env.core.runtime.batch import DEVICES
from raskoll_env.core.serialization.files import PathLike
from raskoll_env.core.serialization.rules_format import CompleteRules
from raskoll_env.core.validation import arguments
from raskoll_env.core.validation.errors import require
from raskoll_env.core.validation.models import Model, StrictInteger, reject_bool, validate_model
from raskoll_env.core.validation.names import format_unknown_name, normalize_keys

SELF_PLAY = "self"  # as an opponent
NO_TEACHER = "none"  # as a teacher
MAX_VARIANTS = 256
ALGORITHMS = ("ppo", "td")
PPO_GPU_SETTINGS = {"num_envs": 32768, "batch_size": 65536}
CUSTOM_NETWORK_SETTINGS = {"num_envs": 256, "batch_size": 512, "learning_rate": 5e-4, "imitation_learning_rate": 1e-3}
TD_GPU_SETTINGS = {"num_envs": 4096, "batch_size": 2048, "n_epochs": 2}
TD_FINE_TUNING_SETTINGS = {"learning_rate": 2e-4}
TEACHER_KEYS = ("imitation_epochs", "imitation_learning_rate", "teacher_temperature")
SHARED_STAGE_KEYS = ("hidden", "num_envs", "n_steps", "batch_size", "gamma", "gae_lambda", "shaping", "imitation_share")

Fraction = Annotated[float, Field(ge=0, le=1)]
EventReward = Annotated[float, BeforeValidator(reject_bool), Field(ge=-1, le=1)]  # a win pays 1
LayerWidth = Annotated[StrictInteger, Field(ge=1, le=MAX_LAYER_WIDTH)]


class TrainingWarning(UserWarning):
    """A training option has no effect, or training did not improve the policy."""


class PpoHyperparameters(Model):
    """The keys of `settings` and `--hyper` for PPO. Those that MaskablePPO also has keep its names."""

    hidden: tuple[LayerWidth, ...] = Field((256, 256, 256), min_length=1, max_length=8)
    num_envs: StrictInteger = Field(1024, ge=4, le=1 << 20)
    n_steps: StrictInteger = Field(32, ge=2, le=4096)
    batch_size: StrictInteger = Field(4096, ge=2, le=1 << 24)
    n_epochs: StrictInteger = Field(1, ge=1, le=100)
    muon: bool = True
    learning_rate: float = Field(2e-3, gt=0, le=1)
    gamma: Fraction = 0.997
    gae_lambda: Fraction = 0.9
    ent_coef: Fraction = 0.01
    vf_coef: float = Field(0.5, ge=0, le=100)
    shaping: float = Field(1.0, ge=0, le=100)
    imitation_share: Fraction = 0.25
    imitation_epochs: StrictInteger = Field(3, ge=1, le=100)  # a label costs more than a gradient step on it
    imitation_learning_rate: float = Field(4e-3, gt=0, le=1)
    teacher_temperature: Fraction = 0.004  # of the softmax over a teacher's action values; 0 imitates its actions
    anchor_coef: Fraction = 0.0
    anchor_drift: float = Field(1.0, ge=0, le=1000)
    pool_share: Fraction = 0.25
    spar_share: Fraction = 0.5


class TdHyperparameters(Model):
    """The keys of `settings` and `--hyper` for TD learning."""

    hidden: tuple[LayerWidth, ...] = Field((128, 32), min_length=1, max_length=8)
    num_envs: StrictInteger = Field(512, ge=4, le=1 << 20)
    n_steps: StrictInteger = Field(16, ge=2, le=4096)
    batch_size: StrictInteger = Field(512, ge=2, le=1 << 24)
    n_epochs: StrictInteger = Field(1, ge=1, le=100)
    learning_rate: float = Field(2e-3, gt=0, le=1)
    td_lambda: Fraction = 0.7
    temperature: float = Field(0.002, gt=0, le=1)  # of the softmax over action values, in win probability
    epsilon: Fraction = 0.005  # the chance of a uniformly random action
    random_opening_probability: Fraction = 0.4  # of a seat drafting, deploying and shopping at random for a game
    scripted_start_probability: Fraction = 0  # of a game starting from a position of the scripted bot's self-play
    min_probability: float = Field(0.01, ge=1e-4, le=1)


class TrainingConfig(Model):
    """The options of `Run` that a checkpoint stores and a resumed run keeps. Agents are stored by name."""

    game: str
    rules: CompleteRules
    vary: dict[str, Annotated[list[Any], Field(min_length=1, max_length=1000)]]
    opponent: str
    spar: str | None
    init: str | None
    imitate: str | None
    seed: StrictInteger = Field(ge=0, lt=2**64)

    @property
    def is_self_play(self) -> bool:
        return self.opponent == SELF_PLAY

    def load_base_rules(self) -> rk.Rules:
        """Return the rules before `vary` is applied."""
        return validate_stored_rules(self.game, self.rules)

    def _sample_variants(self, slot_count: int) -> list[rk.Rules]:
        """Return the rules of each slot. A variant fills as many adjacent slots as the base rules have seats."""
        base_rules = self.load_base_rules()
        variant_count = min(MAX_VARIANTS, -(-slot_count // base_rules.seats))
        for key, rule_values in self.vary.items():
            if len(rule_values) > variant_count:
                message = f"vary: only {variant_count} of the {len(rule_values)} values of {key} are played"
                warnings.warn(f"{message}, with num_envs = {slot_count}", TrainingWarning, stacklevel=3)
        rule_variations, rule_variants = dict(self.vary), list[rk.Rules]()
        base_rule_sets = rule_variations.pop("base", [base_rules])
        for index, rules in enumerate(base_rule_sets):
            base_variant_count = len(range(index, variant_count, len(base_rule_sets)))
            rule_variants += sample_variants(self.game, rules, rule_variations, base_variant_count, self.seed + index)
        return [rule_variants[slot // base_rules.seats % len(rule_variants)] for slot in range(slot_count)]


class TdConfig(TrainingConfig):
    """The configuration of a run that learns a value network."""

    algorithm: Literal["td"]
    settings: TdHyperparameters
    initial_features: tuple[str, ...] = ()  # the dense inputs of the network that `init` names

    def sample_slot_rules(self) -> list[rk.Rules]:
        """Return the rules of each of the `num_envs` slots. They may differ in shape, and in their preset."""
        preset_names = list_presets(self.game)
        for base in self.vary.get("base", ()):
            name = base.get("base", preset_names[0]) if isinstance(base, dict) else base  # a dict edits a preset
            require(name in preset_names, f"vary: {format_unknown_name('preset', name, preset_names)}")
        return self._sample_variants(self.settings.num_envs)


class PpoConfig(TrainingConfig):
    """The configuration of a run that learns a policy."""

    algorithm: Literal["ppo"] = "ppo"
    settings: PpoHyperparameters
    network: str | None = None  # the `module:class` of the user's features extractor
    observation: str = "vector"
    event_rewards: dict[str, EventReward] = Field(default_factory=dict)  # by the kind of event

    @model_validator(mode="after")
    def _validate_event_kinds(self) -> Self:
        event_kinds = get_spec(self.game).event_kinds
        for kind in self.event_rewards:
            require(kind in event_kinds, format_unknown_name("event", kind, event_kinds))
        return self

    @property
    def has_warm_start(self) -> bool:
        """Whether PPO starts from an imitated or a loaded policy."""
        return bool(self.imitate or self.init)

    def sample_slot_rules(self) -> list[rk.Rules]:
        """Return the rules of each of the `num_envs` slots. The learner meets each variant from every seat."""
        if shape_keys := set(self.vary) & {*get_spec(self.game).schema.get_shape_keys(), "base"}:
            raise ValueError(f"{min(shape_keys)} sets the shapes of the spaces, so it cannot vary")
        return self._sample_variants(self.settings.num_envs)

    def find_ineffective_options(self) -> dict[str, str]:
        """Return the reason why each hyperparameter or agent option has no effect in this run."""
        settings, reasons_by_option = self.settings, dict[str, str]()
        if self.network is not None:
            reasons_by_option |= dict.fromkeys(("hidden", "muon"), "--network defines the layers, which Adam trains")
        if not settings.anchor_coef:
            reasons_by_option["anchor_drift"] = "anchor_coef is 0"
        if not self.has_warm_start:
            reasons_by_option |= dict.fromkeys(("anchor_coef", "anchor_drift"), "an anchor needs --imitate or --init")
        if self.imitate is None:
            teacher_keys = (*TEACHER_KEYS, "imitation_share") if settings.imitation_share else TEACHER_KEYS
            reasons_by_option |= dict.fromkeys(teacher_keys, "there is no teacher; give --imitate")
        elif self.imitate.partition("@")[0] in (*BUILT_IN_AGENTS, "search"):
            reasons_by_option["teacher_temperature"] = f"{self.imitate} is imitated by its actions"
        if self.spar is None:
            reasons_by_option["spar_share"] = "there is no --spar"
        elif settings.spar_share == 0:
            reasons_by_option["spar"] = "spar_share is 0"
        elif settings.spar_share == 1:
            reasons_by_option["pool_share"] = "spar_share is 1"
        if not self.is_self_play:
            reasons_by_option["pool_share"] = "the opponent pool needs --opponent self"
        if self.imitate and settings.imitation_share == 1:
            imitation_keys = (*SHARED_STAGE_KEYS, *TEACHER_KEYS)
            ppo_keys = (
                key for key in (*PpoHyperparameters.model_fields, "spar", "event_rewards") if key not in imitation_keys
            )
            reasons_by_option |= dict.fromkeys(ppo_keys, "imitation_share is 1, so PPO never runs")
        return reasons_by_option


def _get_algorithm(config: Any) -> Any:
    return config.get("algorithm", "ppo") if isinstance(config, dict) else getattr(config, "algorithm", "ppo")


AnyConfig = Annotated[Annotated[PpoConfig, Tag("ppo")] | Annotated[TdConfig, Tag("td")], Discriminator(_get_algorithm)]


def build_config(
    game: str,
    *,
    algorithm: str,
    rules: RulesLike,
    agents: Mapping[str, PathLike | None],
    seed: int | None,
    vary: RuleVariations,
    settings: Mapping[str, Any],
    device: str,
    ppo_options: Mapping[str, Any],
) -> tuple[AnyConfig, LogitPolicy | ValueNetwork | None]:
    """Validate the arguments of `Run` and fill in their defaults.

    `agents` maps `"init"`, `"opponent"`, `"spar"` and `"imitate"` to those arguments. `ppo_options` has the
    fields that only `PpoConfig` has, where they are given.

    Returns:
        The configuration, and the network to start from if `init` names one that can be fine-tuned.
    """
    require(algorithm in ALGORITHMS, format_unknown_name("algorithm", algorithm, ALGORITHMS))
    require(device in DEVICES, format_unknown_name("device", device, DEVICES))
    if ppo_options and algorithm != "ppo":
        raise ValueError(f"{next(iter(ppo_options))} applies only to --algorithm ppo")
    agent_names = [name for name in agents.values() if name not in (SELF_PLAY, NO_TEACHER)]
    base_rules = resolve_rules(game, agent_names, rules)
    config_fields = {
        "algorithm": algorithm,
        "game": game,
        "rules": base_rules.model_dump(mode="json"),
        "vary": {key: _to_json_list(rule_values) for key, rule_values in normalize_keys(vary).items()},
        **{option_name: None if name is None else str(name) for option_name, name in agents.items()},
        "seed": arguments.resolve_seed(seed),
        **ppo_options,
    }
    build_algorithm_config = _build_td_config if algorithm == "td" else _build_ppo_config
    return build_algorithm_config(config_fields, base_rules, normalize_keys(settings), device)


def _build_td_config(
    config_fields: dict[str, Any], base_rules: rk.Rules, setting_overrides: dict[str, Any], device: str
) -> tuple[TdConfig, ValueNetwork | None]:
    game, initial_agent_name, initial_network = config_fields["game"], config_fields["init"], None
    for option_name in ("spar", "imitate"):
        require(
            config_fields[option_name] in (None, NO_TEACHER),
            f"--algorithm td learns from results alone and has no --{option_name}",
        )
    if initial_agent_name is not None:
        initial_network = getattr(create_agent(initial_agent_name, game, base_rules), "evaluator", None)
        if not isinstance(initial_network, ValueNetwork):
            raise ValueError(f"--algorithm td starts from expert or from another td run, not from {initial_agent_name}")
        _keep_layer_widths(setting_overrides, initial_network.layers, initial_agent_name)
    default_settings = {**get_game_defaults(game).td_settings, **(TD_GPU_SETTINGS if device == "cuda" else {})}
    default_settings |= TD_FINE_TUNING_SETTINGS if initial_agent_name else {}
    config_fields |= {
        "opponent": SELF_PLAY if config_fields["opponent"] is None else config_fields["opponent"],
        "imitate": None,
        "settings": validate_model(TdHyperparameters, default_settings | setting_overrides, "settings"),
        "initial_features": initial_network.inputs.feature_names if initial_network else (),
    }
    return validate_model(TdConfig, config_fields, "training"), initial_network


def _build_ppo_config(
    config_fields: dict[str, Any], base_rules: rk.Rules, setting_overrides: dict[str, Any], device: str
) -> tuple[PpoConfig, LogitPolicy | None]:
    game, initial_agent_name, imitated_agent_name, opponent_name = (
        config_fields["game"],
        config_fields["init"],
        config_fields["imitate"],
        config_fields["opponent"],
    )
    opponent_name = "random" if opponent_name is None else opponent_name
    if config_fields["spar"] is not None and opponent_name != SELF_PLAY:
        raise ValueError("a sparring partner joins self-play, so it needs --opponent self")
    network_name, initial_network = config_fields.get("network"), None
    if network_name is None and config_fields.get("observation", "vector") != "vector":
        raise ValueError("the default network takes the vector observation, so --observation needs --network")
    if initial_agent_name is not None:
        initial_network = _load_trainable_network(initial_agent_name, game, base_rules, network_name)
    if isinstance(initial_network, Network):
        _keep_layer_widths(setting_overrides, initial_network.layers, initial_agent_name)
    elif initial_network is not None:
        config_fields.setdefault("observation", initial_network.observation)
    elif initial_agent_name is not None:
        if imitated_agent_name is not None:
            raise ValueError(
                f"{initial_agent_name} has no weights to load and is imitated instead, so leave out --imitate"
            )
        initial_agent_name, imitated_agent_name = None, initial_agent_name
    teacher_name = _choose_teacher(imitated_agent_name, initial_agent_name, opponent_name, setting_overrides)

    default_settings: dict[str, Any] = {**CUSTOM_NETWORK_SETTINGS} if network_name else {}
    default_settings |= get_game_defaults(game).warm_start_settings if teacher_name or initial_agent_name else {}
    default_settings |= PPO_GPU_SETTINGS if device == "cuda" else {}
    settings = validate_model(PpoHyperparameters, default_settings | setting_overrides, "settings")
    config_fields |= {
        "opponent": opponent_name,
        "init": initial_agent_name,
        "imitate": teacher_name,
        "settings": settings,
    }
    config = validate_model(PpoConfig, config_fields, "training")
    for option_name, reason in config.find_ineffective_options().items():
        if option_name in setting_overrides or config_fields.get(option_name):
            warnings.warn(f"{option_name} has no effect: {reason}", TrainingWarning, stacklevel=4)
    return config, initial_network


def _keep_layer_widths(setting_overrides: dict[str, Any], layers: Sequence[Layer], initial_agent_name: str) -> None:
    """Set `setting_overrides["hidden"]` to the widths of the hidden `layers`, and refuse any other value."""
    hidden_widths = tuple(len(layer.bias) for layer in layers[:-1])
    if tuple(np.atleast_1d(setting_overrides.setdefault("hidden", hidden_widths))) != hidden_widths:
        raise ValueError(f"hidden cannot change: {initial_agent_name} has layers of {list(hidden_widths)}")


def _load_trainable_network(name: PathLike, game: str, rules: rk.Rules, network_name: str | None) -> LogitPolicy | None:
    """Return the agent `name` if it has the run's kind of network. Any other can only be imitated."""
    agent = create_agent(name, game, rules)
    if network_name is not None:
        return agent if isinstance(agent, OnnxPolicy) and agent.network_name == network_name else None
    return agent if isinstance(agent, Network) and agent.activation is relu and len(agent.layers) > 1 else None


def _choose_teacher(
    imitated_agent_name: PathLike | None,
    initial_agent_name: PathLike | None,
    opponent_name: PathLike,
    setting_overrides: Mapping[str, Any],
) -> PathLike | None:
    if imitated_agent_name == NO_TEACHER:
        return None
    if setting_overrides.get("imitation_share") == 0:  # a teacher would anchor PPO to an untrained policy
        if imitated_agent_name is not None:
            raise ValueError(f"an imitation_share of 0 leaves no time to imitate {imitated_agent_name}")
        return None
    return (
        "scripted"
        if imitated_agent_name is None and initial_agent_name is None and opponent_name != "random"
        else imitated_agent_name
    )


def _to_json_list(rule_values: Sequence[Any]) -> Any:
    """Return `rule_values` as a list with NumPy scalars converted. A string is left for validation to refuse."""
    if isinstance(rule_values, str):
        return rule_values
    return [value.item() if isinstance(value, np.generic) else value for value in rule_values]
