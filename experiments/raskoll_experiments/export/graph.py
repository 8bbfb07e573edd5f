"""Builds `policy.onnx`: the preprocessing, the network, the mask and the choice of an action."""

import math
import warnings
from collections.abc import Callable

import numpy as np
import onnx
from onnx.checker import ValidationError
from onnx.helper import find_min_ir_version_for, make_graph, make_model, make_opsetid, make_tensor_value_info
from onnx.shape_inference import InferenceError
from onnx.version_converter import ConvertError

from raskoll_agents.games import DerivedFeatures
from raskoll_agents.policies.network import LogitPolicy, Network
from raskoll_agents.policies.onnx_policy import INPUT_NAME, LOGITS_NAME, OnnxPolicy
from raskoll_agents.policies.onnx_runtime import parse_model
from raskoll_agents.policies.sb3_zip import ACTIVATIONS
from raskoll_env.core.rules.ruleset import Ruleset
from raskoll_experiments.export.symbolic import GraphBuilder, SymbolicTensor

OPSET_VERSION = 15  # the highest that every release of Unity's Sentis reads
# ONNX's converter stops here. Opsets 16 and 17 added operators, attributes and types, all of which the checker detects.
LOWEST_CONVERTIBLE_OPSET = 17
MASK_NAME, ACTION_NAME, MASKED_LOGITS_NAME = "action_mask", "action", "logits"
ILLEGAL_LOGIT = -1e9
ACTIVATION_BUILDERS: dict[str, Callable[[SymbolicTensor], SymbolicTensor]] = {
    "Tanh": lambda inputs: inputs.apply("Tanh"),
    "ReLU": lambda inputs: inputs.apply("Relu"),
    "LeakyReLU": lambda inputs: inputs.apply("LeakyRelu"),
    "ELU": lambda inputs: inputs.apply("Elu"),
    "SiLU": lambda inputs: inputs * inputs.apply("Sigmoid"),
    "GELU": lambda inputs: 0.5 * inputs * (1 + (inputs * math.sqrt(0.5)).apply("Erf")),
}


class OpsetWarning(UserWarning):
    """An exported graph needs a later opset than `OPSET_VERSION`."""


def build_model(policy: LogitPolicy, ruleset: Ruleset, rank_decay: float = 0.0) -> onnx.ModelProto:
    """Return the graph of `policy` under `ruleset`. With a `rank_decay`, it samples as a `Level` does."""
    if isinstance(policy, OnnxPolicy):
        model = _lower_opset(parse_model(policy.model_bytes))
        logits = SymbolicTensor(GraphBuilder(model.graph), LOGITS_NAME)
    else:
        assert isinstance(policy, Network)
        opsets = [make_opsetid("", OPSET_VERSION)]
        model = make_model(make_graph([], "policy", [], []), opset_imports=opsets)
        logits = _add_network(SymbolicTensor(GraphBuilder(model.graph), INPUT_NAME), policy)
    _add_action_choice(logits, rank_decay)

    def describe_tensor(name: str, *shape: int, dtype: int = onnx.TensorProto.FLOAT) -> onnx.ValueInfoProto:
        return make_tensor_value_info(name, dtype, ["batch", *shape])

    graph, action_count = model.graph, ruleset.action_count
    graph.ClearField("input")
    graph.ClearField("output")
    graph.input.extend([describe_tensor(INPUT_NAME, *ruleset.shape), describe_tensor(MASK_NAME, action_count)])
    graph.output.append(describe_tensor(ACTION_NAME, dtype=onnx.TensorProto.INT64))
    graph.output.append(describe_tensor(MASKED_LOGITS_NAME, action_count))
    model.producer_name, model.ir_version = "raskoll", find_min_ir_version_for(list(model.opset_import))
    onnx.checker.check_model(model, full_check=True)
    return model


def _lower_opset(model: onnx.ModelProto) -> onnx.ModelProto:
    """Return `model` converted to `OPSET_VERSION`, or warn and return it unchanged if an operator is too new."""
    try:
        lowered_model = onnx.version_converter.convert_version(model, LOWEST_CONVERTIBLE_OPSET)
        lowered_model.opset_import[0].version = OPSET_VERSION
        onnx.checker.check_model(lowered_model, full_check=True)
    except (RuntimeError, ConvertError, ValidationError, InferenceError):
        message = f"the network has operators that opset {OPSET_VERSION} lacks, so policy.onnx keeps opset"
        warnings.warn(f"{message} {model.opset_import[0].version}", OpsetWarning, stacklevel=4)
        return model
    return lowered_model


def _add_network(features: SymbolicTensor, network: Network) -> SymbolicTensor:
    """Return the unmasked logits of `network`."""
    activation_name = next(name for name, function in ACTIVATIONS.items() if function is network.activation)
    activations = features
    if network.derived_features is not None:
        derived_inputs = _add_derived_features(features, network.derived_features)
        activations = features.builder.add_node("Concat", features, derived_inputs, axis=1)
    *hidden_layers, policy_head = network.layers
    for weight, bias in hidden_layers:
        activations = ACTIVATION_BUILDERS[activation_name](activations @ weight + bias)
    return activations @ policy_head.weight + policy_head.bias


def _add_derived_features(features: SymbolicTensor, derived_features: DerivedFeatures) -> SymbolicTensor:
    """Return the inputs that `derived_features.append_to` would append."""
    builder = features.builder
    active_indices = builder.add_node("Concat", *derived_features.compute_active_indices(features), axis=1)
    is_active = builder.add_node("Equal", active_indices.unsqueeze(2), np.arange(len(derived_features.names)))
    return builder.add_node("ReduceMax", is_active.to_float(), axes=[1], keepdims=0)


def _add_action_choice(unmasked_logits: SymbolicTensor, rank_decay: float) -> None:
    builder = unmasked_logits.builder
    is_legal = builder.add_node("Greater", SymbolicTensor(builder, MASK_NAME), 0.5)
    if rank_decay:
        legal_logits = builder.add_node("Where", is_legal, unmasked_logits, ILLEGAL_LOGIT)
        is_outranked = builder.add_node("Less", legal_logits.unsqueeze(2), legal_logits.unsqueeze(1)).to_float()
        ranks = builder.add_node("ReduceSum", is_outranked, builder.add_constant([2], np.int64), keepdims=0)
        unmasked_logits = ranks * math.log(rank_decay)
    logits = builder.add_node("Where", is_legal, unmasked_logits, ILLEGAL_LOGIT, output_name=MASKED_LOGITS_NAME)
    if rank_decay:
        samples = builder.add_node("Multinomial", logits, dtype=onnx.TensorProto.INT64)
        builder.add_node("Squeeze", samples, builder.add_constant([1], np.int64), output_name=ACTION_NAME)
    else:
        builder.add_node("ArgMax", logits, axis=1, keepdims=0, output_name=ACTION_NAME)
