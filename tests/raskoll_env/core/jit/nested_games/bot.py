from raskoll_env.core.jit.records import kernel


@kernel
def choose_action(position: object, rules: object, context: object, workspace: object) -> int:
    return 3
