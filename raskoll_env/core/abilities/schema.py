"""The schema of a row of the `abilities` rule table, which is generated from a game's vocabulary."""

from collections.abc import Collection, Iterable, Mapping
from enum import IntEnum
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, create_model, model_validator

from raskoll_env.core.abilities.terms import (
    EXCLUSIVE_CONDITIONS,
    MAX_ABILITIES,
    MAX_FROM_ROUND,
    MAX_USE_LIMITS,
    MAX_USES,
    NEGATION_PREFIX,
    ROLE_CONDITIONS,
    TRIGGERS_OUTSIDE_ROLLS,
    Condition,
    Effect,
    Modifier,
    Roll,
    Target,
    Term,
    Trigger,
    Vocabulary,
    get_term_name,
    parse_condition,
)
from raskoll_env.core.rules.schema import define_optional_rule
from raskoll_env.core.validation.errors import prefix_errors, require
from raskoll_env.core.validation.models import (
    Model,
    SnakeCase,
    StrictInteger,
    limit_length,
    reject_bool,
    validate_row_names,
)
from raskoll_env.core.validation.names import find_similar_names, format_unknown_name, normalize_keys, to_snake_case

NO_TRIGGER = "none"
USE_LIMIT_KEYS = ("uses_per_game", "uses_per_round")

_MAX_LIST_LENGTH = 64


def _format_invalid_term(category: str, name: Any, valid_names: Collection[str], inapplicable_game: str = "") -> str:
    """Return an error message that lists all `valid_names`. `inapplicable_game` is set if other games have `name`."""
    choices_text = f"choose from {', '.join(valid_names)}"
    if inapplicable_game:
        return f"the {category} {name!r} does not apply to {inapplicable_game}; {choices_text}"
    suggestions = find_similar_names(str(name), valid_names)
    suggestion_text = f" (did you mean {suggestions[0]!r}?)" if suggestions else ""
    return f"unknown {category} {name!r:.80}{suggestion_text}; {choices_text}"


def _define_choice(category: str, valid_names: Iterable[str], all_names: Collection[str] = (), game: str = "") -> Any:
    """Return the type of one of `valid_names`. The other members of `all_names` do not apply to `game`."""
    choices = tuple(valid_names)

    def validate_choice(raw_name: Any) -> Any:
        if (name := to_snake_case(raw_name)) not in choices:
            raise ValueError(_format_invalid_term(category, name, choices, game if str(name) in all_names else ""))
        return name

    return Annotated[Literal[choices], BeforeValidator(validate_choice)]


def _require_list(value: Any) -> Any:
    if not isinstance(value, list | tuple):
        raise ValueError(f"expected a list in [brackets], not {value!r:.60}")
    return value


