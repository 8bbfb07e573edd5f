from raskoll_env.core.jit.records import kernel

from . import stride


@kernel
def compute_distance(action: int) -> int:
    return action * stride.STRIDE


@kernel
def apply_inner_action(position: object, rules: object, context: object, action: int) -> None:
    position.count += compute_distance(action)
