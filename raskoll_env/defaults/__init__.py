"""The implementations that `raskoll_env.sdk.define_game` uses for the capabilities that a game omits."""
