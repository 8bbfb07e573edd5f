from typing import NamedTuple

import pytest

from raskoll_experiments.cli.app import main
from tests.support.browser import browser, driver, page  # noqa: F401  fixtures


class CommandResult(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run_cli(capsys, tmp_path, monkeypatch):
    """Return a function that runs the `raskoll` command in this process, in an empty working directory."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main([str(argument) for argument in arguments])
        return CommandResult(exit_info.value.code, *capsys.readouterr())

    return run_command
