"""The `raskoll` command, with one module for each subcommand. Each imports its optional libraries only when it runs."""
