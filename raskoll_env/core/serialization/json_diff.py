"""The difference between two JSON values as a list of changes, and its application."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from raskoll_env.core.validation.models import FailFast

MAX_ITEMS = 1000  # of a list or object, since each change inside one copies it

# A change is a path of keys and indices, and the new value at that path. A change without a value deletes the key.
JsonPath = Annotated[tuple[str | int, ...], FailFast]
JsonChange = tuple[JsonPath] | tuple[JsonPath, Any]


def diff_json(old_value: Any, new_value: Any, path: tuple[str | int, ...] = ()) -> Iterator[JsonChange]:
    """Yield the changes that turn `old_value` into `new_value`. `path` locates both in the enclosing document."""
    if old_value == new_value:
        return
    if isinstance(old_value, dict) and isinstance(new_value, dict):
        yield from (((*path, key),) for key in old_value if key not in new_value)
        for key, json_value in new_value.items():
            if key in old_value:
                yield from diff_json(old_value[key], json_value, (*path, key))
            else:
                yield (*path, key), json_value
    elif _is_list_of_containers(old_value) and _is_list_of_containers(new_value) and len(old_value) <= len(new_value):
        for index, json_value in enumerate(new_value):
            if index < len(old_value):
                yield from diff_json(old_value[index], json_value, (*path, index))
            else:
                yield (*path, index), json_value
    else:
        yield path, new_value


def _is_list_of_containers(json_value: Any) -> bool:
    """Only such a list is compared item by item. A list of scalars, such as a coordinate pair, is replaced whole."""
    return isinstance(json_value, list) and all(isinstance(item, list | dict) for item in json_value)


def patch_json(json_value: Any, json_changes: Sequence[JsonChange]) -> Any:
    """Return `json_value` with `json_changes` applied. The result shares its unchanged parts with `json_value`."""
    for path, *replacement in json_changes:
        try:
            json_value = _replace_at_path(json_value, path, replacement)
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
            raise ValueError(f"the path {list(path)!r:.80} does not exist, or its container is too large") from None
    return json_value


def _replace_at_path(json_value: Any, path: Sequence[str | int], replacement: list[Any]) -> Any:
    if not path:
        return replacement[0]
    if len(json_value) > MAX_ITEMS:
        raise ValueError
    key, container_copy = path[0], json_value.copy()
    if len(path) > 1:
        container_copy[key] = _replace_at_path(json_value[key], path[1:], replacement)
    elif not replacement:
        del container_copy[key]
    elif isinstance(container_copy, list) and key == len(container_copy):
        container_copy.append(replacement[0])
    else:
        container_copy[key] = replacement[0]
    return container_copy
