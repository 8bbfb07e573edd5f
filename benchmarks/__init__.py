"""Speed benchmarks, and scripts that fit the weights of the scripted bots and value functions."""