def _reject_duplicates(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        require(names.count(name) == 1, f"{name!r:.80} is listed twice")
    return names


RowNames = Annotated[
    tuple[Annotated[str, SnakeCase], ...],
    BeforeValidator(_require_list),
    limit_length(_MAX_LIST_LENGTH),
    AfterValidator(_reject_duplicates),
]
"""A list of distinct row names, such as the key `abilities` of an archetype."""


def _define_list(item_type: Any) -> Any:
    return Annotated[tuple[item_type, ...], *get_args(RowNames)[1:]]


def _list_names(terms: Iterable[IntEnum]) -> list[str]:
    return [get_term_name(term) for term in terms]


def _list_condition_names(conditions: Collection[Condition]) -> list[str]:
    return [prefix + name for prefix in ("", NEGATION_PREFIX) for name in _list_names(conditions)]


class AbilityRules(Model):
    """The base class of a row of the `abilities` table. `build_ability_model` adds the keys that vary by game."""

    VOCABULARY: ClassVar[Vocabulary]

    who: str
    affects: str
    within: float
    when: tuple[str, ...]
    target_when: tuple[str, ...]
    near: float
    during: tuple[str, ...]
    from_round: StrictInteger = define_optional_rule(1, "The first round in which it works", ge=1, le=MAX_FROM_ROUND)
    uses_per_game: StrictInteger = define_optional_rule(
        0, "Uses by each holder in a game; 0 is unlimited", ge=0, le=MAX_USES
    )
    uses_per_round: StrictInteger = define_optional_rule(
        0, "Uses by each holder in a round; 0 is unlimited", ge=0, le=MAX_USES
    )
    enabled: bool = define_optional_rule(True, "Whether it is in play")
    on: str

    @property
    def target(self) -> Target:
        """The value of `affects`."""
        return Target[self.affects.upper()]

    @property
    def trigger(self) -> Trigger | None:
        """The value of `on`, or `None` for an ability of modifiers."""
        return None if self.on == NO_TRIGGER else Trigger[self.on.upper()]

    @property
    def opponent_names(self) -> tuple[str, ...]:
        """The value of `against`, which is empty in a game without that key."""
        return getattr(self, "against", ())

    @property
    def modifiers(self) -> dict[Modifier, Any]:
        """The value of each modifier that is set: an amount, or a tuple of roll names."""
        return self._select_values(self.VOCABULARY.modifiers) if self.trigger is None else {}

    @property
    def effects(self) -> dict[Effect, Any]:
        """The amount of each effect that is set."""
        return {} if self.trigger is None else self._select_values(self.VOCABULARY.effects)

    @property
    def terms(self) -> dict[str, Term]:
        """The modifiers or effects that are set, by key."""
        modifier_terms = {get_term_name(modifier): self.VOCABULARY.modifiers[modifier] for modifier in self.modifiers}
        return modifier_terms | {get_term_name(effect): self.VOCABULARY.effects[effect] for effect in self.effects}

    @property
    def conditions(self) -> set[Condition]:
        """The conditions that `when` or `target_when` tests."""
        return {parse_condition(name)[0] for name in (*self.when, *self.target_when)}

    @property
    def has_use_limit(self) -> bool:
        """Whether `uses_per_game` or `uses_per_round` is set."""
        return bool(self.uses_per_game or self.uses_per_round)

    @property
    def is_area(self) -> bool:
        """Whether it affects the pieces within a range."""
        return self.target in (Target.ALLIES, Target.ENEMIES)

    @property
    def roll_keys(self) -> list[str]:
        """The keys and conditions that it sets and that refer to a roll, as error messages name them."""
        roll_keys = [get_term_name(condition) for condition in sorted(self.conditions & ROLE_CONDITIONS)]
        roll_keys += ['affects = "opponent"'] * (self.target == Target.OPPONENT)
        return roll_keys + ["during"] * bool(self.during) + ["against"] * bool(self.opponent_names)

    @property
    def timing_text(self) -> str:
        """A last sentence of its description, for a game's own keys."""
        return ""

    def _select_values[Key: IntEnum](self, keys: Iterable[Key]) -> dict[Key, Any]:
        return {key: value for key in sorted(keys) if (value := getattr(self, get_term_name(key)))}

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, raw_data: Any) -> Any:
        if not isinstance(raw_data, dict):
            return raw_data
        all_keys = ["against", *_list_names(Modifier), *_list_names(Effect)]
        for key in map(to_snake_case, raw_data):
            if key not in cls.model_fields:
                game = cls.VOCABULARY.game if key in all_keys else ""
                raise ValueError(_format_invalid_term("key", key, cls.model_fields, game))
        return normalize_keys(raw_data)

    @model_validator(mode="after")
    def _validate_combination(self) -> Self:
        self._validate_terms()
        self._validate_conditions()
        self._validate_roll_dependence()
        return self

    def _validate_terms(self) -> None:
        vocabulary, terms = self.VOCABULARY, self.terms
        all_terms: list[IntEnum] = [*vocabulary.modifiers, *vocabulary.effects]
        for key in _list_names(all_terms):
            if getattr(self, key) and key not in terms:
                triggers_text = ", ".join(_list_names(vocabulary.triggers))
                require(self.trigger is not None, f"the effect {key} needs a trigger; set on to one of {triggers_text}")
                raise ValueError(f'the modifier {key} cannot have on = "{self.on}"; put it in a separate ability')
        for key, term in terms.items():
            targets_text = ", ".join(_list_names(term.targets))
            require(self.target in term.targets, f'{key} cannot have affects = "{self.affects}", only {targets_text}')
            if self.trigger is not None:
                triggers_text = ", ".join(_list_names(term.triggers))
                require(self.trigger in term.triggers, f'{key} cannot have on = "{self.on}", only {triggers_text}')
                require(getattr(self, key) > 0, f"with a trigger, {key} must be positive, not {getattr(self, key)}")
            require(term.has_uses or not self.has_use_limit, f"{key} cannot have uses_per_game or uses_per_round")

    def _validate_conditions(self) -> None:
        require(
            self.target != Target.HOLDER or not self.target_when,
            'target_when needs another value of affects than "holder"; use when for the holder',
        )
        for key, names in (("when", self.when), ("target_when", self.target_when)):
            required_conditions = {condition for condition, is_true in map(parse_condition, names) if is_true}
            contradictions = [_list_names(sorted(pair)) for pair in EXCLUSIVE_CONDITIONS if pair <= required_conditions]
            contradictions += [[name, NEGATION_PREFIX + name] for name in names if NEGATION_PREFIX + name in names]
            if contradictions:
                raise ValueError(f"{key} is never true, because it lists both {' and '.join(contradictions[0])}")
        for name in sorted(set(self.when) & set(self.target_when)) if self.target == Target.OPPONENT else ():
            require(
                parse_condition(name)[0] not in ROLE_CONDITIONS, f"the holder and its opponent are never both {name}"
            )
        # The roll is the affected piece's for a modifier, and the holder's for a trigger.
        non_rolling_key, rolling_key = ("when", "target_when") if self.trigger is None else ("target_when", "when")
        for name in getattr(self, non_rolling_key) if self.is_area else ():
            require(
                parse_condition(name)[0] not in ROLE_CONDITIONS,
                f'with affects = "{self.affects}", {name} belongs in {rolling_key}, which tests the piece that rolls',
            )

    def _validate_roll_dependence(self) -> None:
        keys_outside_rolls = [key for key, term in self.terms.items() if not term.is_in_roll]
        keys_outside_rolls += [f'on = "{self.on}"'] * (self.trigger in TRIGGERS_OUTSIDE_ROLLS)
        if self.roll_keys and keys_outside_rolls:
            raise ValueError(f"{keys_outside_rolls[0]} is not part of a roll, so it cannot have {self.roll_keys[0]}")
        for modifier, value in self.modifiers.items() if self.during else ():
            key = get_term_name(modifier)
            for roll_name in value if isinstance(value, tuple) else [key] * (modifier.name in Roll.__members__):
                require(roll_name in self.during, f"{key} applies to the roll {roll_name}, which during does not list")


