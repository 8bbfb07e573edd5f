"""A run's configuration, budget and files. Nothing here needs torch, which only `raskoll_agents.learning` loads."""
