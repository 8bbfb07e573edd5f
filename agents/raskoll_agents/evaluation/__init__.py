"""Measures of strength: sampled matches, and exact results in solved games."""
