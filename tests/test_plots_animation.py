"""The centres moving, from Python and the command line."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from rbfga import InputError, ModelFile, plots
from rbfga.network.storage import Snapshot
from rbfga.plots.animation import frames
from tests.commands import rbfga_in_empty_folder  # noqa: F401
from tests.networks import numbers, random_network


def evolved(inputs):
    networks = [random_network(numbers(inputs), [{"units": units}]) for units in (2, 70, 3)]
    return ModelFile(networks[-1], replay=tuple(Snapshot("evolve", 5 * i, 1.0, one) for i, one in enumerate(networks)))


@pytest.mark.parametrize("inputs", [1, 2])
def test_each_frame_has_its_snapshots_centres_on_the_same_axes(inputs):
    model, views = evolved(inputs), set()
    for snapshot, figure in zip(model.replay, frames(model), strict=True):
        axes = figure.axes[0]
        (centres,) = [line for line in axes.lines if line.get_label() == "Centre"]
        np.testing.assert_allclose(centres.get_xydata()[:, :inputs], snapshot.network.centers)
        assert axes.get_title().startswith(f"Generation {snapshot.generation} (")
        views.add((axes.get_xlim(), axes.get_ylim(), len(figure.legends[0].texts)))
    assert len(views) == 1


def test_a_pdf_has_a_page_a_snapshot(tmp_path):
    plots.save_animation(evolved(1), tmp_path / "centres.pdf")
    assert len(re.findall(rb"/Type /Page\b", (tmp_path / "centres.pdf").read_bytes())) == 3


def test_plot_writes_a_gif(rbfga):
    evolved(1).save("m.json")
    outcome = rbfga("plot", "m.json", "--animate", "centres.gif")
    assert outcome.status == 0, outcome.err
    with Image.open(Path("centres.gif")) as film:
        assert film.n_frames == 3


@pytest.mark.parametrize(
    ("model", "name", "message"),
    [
        (evolved(1), "a.mp4", r"\.gif or \.pdf"),
        (evolved(3), "a.gif", "one or two numeric inputs"),
        (ModelFile(evolved(1).network), "a.gif", "no snapshots"),
        (evolved(1).network, "a.gif", "model_file"),
    ],
)
def test_what_cannot_be_animated_is_refused(model, name, message, tmp_path):
    with pytest.raises(InputError, match=message):
        plots.save_animation(model, tmp_path / name)
    assert not list(tmp_path.iterdir())