def _define_distance_type(vocabulary: Vocabulary) -> Any:
    return StrictInteger if vocabulary.distance_scale == 1 else Annotated[float, BeforeValidator(reject_bool)]


def _define_term_field(term: Term, vocabulary: Vocabulary) -> tuple[Any, Any]:
    if term.rolls:
        roll_type = _define_choice("roll", _list_names(term.rolls), _list_names(Roll), f"this key in {vocabulary.game}")
        return _define_list(roll_type), define_optional_rule((), term.description)
    if term.bounds == (0, 1):
        return bool, define_optional_rule(False, term.description)
    amount_type = _define_distance_type(vocabulary) if term.is_distance else StrictInteger
    return amount_type, define_optional_rule(0, term.description, ge=term.bounds[0], le=term.bounds[1])


def build_ability_model(vocabulary: Vocabulary) -> type[AbilityRules]:
    """Return the schema of an ability with the terms of `vocabulary`. Subclass it in a module, so that it pickles."""
    game, unit = vocabulary.game, vocabulary.distance_unit[1]
    condition_names, all_condition_names = map(_list_condition_names, (vocabulary.conditions, list(Condition)))
    conditions_type = _define_list(_define_choice("condition", condition_names, all_condition_names, game))
    trigger_names = [NO_TRIGGER, *_list_names(vocabulary.triggers)]

    def define_distance(description: str) -> tuple[Any, Any]:
        return _define_distance_type(vocabulary), define_optional_rule(
            vocabulary.default_distance, f"{description}, in {unit}", ge=1, le=vocabulary.max_distance
        )

    fields: dict[str, Any] = {
        "who": (
            _define_choice("holder", ("listed", "everyone")),
            define_optional_rule("listed", "Who has it: the rows that list it in `abilities`, or everyone"),
        ),
        "affects": (_define_choice("target", _list_names(Target)), define_optional_rule("holder", "Whom it affects")),
        "within": define_distance("How far it reaches allies or enemies"),
        "when": (conditions_type, define_optional_rule((), "Conditions that the holder must all meet")),
        "target_when": (conditions_type, define_optional_rule((), "Conditions that the affected piece must all meet")),
        "near": define_distance("The distance of conditions such as `near_ally`"),
        "during": (
            _define_list(_define_choice("roll", _list_names(vocabulary.rolls), _list_names(Roll), game)),
            define_optional_rule((), "The only rolls in which it works"),
        ),
        "on": (
            _define_choice("trigger", trigger_names, _list_names(Trigger), game),
            define_optional_rule(NO_TRIGGER, "The trigger of its effects; without one it has modifiers"),
        ),
    }
    if vocabulary.opponent_kind:
        description = f"The only {vocabulary.opponent_kind}s against which it works"
        fields["against"] = (RowNames, define_optional_rule((), description))
    terms = {get_term_name(modifier): term for modifier, term in vocabulary.modifiers.items()}
    for effect, term in vocabulary.effects.items():
        terms.setdefault(get_term_name(effect), term)  # `damage` is both, and has the bounds of the modifier
    fields |= {key: _define_term_field(term, vocabulary) for key, term in terms.items()}
    model = create_model("Ability", __base__=AbilityRules, **fields)
    model.VOCABULARY = vocabulary
    return model


