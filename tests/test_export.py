"""Every export is compiled or run, in a process that cannot import rbfga where that applies."""

import itertools
import json
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rbfga import InputError, RBFClassifier, RBFNetwork, RBFRegressor, Search
from rbfga.export import SUFFIXES, export
from rbfga.network import process
from rbfga.network.encoding import Column, level_text
from tests.fits import regressor
from tests.networks import NETWORKS, category, random_network, rows_for, with_group

STRICT = ["-O2", "-Wall", "-Wextra", "-pedantic", "-Werror"]
LEVEL = 0.93
PYTHON_DRIVER = f"""
import json, runpy, sys
model, rows = runpy.run_path(sys.argv[1]), json.load(sys.stdin)
print(json.dumps([
    model["INPUTS"], model["predict"](rows), model["CLASSES"] and model["predict_proba"](rows), model["gradient"](rows),
    model["MODEL"]["coverage"] and model["outside"](rows),
    model["MODEL"]["errors"] and model["predict_interval"](rows, {LEVEL}),
]))
"""
JS_DRIVER = f"""
const model = require(process.argv[1]), rows = JSON.parse(require("fs").readFileSync(0, "utf8"));
const given = (name, ...more) => {{ try {{ return model[name](rows, ...more); }} catch {{ return null; }} }};
const answers = ["predict", "predictProba", "gradient", "outside"].map((name) => given(name));
console.log(JSON.stringify([model.inputs, ...answers, given("predictInterval", {LEVEL})]));
"""
# Reads NUL-terminated fields, each after a letter: n for a number, c for a category, g for a category's gap.
C_DRIVER = r"""
#include <stdio.h>
#include <stdlib.h>
#include "model.c"
static char input[1 << 22];
static void show(const double *values, int count) { while (count--) printf("%.17g%c", *values++, 0); }
int main(void) {
    char *field = input, *end = input + fread(input, 1, sizeof input, stdin);
    for (int i = 0; i < RBF_INPUTS; i++) printf("%s%c", rbf_input_names[i], 0);
    while (field < end) {
        double x[RBF_INPUTS], y[RBF_OUTPUTS], g[RBF_OUTPUTS * RBF_INPUTS], trust[1 + 2 * RBF_OUTPUTS] = {0};
        for (int i = 0; i < RBF_INPUTS; i++, field += strlen(field) + 1)
            x[i] = *field == 'n' ? atof(field + 1) : rbf_level(i, *field == 'g' ? NULL : field + 1);
        rbf_predict(x, y);
        rbf_gradient(x, g);
#if RBF_HAS_OUTSIDE
        trust[0] = rbf_outside(x);
#endif
#if RBF_HAS_INTERVAL
        static double work[RBF_WORK];
        rbf_interval(x, LEVEL, trust + 1, trust + 1 + RBF_OUTPUTS, work);
#endif
        show(y, RBF_OUTPUTS), show(g, RBF_OUTPUTS * RBF_INPUTS), show(trust, 1 + 2 * RBF_OUTPUTS);
#if RBF_CLASSIFIER
        printf("%s", rbf_output_names[rbf_classify(x)]);
#endif
        putchar(0);
    }
    return 0;
}
"""


def run(program, *arguments, stdin=b"", cwd=None):
    if shutil.which(program) is None:
        pytest.skip(f"{program} is not installed")
    done = subprocess.run([program, *arguments], input=stdin, capture_output=True, cwd=cwd)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def written(network, to, folder, name="model"):
    path = folder / (name + SUFFIXES[to])
    path.write_bytes(export(network, to))
    return path


def as_json(frame):
    return json.dumps(frame.astype(object).where(frame.notna(), None).to_numpy().tolist()).encode()


def through_python(network, frame, path):
    return json.loads(run(sys.executable, "-I", "-S", "-W", "error", "-c", PYTHON_DRIVER, path, stdin=as_json(frame)))


def through_js(network, frame, path):
    return json.loads(run("node", "-e", JS_DRIVER, path, stdin=as_json(frame)))


