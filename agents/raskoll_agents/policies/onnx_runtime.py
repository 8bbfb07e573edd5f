"""Runs an ONNX graph that may come from an untrusted file. Importing this module needs the `onnx` extra."""

import os
from collections.abc import Iterator
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reports usage unless this is set before its import

import onnx
import onnxruntime
from google.protobuf.message import Message

STANDARD_DOMAINS = ("", "ai.onnx")
FATAL_LOG_SEVERITY = 4  # errors also raise, so they need no log line


def parse_model(model_bytes: bytes) -> onnx.ModelProto:
    """Return the model in `model_bytes`, or raise `ValueError` if running it could read other files."""
    model = onnx.load_model_from_string(model_bytes)
    for message in _iterate_messages(model):
        if isinstance(message, onnx.TensorProto) and (message.external_data or message.data_location):
            raise ValueError(f"the tensor {message.name!r:.80} refers to external data, which is not loaded")
        if isinstance(message, onnx.NodeProto) and message.domain not in STANDARD_DOMAINS:
            raise ValueError(f"{message.op_type!r:.80} of {message.domain!r:.80} is not a standard ONNX operator")
    return model


def _iterate_messages(message: Message) -> Iterator[Message]:
    """Yield `message` and all messages nested in it, such as subgraphs and the tensors of attributes."""
    yield message
    for field, field_value in message.ListFields():
        if field.message_type is not None:
            for child in [field_value] if isinstance(field_value, Message) else field_value:
                yield from _iterate_messages(child)


def create_session(model_bytes: bytes) -> Any:
    """Return a single-threaded CPU session for `model_bytes`, which `parse_model` must accept."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, FATAL_LOG_SEVERITY
    options.add_session_config_entry("session.load_model_format", "ONNX")  # the only format that `parse_model` checks
    return onnxruntime.InferenceSession(
        parse_model(model_bytes).SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