def define_ability_table() -> Any:
    """Return the pydantic field of the rule key `abilities`."""
    return define_optional_rule({}, f"Your own abilities, a table each; {MAX_ABILITIES} at most")


def define_ability_list() -> Any:
    """Return the pydantic field of the key `abilities` of a row that can hold abilities. Its type is `RowNames`."""
    return define_optional_rule((), "The names of its abilities, from the table `abilities`")


def validate_abilities(
    abilities: Mapping[str, AbilityRules], holders: Mapping[str, Collection[str]], opponent_names: Collection[str] = ()
) -> None:
    """Raise `ValueError` if the table `abilities` is over a limit, or a name in it or in `holders` is unknown.

    Args:
        abilities: The table `abilities`.
        holders: The ability names that each row lists, by the row's dotted key.
        opponent_names: The valid names in `against`.
    """
    with prefix_errors("abilities"):
        validate_row_names(abilities, MAX_ABILITIES)
    limit_count = sum(bool(getattr(ability, key)) for ability in abilities.values() for key in USE_LIMIT_KEYS)
    require(
        limit_count <= MAX_USE_LIMITS,
        f"abilities: {' and '.join(USE_LIMIT_KEYS)} are set {limit_count} times, over the limit of {MAX_USE_LIMITS}",
    )
    for row_key, names in holders.items():
        for name in names:
            if name not in abilities:
                require(bool(abilities), f"{row_key}.abilities lists {name!r:.80}, but no ability is defined")
                raise ValueError(f"{row_key}.abilities: {_format_invalid_term('ability', name, abilities)}")
    for name, ability in abilities.items():
        for opponent_name in ability.opponent_names:
            if opponent_name not in opponent_names:
                cause = format_unknown_name(str(ability.VOCABULARY.opponent_kind), opponent_name, opponent_names)
                raise ValueError(f"abilities.{name}.against: {cause}")


def find_ineffective_abilities(
    abilities: Mapping[str, AbilityRules], listed_names: Collection[str], max_rounds: int = MAX_FROM_ROUND
) -> dict[str, str]:
    """Return the reason that each ability, or key of one, has no effect, by dotted key.

    Args:
        abilities: The table `abilities`.
        listed_names: The abilities that the rows in play list.
        max_rounds: The last round that a game can reach.
    """
    reasons = {}
    for name, ability in abilities.items():
        key = f"abilities.{name}"
        if not ability.enabled:
            continue
        if not ability.terms:
            reasons[key] = "it sets no modifier" if ability.trigger is None else "it sets no effect"
        elif ability.who != "everyone" and name not in listed_names:
            reasons[key] = 'nobody has it; set who = "everyone", or list it in the key abilities of a row in play'
        elif ability.from_round > max_rounds:
            reasons[key] = f"from_round = {ability.from_round}, but a game ends by round {max_rounds}"
        if not ability.is_area:
            reasons[f"{key}.within"] = 'affects is not "allies" or "enemies"'
        if not any("{near}" in ability.VOCABULARY.conditions[condition] for condition in ability.conditions):
            reasons[f"{key}.near"] = "none of its conditions has a distance"
    return reasons