def through_c(network, frame, path):
    path.with_name("main.c").write_text(C_DRIVER)
    run("gcc", "-std=c99", *STRICT, f"-DLEVEL={LEVEL}", "main.c", "-o", "main", "-lm", cwd=path.parent)
    fields = [
        f"n{value}\0" if column.levels is None else "g\0" if pd.isna(value) else f"c{value}\0"
        for row in frame.itertuples(index=False)
        for column, value in zip(network.encoding.columns, row, strict=True)
    ]
    printed = run(path.with_name("main"), stdin="".join(fields).encode()).decode().split("\0")[:-1]
    names, table = printed[: frame.shape[1]], np.array(printed[frame.shape[1] :], object).reshape(len(frame), -1)
    outputs, each = len(network.intercept), 0 if network.flat else slice(None)
    y, g, outside, *bounds = np.hsplit(
        table[:, :-1].astype(float), np.cumsum([outputs, outputs * len(names), 1, outputs])
    )
    more = g.reshape(len(g), outputs, -1)[:, each], outside[:, 0], [side[:, each] for side in bounds]
    if network.classes is None:
        return names, y[:, each], None, *more
    labels = {level_text(label): label for label in network.classes}
    return names, [labels[text] for text in table[:, -1]], y, *more


def through_onnx(network, frame, path):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    feed = {
        "X": frame[names["X"]].to_numpy(float),
        "categories": frame[names["categories"]].fillna("").to_numpy(object),
    }
    results = session.run(None, {item.name: feed[item.name] for item in session.get_inputs()})
    return sorted(names["X"] + names["categories"], key=network.inputs.index), results[0].tolist(), results[-1]


THROUGH = {"python": through_python, "c": through_c, "js": through_js, "onnx": through_onnx}


def assert_export_matches(network, frame, to, folder, within=1e-9, widths_within=1e-7):
    names, predictions, probabilities, *more = THROUGH[to](network, frame, written(network, to, folder))
    expected = network.predict(frame)
    assert names == list(network.inputs)
    if network.classes is None:
        assert np.shape(predictions) == expected.shape
        assert (np.abs(predictions - expected) <= within * expected.std(axis=0)).all()
    else:
        assert predictions == expected.tolist()
        assert_allclose(probabilities, network.predict_proba(frame), atol=1e-9, rtol=0)
    if to == "onnx":
        return
    (gradient, outside, bounds), slopes = more, network.gradient(frame)
    assert np.shape(gradient) == slopes.shape
    assert (np.abs(gradient - slopes) <= 10 * within * np.abs(slopes).max()).all()
    if network.coverage is not None:
        assert list(outside) == network.outside(frame).tolist()
    if network.errors is not None and network.classes is None:
        lower, upper = network.predict_interval(frame, LEVEL)
        slack = widths_within * (upper - lower) + within * expected.std(axis=0)
        assert np.shape(bounds) == (2, *expected.shape)
        assert (np.abs(np.subtract(bounds, [lower, upper])) <= slack).all()


@pytest.mark.parametrize("to", SUFFIXES)
@pytest.mark.parametrize("network", NETWORKS.values(), ids=NETWORKS)
def test_an_export_predicts_as_the_network_does(network, to, tmp_path):
    assert_export_matches(network, rows_for(network), to, tmp_path)


@pytest.mark.parametrize("to", SUFFIXES)
def test_narrow_units_on_inputs_with_a_large_offset(to, tmp_path):
    network = random_network(groups=[{"mixed": True}])
    network = with_group(network, offset=np.full(3, 1e9), scale=np.full(3, 0.3), radii=np.full((5, 3), 1e-3))
    X = np.repeat(network.centers, 8, axis=0) + np.random.default_rng(0).normal(0, 2e-4, (40, 3))
    assert_export_matches(network, pd.DataFrame(X, columns=network.inputs), to, tmp_path)


@pytest.mark.parametrize("to", SUFFIXES)
@settings(derandomize=True, deadline=None, max_examples=6)
@given(
    st.lists(st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1), min_size=3, max_size=8, unique=True)
)
def test_any_text_stays_text(to, tmp_path_factory, texts):
    network = random_network((Column(texts[0], (0.0,)), category(texts[1], texts)), classes=tuple(texts))
    assert_export_matches(network, rows_for(network), to, tmp_path_factory.mktemp("text"))


@pytest.mark.parametrize("estimator", [RBFRegressor, RBFClassifier])
def test_a_fitted_model_is_exported_faithfully(estimator, tmp_path):
    frame = rows_for(NETWORKS["categories and gaps"], 150)
    y = np.sin(frame.length.fillna(0)) + (frame.colour == "red")
    model = estimator(n_centers=6, search=Search(effort=0.02), random_state=0)
    model.fit(frame, y if estimator is RBFRegressor else np.where(y > 0.3, "high", "low"))
    for to in SUFFIXES:
        assert_export_matches(model.network_, frame, to, tmp_path)


