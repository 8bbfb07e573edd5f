# The site that `make docs` builds with Zensical. It loads nothing from other hosts.
site_name: Raskoll
site_description: Reinforcement-learning environments for two tabletop dice games

theme:
  font: false
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents, experiments]
          options:
            docstring_style: google
            filters: public
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            show_symbol_type_heading: true

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/game-ai.md
      - tutorials/balance.md
      - tutorials/new-archetype.md
      - tutorials/algorithms.md
  - How-to guides:
      - Environments:
          - guides/install.md
          - guides/interfaces.md
          - guides/libraries.md
          - guides/open-spiel.md
          - guides/batch.md
          - guides/game.md
          - guides/rules-files.md
          - guides/abilities.md
      - Agents:
          - guides/agents.md
          - guides/training.md
          - guides/fast-ppo.md
          - guides/value-agents.md
          - guides/search.md
          - guides/alphazero.md
          - guides/solver.md
          - guides/export.md
          - guides/serve.md
      - Experiments:
          - guides/balance.md
          - guides/tuning.md
          - guides/studies.md
          - guides/tournaments.md
          - guides/luck.md
          - guides/benchmark.md
          - guides/datasets.md
          - guides/jobs.md
      - Playing and viewing:
          - guides/play.md
          - guides/coaching.md
          - guides/rendering.md
          - guides/replays.md
      - Extending:
          - guides/adding-a-game.md
          - guides/extending.md
          - guides/kernels.md
  - Game rules:
      - Skull-Bash:
          - games/pit-brawl.md
          - games/league.md
      - Burnt Earth Drivers:
          - games/race.md
          - games/skirmish.md
          - games/campaign.md
          - games/armoury.md
          - games/tracks.md
  - Reference:
      - Python API:
          - reference/api/environments.md
          - reference/api/agents.md
          - reference/api/experiments.md
          - reference/api/sdk.md
      - Interfaces:
          - reference/commands.md
          - reference/envs.md
          - reference/runtime.md
          - reference/training-options.md
          - reference/benchmark.md
          - reference/play-api.md
          - reference/pictures.md
      - Actions, features and rule keys:
          - reference/games/pit_brawl.md
          - reference/games/league.md
          - reference/games/race.md
          - reference/games/skirmish.md
          - reference/games/campaign.md
      - Formats:
          - reference/rules-format.md
          - reference/positions.md
          - reference/race-positions.md
          - reference/road-abilities.md
          - reference/replay-format.md
          - reference/policy-files.md
          - reference/dataset-format.md
          - reference/balance-report.md
          - reference/study-files.md
          - reference/tournament-ratings.md
      - Measurements:
          - reference/speed.md
          - reference/agent-speed.md
          - reference/strength.md
          - reference/study-results.md
          - reference/limits.md
      - Design:
          - reference/architecture.md
          - reference/scripted.md
