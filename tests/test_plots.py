import io
import subprocess
import sys
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.cbook import is_math_text

from rbfga import InputError, ModelFile, plots
from rbfga.cli.figures import accuracy_figures, model_figures
from rbfga.core.link import Link
from rbfga.network.encoding import Column
from rbfga.network.notation import Notation
from rbfga.plots.fit import RADIUS
from rbfga.plots.style import MOST_DOTS, label, panels, units_axis
from tests.networks import BASES, NETWORKS, mapped, numbers, random_network, rows_for, with_group


def edges(figure):
    (lines,) = [found for found in figure.axes[0].collections if hasattr(found, "get_segments")]
    return lines.get_segments()


def svg_text(figure):
    with matplotlib.rc_context({"svg.fonttype": "none"}), io.StringIO() as stream:
        figure.savefig(stream, format="svg")
        return stream.getvalue()


@pytest.mark.parametrize("basis", BASES, ids=str)
def test_outlines_lie_where_s_is_one_under_mix_and_warp(basis):
    network = random_network(numbers(2), [{"basis": basis, "units": 1, "warped": True, "mixed": True}])
    (group,) = network.groups
    points = np.vstack(edges(plots.fit_figure({"GA": network})))
    u, mix = mapped(group.input_map, points)
    steps = (u - group.centers) @ mix / group.radii
    assert len(points) > 50
    np.testing.assert_allclose((steps**2).sum(axis=1), 1, atol=0.01)


def test_one_input_shows_each_radius_as_a_span():
    network = with_group(random_network(numbers(1), [{"units": 1}]), centers=np.zeros((1, 1)), radii=np.ones((1, 1)))
    figure = plots.fit_figure({"GA": network})
    (span,), (group,) = edges(figure), network.groups
    np.testing.assert_allclose(span[:, 0], group.input_map.offset + group.input_map.scale * [-1, 1], atol=0.01)
    assert RADIUS in [text.get_text() for text in figure.legends[0].texts]


@pytest.mark.parametrize("inputs", [1, 2])
@pytest.mark.parametrize("outputs", [{}, {"targets": ("a", "b")}, {"classes": ("$a$", "b")}], ids=str)
def test_a_panel_a_network_on_rows_with_gaps(inputs, outputs):
    columns = (Column("gappy", (0.0,), had_gaps=True), *numbers(inputs - 1))
    networks = {name: random_network(columns, [{"units": units}], **outputs) for name, units in [("a", 3), ("b", 70)]}
    X = rows_for(networks["a"])
    text = svg_text(plots.fit_figure(networks, X, networks["a"].predict(X)))
    assert "a (3 units" in text
    assert "b (70 units" in text


@pytest.mark.parametrize("name", ["mix", "only categories"])
def test_fit_figure_refuses_what_has_no_picture(name):
    with pytest.raises(InputError, match="one or two numeric inputs"):
        plots.fit_figure({name: NETWORKS[name]})


def test_accuracy_figures_hold_the_right_points():
    y, predicted = np.array([1.0, 2, 3]), np.array([1.0, 2, 6])
    (axes,) = plots.predicted_figure(y, predicted).axes
    assert axes.collections[0].get_offsets().tolist() == [[1, 1], [2, 2], [3, 6]]
    assert axes.get_title() == "3 rows, RMSE 1.732"
    residuals = plots.residuals_figure(y, predicted).axes[0].collections[0].get_offsets()
    assert residuals.tolist() == [[1, 0], [2, 0], [6, -3]]


def test_many_rows_are_thinned_but_all_counted():
    (axes,) = plots.predicted_figure(np.zeros(50_000), np.ones(50_000)).axes
    assert len(axes.collections[0].get_offsets()) == MOST_DOTS
    assert axes.get_title() == "50,000 rows, RMSE 1"


def test_confusion_has_true_classes_in_rows_and_room_for_new_ones():
    axes = plots.confusion_figure(["a", "a", "b", "new"], ["a", "b", "b", "a"], ["a", "b"]).axes[0]
    assert axes.images[0].get_array().tolist() == [[0.5, 0.5, 0], [0, 1, 0], [1, 0, 0]]
    assert "50.0% misclassified" in axes.get_title()


HISTORY = {  # three islands, of which the last stops early
    "phase": ["evolve"] * 5 + ["final"],
    "island": [0, 0, 1, 1, 2, 0],
    "generation": [0, 1, 0, 1, 0, 2],
    "evaluations": [10, 13, 23, 27, 37, 40],
    "train_rmse": [9, 2, 8, 3, 4, 1],
    "best_fitness": [80, 4, 60, 9, 16, 1],
    "mean_fitness": [90, 40, 70, 30, 50, 1],
    "median_fitness": [85, 5, 65, 10, 20, 1],
}


def lines_of(figure):
    return {line.get_label(): line.get_xydata().tolist() for line in figure.axes[0].lines}


def test_convergence_lines_the_islands_up_by_generation():
    figure = plots.convergence_figure(HISTORY)
    assert lines_of(figure) == {"Champion": [[30, 8], [37, 3]], "Final network": [[40, 1]]}
    assert (figure.axes[0].get_yscale(), figure.axes[0].get_title()) == ("log", "Median and middle half of 3 islands")
    assert plots.convergence_figure(HISTORY, "log").axes[0].get_ylabel() == "Training RMSE of the target's log"
    with pytest.raises(InputError, match="history lacks"):
        plots.convergence_figure({"phase": ["a"]})


