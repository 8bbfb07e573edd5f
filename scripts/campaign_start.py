"""The network from which the campaign's expert starts: the race's and Skirmish's experts side by side."""

import numpy as np
from scipy.linalg import block_diag

from raskoll_agents.policies.network import Layer
from raskoll_agents.value.inputs import FEATURE_BYTES, InputSpace
from raskoll_agents.value.network import ValueNetwork
from raskoll_agents.value.series import GAME_OUTPUT, SERIES_OUTPUT, STAKE_OUTPUT
from raskoll_env.burnt_earth.campaign.observation.value_inputs import SEAT_FEATURES, GarageFeatures
from raskoll_env.core.jit.records import get_dtype
from raskoll_env.core.kernel.step_context import MAX_PLAYERS

GARAGE_WIDTHS = (32, 16)
INITIAL_BIAS = 0.1
# The output and the weight with which each starts. None is ever negative, so ReLU passes it unchanged.
PASSED_FEATURES = {
    "deficit": (SERIES_OUTPUT, -1),
    "equipment_deficit": (SERIES_OUTPUT, -1),
    "win_value": (STAKE_OUTPUT, 1),
}


def create_garage_layers():
    """Return random layers over `GarageFeatures`, whose first units pass `PASSED_FEATURES` on to the outputs."""
    garage_dtype, rng = get_dtype(GarageFeatures), np.random.default_rng(0)
    layers, fan_in = [], garage_dtype.itemsize // FEATURE_BYTES
    source_indices = [garage_dtype.fields[name][1] // FEATURE_BYTES for name in PASSED_FEATURES]
    passed_units = list(range(len(PASSED_FEATURES)))
    for width in GARAGE_WIDTHS:
        layer = Layer(rng.normal(0, fan_in**-0.5, (fan_in, width)), np.full(width, INITIAL_BIAS))
        layer.weight[:, passed_units], layer.bias[passed_units] = 0, 0
        layer.weight[source_indices, passed_units] = 1
        layers, fan_in, source_indices = [*layers, layer], width, passed_units
    output_weights = np.zeros((fan_in, MAX_PLAYERS))
    for unit, (output, weight) in enumerate(PASSED_FEATURES.values()):
        output_weights[unit, output] = weight
    return [*layers, Layer(output_weights, np.zeros(MAX_PLAYERS))]


def merge_networks(race_network, skirmish_network):
    """Return a campaign network that values each game by its own network, and the rest by points and prices."""
    first_layers, hidden_layers, last_layers = zip(
        race_network.layers, skirmish_network.layers, create_garage_layers(), strict=True
    )
    race_weights, skirmish_weights, garage_weights = (layer.weight for layer in first_layers)
    is_game_output = np.arange(MAX_PLAYERS) == GAME_OUTPUT
    weights = [
        block_diag(race_weights, skirmish_weights[1:], garage_weights),  # one unused input comes first
        block_diag(*(layer.weight for layer in hidden_layers)),
        np.vstack([*(layer.weight * is_game_output for layer in last_layers[:2]), last_layers[2].weight]),
    ]
    biases = [np.hstack([layer.bias for layer in layers]) for layers in (first_layers, hidden_layers, last_layers[2:])]
    layers = [Layer(weight.astype("f4"), bias.astype("f4")) for weight, bias in zip(weights, biases, strict=True)]
    return ValueNetwork(InputSpace.from_game_inputs(SEAT_FEATURES), layers)
