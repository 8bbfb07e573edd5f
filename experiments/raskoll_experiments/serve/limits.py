"""The limits on one request to the move service."""

MAX_BODY_BYTES = 256_000
DEFAULT_MAX_SIMULATIONS = 1000
MAX_OUTCOMES = 25_000  # once a request has enumerated this many, its remaining actions get no odds
MAX_LISTED_OUTCOMES = 40  # of one action
MAX_FORCED_DICE = 256
