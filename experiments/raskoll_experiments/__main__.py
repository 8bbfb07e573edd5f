"""`python -m raskoll_experiments` is the `raskoll` command."""

from raskoll_experiments.cli.app import main

main()
