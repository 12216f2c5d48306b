"""Opening the page in headless Chromium, and reading it."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from rbfga import ModelFile
from rbfga.explore import page
from tests.networks import BASES, MIXED, PERIODIC, SCORED, numbers, random_network, rows_for, with_group

PHONE = 360
LINE, PLANE = random_network(numbers(1)), random_network(numbers(2))
SMALL_NETWORKS = {
    "line": LINE,
    "plane": random_network(numbers(2), [{"basis": basis, "warped": True, "mixed": True} for basis in BASES[:3]]),
    "two outputs": random_network(numbers(2), targets=("a", "b")),
    "classes on a line": random_network(numbers(1), classes=(False, True)),
    "number and category": random_network(MIXED[:2]),
    "classes of categories": random_network(MIXED[1::2], classes=("ant", "bee", "cat")),
    "scored levels": random_network(SCORED),
    "a period": random_network(PERIODIC[:1]),
    "a period and a number": random_network(PERIODIC),
    "one category": random_network(MIXED[1:2]),
    "constant": with_group(LINE, weights=np.zeros((5, 1))),
    "bare": replace(PLANE, coverage=None, errors=None, held_out_error=None, input_relevance=None),
}


@pytest.fixture(scope="module", name="browser")
def headless_chromium():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(name="visit")
def page_opener(browser, tmp_path):
    """Opens a model's page from a file. Any error or request fails the test."""
    tab, complaints = browser.new_page(), []
    tab.set_default_timeout(20_000)
    tab.on("pageerror", lambda error: complaints.append(error.stack))
    tab.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    tab.on("request", lambda request: request.is_navigation_request() or complaints.append(request.url))

    def open_page(network, X=None, y=None, replay=(), width=1100):
        path = tmp_path / "page.html"
        path.write_text(page(ModelFile(network, replay=replay), X, y))
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(path.as_uri())
        return tab

    yield open_page
    tab.close()
    assert complaints == []


def redrawn(tab):
    tab.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def figures(tab, readout):
    """The unrounded numbers of a readout."""
    redrawn(tab)
    titles = tab.locator(f"#{readout} b[title]").evaluate_all("(all) => all.map((b) => b.title)")
    return np.array(titles, dtype=float)


def picture(tab, canvas):
    redrawn(tab)
    return tab.locator(canvas).evaluate("(canvas) => canvas.toDataURL()")


def noisy_data(network, count=120):
    X = rows_for(network, count, gaps=False).to_numpy()
    return X, np.sin(2 * X).sum(axis=1) + np.random.default_rng(0).normal(0, 0.1, count)


def box_values(tab):
    return [float(box.input_value()) for box in tab.get_by_role("spinbutton").all()]
