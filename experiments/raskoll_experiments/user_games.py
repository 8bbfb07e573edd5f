"""Games from outside Raskoll, which commands and job workers load by the import path `module:name`."""

import sys

import raskoll_env as rk
from raskoll_agents.importing import explain_import_errors, import_object
from raskoll_env.core.rules.game_spec import GAME_SPECS, GameSpec


def import_game(import_path: str) -> str:
    """Import the `GameSpec` at `import_path`, register it and return the game's name."""
    with explain_import_errors(f"game {import_path}"):
        spec = import_object(import_path)
    if not isinstance(spec, GameSpec):
        raise ValueError(f"game {import_path}: expected a GameSpec, not {spec!r:.80}")
    if spec.name in rk.GAMES and GAME_SPECS[spec.name] is not spec:
        raise ValueError(f"game {import_path}: the name {spec.name!r} belongs to a built-in game")
    if GAME_SPECS.get(spec.name) is not spec:
        rk.register_game(spec)
    return spec.name


def find_game_import_path(game: str) -> str | None:
    """Return `module:name` for a registered user game, or `None` if it is built in or no module holds its spec."""
    if game in rk.GAMES or game not in GAME_SPECS:
        return None
    spec = GAME_SPECS[game]
    import_paths = [
        f"{module_name}:{name}"
        for module_name, module in list(sys.modules.items())
        for name, value in list(getattr(module, "__dict__", {}).items())
        if value is spec
    ]
    # Prefer the game's own package to a script that imported the spec, whose import can have side effects.
    package = spec.schema.__module__.partition(".")[0]
    return min(import_paths, key=lambda path: (not path.startswith((f"{package}.", f"{package}:")), path), default=None)