def fitted_surrogates():
    """Each has something that only a fit gives."""
    rng = np.random.default_rng(0)
    X = rng.uniform(-1.5, 1.5, (400, 2))
    y = np.sin(2 * X[:, 0]) + np.abs(X[:, 1])
    ring = np.hypot(*X.T) > 0.9
    noisy = y + rng.normal(size=400) * np.exp(X[:, 0])
    both, slopes = np.exp(np.c_[y, X[:, 1]][:9]), rng.normal(0, 0.1, (9, 2, 2))
    both[0, 1] = slopes[3, 0] = np.nan
    grid = np.indices((4, 5)).reshape(2, -1).T * 0.7 - 1.2
    return {
        "a hole, and uneven noise": regressor(6, method="two-stage").fit(X[ring], noisy[ring]),
        "updated": regressor(5).fit(X[:60] / 2, y[:60]).partial_fit(X[:30] / 4 + 1.5, y[:30]),
        "levels": RBFRegressor(method="exact", basis="matern32", tail="linear").fit(grid, np.sin(3 * grid).sum(axis=1)),
        "gradients": regressor(link="log", periods={0: np.pi}).fit(X[:9], both, gradients=slopes),
    }


def test_exports_carry_what_fits_know_of_their_errors(tmp_path, monkeypatch):
    networks = {name: model.network_ for name, model in fitted_surrogates().items()}
    hole = networks["a hole, and uneven noise"]
    assert hole.coverage.holes is not None and hole.errors.curves
    assert len(networks["updated"].groups) > 1 and networks["levels"].posterior.between.any()
    for network, to in itertools.product(networks.values(), SUFFIXES):
        assert_export_matches(network, rows_for(network), to, tmp_path, 1e-7, 1e-3)
    for name, value in {"WHOLE": 12, "LEAST_PATCH": 12}.items():
        monkeypatch.setattr(process, name, value)
    for name, to in itertools.product(("levels", "gradients"), ("python", "c", "js")):
        whole, network = networks[name], replace(networks[name])
        assert len(network.process.patches) > 2
        assert_export_matches(network, rows := rows_for(network, gaps=False), to, tmp_path, 1e-7, 1e-3)
        assert (network.predict_linked(rows)[1] >= 0.999 * whole.predict_linked(rows)[1]).all()


@pytest.mark.parametrize("name", ["categories-and-gaps", "updated"])
def test_version_1_files_export_whole(name, tmp_path):
    network = RBFNetwork.load(Path(__file__).with_name("models") / f"version-1-{name}.json")
    for to in SUFFIXES:
        assert_export_matches(network, rows_for(network), to, tmp_path)


@pytest.mark.parametrize("to", SUFFIXES)
def test_an_export_repeats_exactly(to, tmp_path):
    network, frame = (
        NETWORKS["periods"],
        pd.DataFrame({"angle": 0.25 + 1.5 * np.array([0, 1, -1, 2**40]), "speed": 1.0}),
    )
    assert len(set(THROUGH[to](network, frame, written(network, to, tmp_path))[1])) == 1


@pytest.mark.parametrize("to", ["python", "js"])
def test_numpy_labels_become_plain_literals(to, tmp_path):
    network = replace(NETWORKS["number classes"], classes=tuple(np.array([3, 4])))
    assert_export_matches(network, rows_for(network), to, tmp_path)


def test_the_python_export_takes_rows_in_every_form(tmp_path):
    network = NETWORKS["categories and gaps"]
    predict = runpy.run_path(written(network, "python", tmp_path))["predict"]
    frame = rows_for(network)
    frame["gear"] = pd.to_numeric(frame.gear, errors="coerce")
    expected = network.predict(frame)
    for rows in (frame.iloc[:, ::-1].convert_dtypes(), frame.to_numpy(), frame.to_dict("records")):
        assert_allclose(predict(rows), expected, atol=1e-12)
    for row in (frame.iloc[0], frame.iloc[0].tolist(), frame.iloc[0].to_dict()):
        assert predict(row) == pytest.approx(expected[0])
    for row, message in ([1, 2], "needs 4 values"), ({"mass": 1}, "lacks"), ([np.inf, "red", 1, 3], "finite"):
        with pytest.raises(ValueError, match=message):
            predict(row)


