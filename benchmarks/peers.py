"""Baseline workloads from Pgx and PettingZoo."""

from typing import Any

from benchmarks.interfaces import Workload, run_aec_loop

STEPS_PER_SYNC = 20  # JAX dispatches asynchronously, so the loop blocks only after this many steps


def run_pgx_game(name: Any, num_envs: int = 4096) -> Workload:
    """Play `num_envs` random games of the Pgx env `name` under `jit` and `vmap`."""
    # Imported late: JAX sizes its thread pools by the CPU affinity at import time.
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make(name)
    step_batch = jax.vmap(auto_reset(env.step, env.init))

    def step_randomly(state: Any, key: Any, finished_count: Any) -> tuple[Any, Any, Any]:
        key, action_key, step_key = jax.random.split(key, 3)
        cumulative_mask = state.legal_action_mask.cumsum(axis=1)
        thresholds = jax.random.uniform(action_key, (num_envs, 1)) * cumulative_mask[:, -1:]
        state = step_batch(state, (cumulative_mask <= thresholds).sum(axis=1), jax.random.split(step_key, num_envs))
        return state, key, finished_count + state.terminated.sum()  # returning the state forces the observation

    compiled_step, key = jax.jit(step_randomly), jax.random.PRNGKey(0)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(key, num_envs))
    while True:
        finished_count = jax.numpy.int32(0)
        for _ in range(STEPS_PER_SYNC):
            state, key, finished_count = compiled_step(state, key, finished_count)
        jax.block_until_ready(state)
        yield STEPS_PER_SYNC * num_envs, int(finished_count)


def run_pettingzoo_connect_four() -> Workload:
    """Play random games of PettingZoo's Connect Four."""
    import pettingzoo

    return run_aec_loop(pettingzoo.make("aec", "classic/connect_four-v3"))
