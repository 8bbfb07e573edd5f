"""The PettingZoo, Gymnasium and Stable-Baselines3 interfaces of every registered game."""
