"""The `raskoll` command and its tools: balance analysis, tuning, tournaments, benchmarks, datasets and play."""
