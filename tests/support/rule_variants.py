"""The rule variants that the cross-game suites test in addition to each rulebook."""

RULE_VARIANTS = {
    "race": {
        "race-2": {"players": 2, "loadout": "shop", "throttle": "up_to"},
        "race-4": {"loadout": "random", "track": "random", "budget": 12},
        "race-8": {"players": 8, "loadout": "mirror", "track": "dogleg"},
        "last_rig-2": {"mode": "last_rig", "players": 2, "loadout": "mirror_armed"},
        "last_rig-4": {"mode": "last_rig", "loadout": "shop", "budget": 12},
        "last_rig-8": {"mode": "last_rig", "players": 8, "loadout": "random"},
        "laps-2": {"mode": "laps", "players": 2, "loadout": "mirror", "laps": 2},
        "laps-4": {"mode": "laps", "track": "switchback", "finish": "end_of_round"},
        "laps-8": {"mode": "laps", "players": 8, "cards": "open"},
        "ambush_kragg": {"scenario": "ambush_kragg"},
        "race_ashara": {"scenario": "race_ashara"},
        "survive_kragg": {"scenario": "survive_kragg", "players": 4, "loadout": "shop"},
        "survive_ashara": {"scenario": "survive_ashara"},
    },
    "skirmish": {
        "random-4": {"players": 4, "loadout": "random"},
    },
    "campaign": {
        "short-2": {"players": 2, "schedule": ["skirmish", "last_rig"], "loadout": "shop"},
        "autoplay-3": {"players": 3, "schedule": ["race", "skirmish"], "autoplay": True},
    },
}

# Rules for tests that the rulebook would make slow. They skip the shop, and include no lap race, whose set-up has too
# many outcomes to enumerate.
SHORT_SCHEDULE = [{"mode": "last_rig", "max_rounds": 16}, {"mode": "skirmish", "max_rounds": 1}]
SHORT_GAME_RULES = {"campaign": {"loadout": "stock", "schedule": SHORT_SCHEDULE}}