def test_convergence_leaves_out_a_final_error_on_another_scale():
    figure = dict(model_figures(ModelFile(replace(NETWORKS["plane"], link=Link("log")), history=HISTORY)))[
        "convergence"
    ]
    assert list(lines_of(figure)) == ["Champion"]


def test_fitness_shows_the_best_and_the_mean_or_else_the_median():
    assert lines_of(plots.fitness_figure(HISTORY)) == {
        "Best": [[0, 60], [1, 9]],
        "Population's mean": [[0, 70], [1, 40]],
    }
    without = plots.fitness_figure(HISTORY | {"mean_fitness": [None] * 6})
    assert lines_of(without)["Population's median"] == [[0, 65], [1, 10]]
    with pytest.raises(InputError, match="nothing evolved"):
        plots.fitness_figure(HISTORY | {"phase": ["final"] * 6})


def test_rows_that_were_held_out_twice_count_once():
    figures = accuracy_figures(NETWORKS["gaussian"], np.arange(4.0), np.arange(4.0), held_out=np.array([0, 1, 0, 1]))
    assert [figure.axes[0].get_title()[:30] for _, figure in figures] == ["2 held-out rows, 4 predictions"] * 2


@pytest.mark.parametrize("draw", [plots.predicted_figure, plots.residuals_figure])
def test_a_target_over_decades_has_a_log_axis_that_loses_no_prediction(draw):
    y = np.geomspace(1, 1e6, 20)
    axes = draw(y, np.r_[-5, y[1:]]).axes[0]
    assert (axes.get_xscale(), len(axes.collections[0].get_offsets())) == ("log", 19)
    assert axes.get_legend().texts[0].get_text() == "1 predicted below 0.5"
    assert draw(np.linspace(1e-6, 1, 20), np.zeros(20)).axes[0].get_xscale() == "linear"


def test_targets_that_are_left_out_are_counted():
    y = np.ones((2, 50))
    assert plots.predicted_figure(y, y, range(50)).get_suptitle() == "The first 12 of 50 targets"
    network = random_network(numbers(1), targets=tuple("abcdefg"))
    figure = plots.fit_figure({"": network}, output=None)
    assert [axes.get_ylabel() for axes in figure.axes] == list("abcdef")
    assert figure.get_suptitle() == "The first 6 of 7 targets"


def test_the_decision_boundary_lies_above_the_units_where_classes_tie():
    network = with_group(
        random_network(numbers(2), [{"units": 2}], classes=("a", "b")), centers=np.eye(2) - 0.5, weights=9 * np.eye(2)
    )
    axes = plots.fit_figure({"": network}).axes[0]
    boundary = max([*axes.collections, *axes.lines], key=lambda artist: artist.zorder)
    np.testing.assert_allclose(network.predict_proba(np.vstack(boundary.get_segments())), 0.5, atol=0.01)


def test_an_axis_of_dates_shows_dates():
    network = random_network((Column("day", (0.0,), notation=Notation("date")),))
    axes = plots.fit_figure({"": network}, [[43800], [45400]]).axes[0]
    assert {tick.get_text(): tick.get_position()[0] for tick in axes.get_xticklabels()}["2023"] == 44927


def test_the_front_has_room_for_no_units():
    figure, (axes,) = panels()
    units_axis(axes, [0, 1, 8])
    places = axes.transData.transform([(size, 0) for size in axes.get_xticks()])[:, 0]
    assert axes.get_xticks().tolist() == [0, 1, 8] and (np.diff(places) > figure.bbox.width / 20).all()


def test_a_pdf_has_no_type_3_font(tmp_path):
    plots.save(plots.relevance_figure({"a": 1.0}), tmp_path / "figure.pdf")
    content = (tmp_path / "figure.pdf").read_bytes()
    assert b"/FontFile2" in content and b"/Type3" not in content


def test_front_marks_the_chosen_network_even_without_error():
    front = [replace(random_network(groups=[{"units": n}]), held_out_error=error) for n, error in [(1, 3.0), (4, 0.0)]]
    (axes,) = plots.front_figure(front, front[1]).axes
    assert [line.get_xydata().tolist() for line in axes.lines] == [[[1, 3], [4, 0]], [[4, 0]]]
    assert axes.get_yscale() == "linear"


def test_names_stay_text():
    names = ["$x$", r"$\nonsense{$", "=1+1", "_hidden"]
    text = svg_text(plots.relevance_figure(dict.fromkeys(names, 0.25)))
    assert all(f">{name}<" in text for name in names)


@settings(derandomize=True, max_examples=200)
@given(st.text("$\\x{ \n\x1b", max_size=60))
def test_no_label_is_mathtext(text):
    assert not is_math_text(label(text))
    assert label(text).isprintable()


def test_save_chooses_the_format_by_suffix(tmp_path):
    figure = plots.relevance_figure({"a": 1.0})
    plots.save(figure, tmp_path / "figure.PDF")
    with pytest.raises(InputError, match=r"\.png"):
        plots.save(figure, tmp_path / "figure.doc")
    assert [path.read_bytes()[:4] for path in tmp_path.iterdir()] == [b"%PDF"]


def test_pyplot_is_never_imported():
    code = "import sys, rbfga.plots as p; p.relevance_figure({'a': 1}); print('matplotlib.pyplot' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
