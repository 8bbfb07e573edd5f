from raskoll_env.core.jit.records import kernel
from raskoll_env.core.kernel import contract


@kernel
def apply_outer_action(position: object, rules: object, context: object, action: int) -> None:
    inner_action = contract.choose_scripted_action(position.inner, rules.inner, context, position.workspace)
    contract.apply_action(position.inner, rules.inner, context, inner_action)


def step_game(games):
    contract.apply_action(games[0].position, games[0].rules, games[0].context, 0)
    return games[0].position.inner.count
