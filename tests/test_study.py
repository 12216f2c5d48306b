"""Study files, and the tables that are made from their logs."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rbfga import InputError, Log, RBFRegressor
from rbfga.runner.statistics import friedman_test, holm
from rbfga.study import Study
from rbfga.study.markup import latex, latex_text
from tests.commands import rbfga_in_empty_folder  # noqa: F401

ROOT = Path(__file__).parents[1]
TINY = 'problems = ["hermite"]\nseeds = 2\n'


def trials(text, folder):
    (folder / "study.toml").write_text(text)
    return Study.load(folder / "study.toml").trials()


def compiles(folder):
    """Where there is a LaTeX to try."""
    if shutil.which("pdflatex"):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "study.tex"]
        done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
        assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_the_docs_lead_from_a_function_to_tables_and_figures(rbfga):
    page = (ROOT / "docs/studies.md").read_text()
    python, toml, shell = (re.search(f"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("python", "toml", "sh"))
    exec(python, {})
    Path("chapter.toml").write_text(toml)
    outcome = rbfga(*shlex.split(shell.splitlines()[0])[1:], "--jobs", 1)
    assert outcome.status == 0, outcome.err
    assert all(Path("chapter", name).read_bytes().startswith(b"%PDF") for name in ("convergence.pdf", "intervals.pdf"))
    compiles("chapter")

    runs, errors, tests, ranks = (pd.read_csv(f"chapter/{name}.csv") for name in ("runs", "errors", "tests", "ranks"))
    assert set(runs.query("method != 'k-means'")["evaluations"]) == {400} and len(runs) == 2 * 4 * 10
    wide = runs.pivot(index=["problem", "seed"], columns="method", values="test_error")
    medians = wide.groupby("problem").median()
    for row in errors.itertuples():
        assert row.test_error == pytest.approx(medians.loc[row.problem, row.method])
        assert all(f"{row.test_error:#.3g}" in Path(f"chapter/errors.{kind}").read_text() for kind in ("md", "tex"))
    for row in tests.itertuples():
        own = np.log(wide.loc[row.problem])
        assert row.p == pytest.approx(stats.wilcoxon(own[row.method], own["k-means"]).pvalue)
    assert tests["p_holm"].min() == pytest.approx(6 * tests["p"].min())
    assert ranks.set_index("method")["mean_rank"].to_dict() == medians.rank(axis=1).mean().to_dict()


def test_a_rerun_reuses_runs_and_leaves_no_stale_table(rbfga, monkeypatch):
    Path("a.toml").write_text(TINY + "[methods.ga]\nn_centers = [4, 8]\nsearch.generations = 3")
    assert rbfga("study", "a.toml", "--jobs", 1).status == 0
    assert Log.load("study-a").runs["units"].tolist() == [4, 4, 8, 8]
    assert "fewer than 6 seeds no verdict" in Path("study-a/tests.md").read_text()

    monkeypatch.setattr(RBFRegressor, "fit", lambda *_: 1 / 0)
    Path("a.toml").write_text(TINY + "[methods.ga]\nn_centers = 4\nsearch.generations = 3")
    assert rbfga("study", "a.toml", "--jobs", 1, "--format", "png").status == 0
    assert not [*Path("study-a").glob("tests.*"), *Path("study-a").glob("*.pdf")]

    Path("a.toml").write_text(TINY + "[methods.ga]\nn_centers = [4, 5]\nsearch.generations = 3")
    assert rbfga("study", "a.toml", "--jobs", 1).refused("2 run(s) failed")
    assert pd.read_csv("study-a/ranks.csv")["method"].tolist() == ["ga, n_centers=4", "ga, n_centers=5"]


def test_others_files_survive(rbfga):
    Path("a.toml").write_text(TINY + "[methods.two-stage]")
    for name in "study.tex", "errors.csv", "convergence.pdf":
        Path(name).write_text("mine")
        assert rbfga("study", "a.toml", "--out", ".").refused(name, "no study wrote it")
        assert Path(name).read_text() == "mine"
        Path(name).unlink()
    assert "two-stage" in rbfga("study", "a.toml", "--check").out and not Path("study-a").exists()


def test_sweeps_budgets_and_sizes(tmp_path):
    head = 'problems = [{data = "sinc", n_centers = [3, 5]}]\n[budget]\nseconds = 2\n[shared]\nbias = false\n'
    found = trials(head + "[methods.ga]\ninit = ['som', 'tree']\n[methods.CMA-ES]\nsearch.evaluations = 9", tmp_path)
    assert {(one.method, one.size, one.estimator.max_time) for one in found} == {
        (name, size, seconds)
        for name, seconds in [("ga, init=som", 2), ("ga, init=tree", 2), ("CMA-ES", None)]
        for size in (3, 5)
    }
    assert all(one.estimator.n_centers == one.size and not one.estimator.bias for one in found)
    assert (found[0].estimator.method, found[-1].estimator.method, found[-1].estimator.evaluations) == (
        "ga",
        "cma-es",
        9,
    )

    found = trials(
        TINY + "[methods.a]\nbasis = {power = 2}\nsearch.without = [[], 'tilt', ['views', 'tilt']]", tmp_path
    )
    assert [one.method for one in found] == ["a, without=none", "a, without=tilt", "a, without=views+tilt"]
    assert found[1].estimator.search.without == ["tilt"] and found[1].estimator.basis.power == 2


def test_a_files_columns_and_classes(tmp_path):
    pd.DataFrame({"kind": ["a", "b"] * 10, "x": np.sin(range(20)), "z": 1.5}).to_csv(tmp_path / "t.csv", index=False)
    head = 'problems = [{data = "t.csv", target = "kind", ignore = ["z"], test_rows = 4}]\n'
    (trial,) = trials(head + "[methods.ga]", tmp_path)
    assert trial.case.classes and list(trial.case.X) == ["x"] and trial.case.test_rows == 4
    with pytest.raises(InputError, match="numeric target"):
        trials(head + "[methods.cma-es]\nn_centers = 2", tmp_path)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("problems = [", "not TOML"),
        ("[methods.ga]", "list of problems"),
        (TINY, "table for each method"),
        (TINY + "seed = 1\n[methods.ga]", "Did you mean 'seeds'"),
        (TINY + "budget = 3\n[methods.ga]", "must be a table"),
        (TINY + "[methods.ga]\npopulation = 3", "Did you mean 'search.population'"),
        (TINY + "[methods.ga]\nsearch.mutation_rate = [0.1, 7]", "[methods.ga]: mutation_rate=7"),
        (TINY + "[methods.ga]\nn_centers = [4, 4]", "all different"),
        (TINY + "[methods.ga]\nrandom_state = 1", "no setting 'random_state'"),
        (TINY + "[methods.a]\nmethod = 'pso'", "particle-swarm"),
        (TINY + "[methods.cma-es]\nn_centers = 3\nsearch.elites = 1", "no setting 'search.elites'"),
        (TINY + "reference = 'b'\n[methods.a]", "names no method"),
        ("problems = ['sink']\n[methods.a]", "no file"),
        ("problems = [{data = 3}]\n[methods.a]", "data cannot be 3"),
    ],
)
def test_mistakes_are_named_before_anything_runs(rbfga, text, words):
    Path("a.toml").write_text(text)
    assert rbfga("study", "a.toml").refused(words)
    assert not Path("study-a").exists()


@pytest.mark.parametrize("file", sorted(ROOT.glob("studies/*.toml")), ids=lambda file: file.stem)
def test_the_examples_are_valid(rbfga, file):
    outcome = rbfga("study", file, "--check")
    assert outcome.status == 0 and "mackey-glass" in outcome.out


def test_holm_and_friedman_against_independent_answers():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])
    for seed in range(3):
        ranks = stats.rankdata(np.random.default_rng(seed).integers(4, size=(14, 4)), axis=1)
        p, difference = friedman_test(ranks)
        assert p == pytest.approx(stats.friedmanchisquare(*ranks.T).pvalue)
    assert difference == pytest.approx(2.569 * np.sqrt(4 * 5 / (6 * 14)), rel=1e-3)  # the tabulated q for four methods
    assert friedman_test(np.full((3, 2), 1.5))[0] == 1


def test_names_stay_text_in_latex(tmp_path):
    assert latex_text(r"[a] \input{b}_1 & 5%") == r"{[}a] \textbackslash{}input\{b\}\_1 \& 5\%"
    table = pd.DataFrame({"#": [r"[x] $^~\end{table} <é|>", "*", "a\n\nb"] * 20, "error": [1.0, np.inf, np.nan] * 20})
    body = "\n".join(latex(rows, "50% of_them", name, bold=[0]) for name, rows in [("a", table[:3]), ("b", table)])
    assert body.count(r"\begin{longtable}") == body.count(r"\end{table}") == 1
    start = r"\documentclass{article}\usepackage{booktabs,graphicx,longtable}\begin{document}"
    (tmp_path / "study.tex").write_text(f"{start}\n{body}\n\\end{{document}}", "utf-8")
    compiles(tmp_path)
