"""Executes the Python blocks of the README and the docs. A page's blocks share a namespace and a directory."""

import re
import sys
from pathlib import Path
from textwrap import dedent
from types import ModuleType
from unittest.mock import patch

import pytest

from raskoll_env.core.rules.game_spec import GAME_SPECS

REPOSITORY_ROOT = Path(__file__).parents[2]
PYTHON_BLOCK = re.compile(r"^ *```python\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
PAGE_PATHS = [
    page
    for page in [REPOSITORY_ROOT / "README.md", *sorted(REPOSITORY_ROOT.glob("docs/**/*.md"))]
    if PYTHON_BLOCK.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGE_PATHS, ids=lambda page: page.relative_to(REPOSITORY_ROOT).as_posix())
def test_python_blocks_execute(page, tmp_path, monkeypatch):
    text, module = page.read_text("utf-8"), ModuleType("docs_page")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    with patch.dict(GAME_SPECS):  # a page may register a game
        for block_match in PYTHON_BLOCK.finditer(text):
            line_padding = "\n" * text.count("\n", 0, block_match.start(1))  # for tracebacks
            exec(compile(line_padding + dedent(block_match[1]), str(page), "exec"), vars(module))
