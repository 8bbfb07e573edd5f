"""The Jinja environment of the HTML reports."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined


def create_template_environment(*directories: Path) -> Environment:
    """Return an autoescaping environment that loads templates from `directories`, and the base `frame.html`."""
    return Environment(
        loader=FileSystemLoader([*directories, Path(__file__).parent]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
