"""The rule values that observations include, so that a policy can adapt to changed rules."""

from typing import Literal, get_args, get_origin

from raskoll_env.core.kernel.features import Feature
from raskoll_env.core.rules.schema import Rules
from raskoll_env.core.validation.models import get_field_bounds


def build_rule_features(rules: Rules) -> dict[Feature, int]:
    """Return a feature and its value for each integer, bool and `Literal` key of `rules`.

    Shape keys and optional keys have none.
    """
    features, skipped_keys = {}, (*rules.get_shape_keys(), *rules.get_optional_keys())
    for key, field_info in type(rules).model_fields.items():
        rule_value, description = getattr(rules, key), f"The rule `{key}`"
        if key in skipped_keys:
            continue
        if field_info.annotation is bool:
            lower_bound, upper_bound = 0, 1
        elif field_info.annotation is int:
            lower_bound, upper_bound = get_field_bounds(field_info)
        elif get_origin(field_info.annotation) is Literal:
            options = get_args(field_info.annotation)
            lower_bound, upper_bound, rule_value = 0, len(options) - 1, options.index(rule_value)
            description += f": {', '.join(f'{index} for `{option}`' for index, option in enumerate(options))}"
        else:
            continue
        features[Feature(f"rules.{key}", lower_bound, upper_bound, description, f"rules.{key}")] = int(rule_value)
    return features
