"""Running `rbfga` in this process."""

import io
from dataclasses import dataclass

import pandas as pd
import pytest

from rbfga.cli import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def table(self):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out))

    def refused(self, *words):
        last = self.err.splitlines()[-1]
        return self.status == 1 and last.startswith("Error: ") and all(word in last for word in words)


@pytest.fixture(name="rbfga")
def rbfga_in_empty_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return Outcome(stop.value.code, *capsys.readouterr())

    return run
