import json
from typing import NamedTuple

import pytest

from paretune.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def refusal(self):
        """The one line of an error."""
        assert self.status != 0
        assert not self.out
        (line,) = [line for line in self.err.splitlines() if line.startswith("paretune: error: ")]
        assert self.err.endswith(line + "\n")
        return line


@pytest.fixture
def paretune(capsys, tmp_path, monkeypatch):
    """Run a command line in a folder of its own."""
    monkeypatch.chdir(tmp_path)

    def call(line, *further):
        return Outcome(main([*line.split(), *map(str, further)]), *capsys.readouterr())

    return call
