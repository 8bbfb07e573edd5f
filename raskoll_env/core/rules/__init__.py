"""Rules as data: schemas, loading, variants, `GameSpec`, and the rulesets that kernels read."""