def test_the_js_export_takes_rows_in_every_form_and_runs_as_a_plain_script(tmp_path):
    network = random_network((Column("x", (0.0,)), category("on", ["False", "True"]), category("k", ["1e-05", "3"])))
    script = """
    require("vm").runInThisContext(require("fs").readFileSync(process.argv[1], "utf8").replace("typeof module", "0"));
    const attempt = (row) => { try { return rbfModel.predict(row); } catch (error) { return error.message; } };
    console.log(JSON.stringify([[0.5, true, 1e-5], {k: 3, on: false, x: "1"}, [1], {x: 1}, ["a", 1, 1]].map(attempt)));
    """
    results = json.loads(run("node", "-e", script, written(network, "js", tmp_path)))
    assert_allclose(results[:2], network.predict([[0.5, True, 1e-5], [1, False, 3]]))
    for message, expected in zip(results[2:], ["needs 3 values", "lacks", "finite"], strict=True):
        assert expected in message


def test_the_python_export_reads_cells_as_predict_does(tmp_path):
    network = random_network((Column("x", (0.0,)), category("on", ["FALSE", "TRUE"]), category("k", ["0.5", "3"])))
    predict = runpy.run_path(written(network, "python", tmp_path))["predict"]
    for code, level in (np.float32(3), "3"), (np.float16(0.5), "0.5"), (np.int8(3), "3"):
        expected = pytest.approx(network.predict([1, "TRUE", level]))
        assert predict([1, np.True_, code]) == expected and network.predict([1, True, code]) == expected
    for moment in np.datetime64(0, "ns"), pd.Timedelta(hours=1):
        with pytest.raises(ValueError, match="days since"):
            predict([moment, True, 3])


def test_the_js_export_neither_rounds_labels_nor_makes_up_numbers(tmp_path):
    network = random_network((Column("x", (0.0,)), category("k", ["01", "02"])), classes=(7, 2**53 + 1))
    script = """
    const model = require(process.argv[1]);
    const attempt = (row) => { try { return model.predictProba(row); } catch (error) { return error.message; } };
    console.log(JSON.stringify([model.classes.map(String), ...[[0, 1], [" ", 1], {x: new Date(), k: 1}].map(attempt)]));
    """
    labels, shares, *messages = json.loads(run("node", "-e", script, written(network, "js", tmp_path)))
    assert labels == ["7", "9007199254740993"] and all("finite" in message for message in messages)
    assert_allclose(shares, network.predict_proba([0, 1]))


def test_the_js_export_can_be_pasted_into_a_page():
    source = export(NETWORKS["hostile classifier"], "js").lower()
    assert b"</script" not in source
    assert b"<!--" not in source


@pytest.mark.parametrize("compiler", ["gcc", "g++"])
def test_two_c_exports_link_into_one_program(compiler, tmp_path):
    networks = {"a": NETWORKS["warped"], "b": NETWORKS["mix"]}
    for name, network in networks.items():
        run(compiler, *STRICT, f"-DRBF_PREFIX={name}_", "-c", written(network, "c", tmp_path, name), cwd=tmp_path)
    (tmp_path / "main.c").write_text("""#include <stdio.h>
        void a_predict(const double *, double *), b_predict(const double *, double *);
        int main(void) { double x[] = {1, 0, 1}, a, b; a_predict(x, &a); b_predict(x, &b); printf("%f %f", a, b); }""")
    run(compiler, "main.c", "a.o", "b.o", "-o", "main", "-lm", cwd=tmp_path)
    printed = [float(value) for value in run(tmp_path / "main").split()]
    assert_allclose(printed, [network.predict([1, 0, 1]) for network in networks.values()], atol=1e-6)


def test_bad_requests_name_the_remedy(monkeypatch):
    with pytest.raises(InputError, match="python, c, js, onnx"):
        export(NETWORKS["gaussian"], "rust")
    with pytest.raises(InputError, match="network_"):
        export(object(), "c")
    monkeypatch.delitem(sys.modules, "rbfga.export.graph", raising=False)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match="pip install onnx"):
        export(NETWORKS["gaussian"], "onnx")
