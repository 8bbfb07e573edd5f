"""Agents that choose by expectimax over a value network. They need no torch."""
