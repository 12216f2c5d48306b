import math
import re

import numpy as np
import pandas as pd
import pytest

from experiments.__main__ import RESULTS
from experiments.benchmarks import textbook
from experiments.benchmarks.__main__ import BENCHMARKS, main
from experiments.benchmarks.figures import Figure

AGREEMENTS = {"evaluation": 4, "prediction": 2, "direct": 1, "workers": 1}


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    return stop.value.code


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_quick_run_rewrites_its_own_block_and_its_computations_agree(name, tmp_path):
    a, b = np.random.default_rng(0).normal(size=(2, 100))
    pd.DataFrame({"a": a, "b": b, "y": a * b}).to_csv(tmp_path / "a|b.csv", index=False)
    page = tmp_path / "speed.md"
    page.write_text(f"Before\n<!-- begin {name}: generated -->\nstale\n<!-- end {name} -->\nAfter\n")

    assert run(name, "--quick", "--out", tmp_path, "--data", tmp_path) == 0

    text = page.read_text("utf-8")
    assert text.startswith("Before\n") and text.endswith("\nAfter\n") and "stale" not in text
    assert f"python -m experiments.benchmarks {name} --quick" in text and str(tmp_path) not in text
    header, _, *rows = (re.split(r"(?<!\\)\|", line)[1:-1] for line in text.splitlines() if line.startswith("|"))
    assert [cell.strip() for cell in header] == ["figure", "measured", "target", "verdict", "from"]
    assert len(rows) >= 2
    for _, measured, target, verdict, _ in rows:
        assert math.isfinite(float(measured.replace(",", "")))
        assert verdict.strip() in (("met", "MISSED") if target.strip() else ("",))
    assert [row[3].strip() for row in rows if "relative difference" in row[0]] == ["met"] * AGREEMENTS.get(name, 0)


def test_verdicts():
    verdicts = [Figure("", value, least=87, most=93).verdict for value in (86, 90, 94, math.nan)]
    assert verdicts == ["MISSED", "met", "MISSED", "MISSED"]


def test_the_textbook_fitness_is_zero_for_the_network_that_made_the_data():
    X = np.linspace(-2, 2, 50)[:, None]
    y = 3 * np.exp(-(((X[:, 0] - 1) / 0.5) ** 2)) + 2
    assert textbook.mean_squared_error(np.array([[1, math.log(0.5)]]), X, y) == pytest.approx(0, abs=1e-20)


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["speed"], "no benchmark"), (["direct", "--quick", "--out", RESULTS], "does not belong")]
)
def test_refusals(arguments, cause, capsys):
    assert run(*arguments) == 1
    assert cause in capsys.readouterr().err
