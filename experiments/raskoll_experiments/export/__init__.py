"""Exports a policy as a self-contained ONNX graph, for use outside Python."""

from raskoll_env.core.validation.extras import require_extra

with require_extra("onnx"):
    from raskoll_experiments.export.writer import export_agent

__all__ = ["export_agent"]
