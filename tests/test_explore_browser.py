"""The page, used in headless Chromium and checked against the network."""

import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from playwright.sync_api import expect

from rbfga import ModelFile, RBFRegressor, Search
from rbfga.explore import page
from rbfga.network.encoding import Column
from rbfga.network.notation import Notation
from rbfga.network.storage import Snapshot
from tests.browser import (  # noqa: F401
    LINE,
    PHONE,
    PLANE,
    SMALL_NETWORKS,
    box_values,
    figures,
    headless_chromium,
    noisy_data,
    page_opener,
    picture,
    redrawn,
)
from tests.networks import HOSTILE, NETWORKS, PERIODIC, numbers, random_network, rows_for, with_group


@pytest.mark.parametrize("name", ["categories and gaps", "text classes"])
def test_controls_move_the_prediction(visit, name):
    network = NETWORKS[name]
    answer = network.predict_proba if network.classes else network.predict
    tab = visit(network)
    before = picture(tab, "#inputs canvas >> nth=3")
    tab.get_by_role("slider", name="length").fill("750")
    tab.get_by_role("spinbutton", name="mass").fill("-2.345")
    tab.get_by_role("combobox", name="colour").select_option(label="green")
    tab.get_by_role("combobox", name="gear").select_option(label="3")
    assert figures(tab, "prediction") == pytest.approx(answer([1, "green", -2.345, 3]), abs=1e-12)
    assert picture(tab, "#inputs canvas >> nth=3") != before
    for box in tab.get_by_role("checkbox").all():
        box.check()
    assert figures(tab, "prediction") == pytest.approx(answer([None, None, -2.345, 3]), abs=1e-12)
    expect(tab.locator("#playground")).to_be_hidden()


def test_a_slider_resolves_a_small_spread_on_a_large_offset(visit):
    coverage = replace(LINE.coverage, low=np.array([1e9 - 0.5]), high=np.array([1e9 + 0.5]))
    network = with_group(replace(LINE, coverage=coverage), offset=np.array([1e9]), scale=np.array([0.25]))
    tab = visit(network)
    tab.get_by_role("slider", name="x0").fill("623")
    assert figures(tab, "prediction") == pytest.approx(network.predict([1e9 + 0.123]))


def test_every_output_is_shown_and_can_be_plotted(visit):
    network = NETWORKS["outputs"]
    tab = visit(network)
    assert figures(tab, "prediction") == pytest.approx(network.predict([0, 0.1, 0.2]))
    before = picture(tab, "#map-plot")
    tab.select_option("#output", label="c")
    assert picture(tab, "#map-plot") != before
    expect(tab.locator("#prediction .plotted span")).to_have_text(["c"])


def test_the_error_and_relevance_are_those_of_the_plotted_output(visit):
    pooled = replace(SMALL_NETWORKS["two outputs"], held_out_error=8330.0, input_relevance=np.array([0.4, 0.6]))
    own = {"target_errors": np.array([0.039, 11800]), "target_relevance": np.array([[0.9, 0.1], [0.25, 0.75]])}
    tab = visit(replace(pooled, **own))
    expect(tab.locator("#facts")).to_contain_text("held-out RMSE 0.039 for a")
    expect(tab.locator("#inputs small")).to_have_text(["relevance 90%", "relevance 10%"])
    tab.locator("#output").select_option(label="b")
    expect(tab.locator("#facts")).to_contain_text("held-out RMSE 11800 for b")
    expect(tab.locator("#inputs small")).to_have_text(["relevance 25%", "relevance 75%"])
    tab = visit(replace(pooled, target_errors=None, target_relevance=None))
    expect(tab.locator("#facts")).to_contain_text("held-out RMSE 8330 over all outputs")
    expect(tab.locator("#inputs small").first).to_have_text("relevance 40% over all outputs")


def test_many_inputs_come_most_relevant_first(visit):
    network = random_network(numbers(30))
    tab = visit(network)
    expect(tab.locator("#inputs h3")).to_have_count(12)
    tab.click("#all-inputs")
    expect(tab.locator("#inputs h3")).to_have_text(sorted(network.inputs, key=network.relevance.get, reverse=True))


def test_decision_regions_have_the_colour_of_the_predicted_class(visit):
    network = with_group(
        random_network(numbers(2), [{"units": 3}], classes=("a", "b", "c")),
        centers=np.array([[-1.0, 1], [1, 1], [0, -1]]),
        weights=20 * np.eye(3),
    )
    tab, canvas = visit(network), "#map-plot"
    swatches = tab.locator("#map .swatch").evaluate_all("(all) => all.map((i) => i.style.background.match(/\\d+/g))")
    size, seen = tab.locator(canvas).bounding_box(), set()
    for across, up in [(0.3, 0.23), (0.75, 0.23), (0.5, 0.73)]:
        x, y = round(across * size["width"]), round(up * size["height"])
        colour = tab.locator(canvas).evaluate(f"(c) => [...c.getContext('2d').getImageData({x}, {y}, 1, 1).data]")
        tab.click(canvas, position={"x": x, "y": y})
        redrawn(tab)
        label = network.predict([float(box.input_value()) for box in tab.get_by_role("spinbutton").all()])
        assert colour[:3] == pytest.approx(np.array(swatches[network.classes.index(label)], float), abs=4)
        seen.add(label)
    assert len(seen) == 3


def test_the_replay_steps_and_plays(visit):
    networks = [random_network(numbers(2), [{"units": units}]) for units in (2, 3, 5)]
    tab = visit(PLANE, replay=tuple(Snapshot("evolve", 10 * i, 1 / (1 + i), n) for i, n in enumerate(networks)))
    last = picture(tab, "#replay-plot")
    tab.fill("#frame", "1")
    expect(tab.locator("#replay-facts b")).to_have_text(["0.5", "3", "10", "evolve"])
    assert picture(tab, "#replay-plot") != last
    tab.click("#play")
    expect(tab.locator("#replay-facts b")).to_have_text(["0.333", "5", "20", "evolve"])
    expect(tab.locator("#play")).to_have_text("Play")


@pytest.fixture(scope="module")
def fitted():
    X, y = noisy_data(PLANE)
    y = np.c_[y, 100 * y**2]
    return RBFRegressor(n_centers=6, search=Search(effort=0.3), random_state=0).fit(X, y).model_file(), X, y


@pytest.mark.parametrize("with_data", [False, True], ids=["no data", "data"])
def test_each_snapshots_error_is_that_of_the_network_and_output_drawn(visit, fitted, with_data):
    saved, X, y = fitted
    X, y = (X[:50], y[:50]) if with_data else (X, y)
    tab = visit(saved.network, *((X, y) if with_data else (None, None)), saved.replay)
    assert len(saved.replay) > 2
    for frame, snapshot in enumerate(saved.replay):
        tab.select_option("#output", index=frame % 2)
        tab.fill("#frame", str(frame))
        errors = np.sqrt(np.mean((snapshot.network.predict(X) - y) ** 2, axis=0))
        assert figures(tab, "replay-facts") == pytest.approx(errors[frame % 2])


def test_after_back_the_prediction_is_for_what_the_controls_show(visit, tmp_path):
    network = SMALL_NETWORKS["two outputs"]
    tab = visit(network)
    tab.get_by_role("spinbutton", name="x0").fill("1.25")
    tab.select_option("#output", label="b")
    tab.fill("#units", "2")
    (tmp_path / "other.html").write_text("<p>Elsewhere")
    tab.goto((tmp_path / "other.html").as_uri())
    tab.go_back()
    assert figures(tab, "prediction") == pytest.approx(network.predict(box_values(tab)))
    expect(tab.locator("#prediction .plotted span")).to_have_text(tab.locator("#output :checked").text_content())
    expect(tab.locator(".handle")).to_have_count(int(tab.input_value("#units")))


def test_a_small_prediction_of_a_target_over_decades_keeps_its_digits(visit):
    network = replace(with_group(LINE, weights=np.zeros((5, 1))), intercept=np.array([1.234]))
    expect(visit(network, [[0], [1]], [1, 1e6]).locator("#prediction b")).to_have_text("1.23")


def test_a_blank_box_has_no_prediction_until_it_is_left(visit):
    tab = visit(PLANE)
    box = tab.get_by_role("spinbutton", name="x1")
    box.fill("1.5")
    box.fill("")
    assert not len(figures(tab, "prediction"))
    expect(tab.locator("#warning")).to_have_text("Enter a number for x1")
    box.blur()
    assert figures(tab, "prediction") == pytest.approx(PLANE.predict([box_values(tab)[0], 1.5]))
    expect(box).to_have_value("1.5")


def test_the_interval_and_the_warning_in_a_hole_are_the_librarys(visit):
    network = random_network(PERIODIC)
    hole = np.array([[1.0, 0, 0, 1, 0.5]])
    network = replace(network, coverage=replace(network.coverage, holes=hole, spacing=0.2))
    tab = visit(network)
    for point, is_outside in ([4.5, 1], True), ([-30.5, 1], False):
        for name, value in zip(network.inputs, point, strict=True):
            tab.get_by_role("spinbutton", name=name).fill(str(value))
        assert figures(tab, "prediction") == pytest.approx(network.predict(point))
        ends = tab.locator("#prediction small").get_attribute("title").split(" to ")
        assert np.array(ends, float) == pytest.approx(network.predict_interval(point))
        assert ("no row is near" in tab.locator("#warning").inner_text()) == network.outside(point) == is_outside


def test_inputs_beyond_the_training_data_are_named(visit):
    tab = visit(PLANE, [[0, 0], [0, 50]], [1, 2])  # the page's rows need not be training rows
    tab.get_by_role("slider", name="x0").fill("1000")
    redrawn(tab)
    expect(tab.locator("#warning")).to_be_empty()
    tab.get_by_role("spinbutton", name="x1").fill("40")
    expect(tab.locator("#warning")).to_have_text("Beyond the training data: x1")


def test_dates_are_dates_and_whole_numbers_stay_whole(visit):
    network = random_network(
        (Column("day", (45076.5,), notation=Notation("date"), whole=True), Column("year", (2008.029,), whole=True))
    )
    box = {"low": np.array([44000.0, 2000]), "high": np.array([46000.0, 2015])}
    network = with_group(
        replace(network, coverage=replace(network.coverage, **box)),
        offset=np.array([45000.0, 2008]),
        scale=np.array([500.0, 4]),
    )
    tab = visit(network)
    expect(tab.locator("input[type=date]")).to_have_value("2023-05-31")
    expect(tab.get_by_role("spinbutton", name="year")).to_have_value("2008")
    tab.fill("input[type=date]", "2023-01-01")
    tab.get_by_role("slider", name="year").press("ArrowRight")
    assert figures(tab, "prediction") == pytest.approx(network.predict([44927, 2009]))
    assert tab.evaluate("ticksOf(axes[0], 5).map((tick) => [tick.value, tick.text])")[2] == [44927, "2023"]


def test_on_a_phone_nothing_moves_with_the_class_and_no_names_read_alike(visit):
    regions = tuple(f"{way} England" for way in ("Northeast", "Northwest", "Southeast", "Southwest"))
    network = random_network(
        (*numbers(1), Column("region", (0.25,) * 4, regions)), classes=("a", "a very long name " * 3)
    )
    tab, seen = visit(network, width=PHONE), set()
    for winner in (0, 1):
        tab.evaluate(f"showAnswer([{1 - winner}, {winner}])")
        seen.add(tab.locator("#answer").bounding_box()["height"])
    assert len(seen) == 1
    names = tab.evaluate("new Plot(byId('map-plot'), ...axes).shortenedApart(ticksOf(axes[1], 9), 40)")
    assert len(set(names)) == 4


@pytest.mark.parametrize("name", ["hostile regressor", "hostile classifier"])
def test_names_and_labels_stay_text(visit, name):
    network = NETWORKS[name]
    X = rows_for(network)
    tab = visit(network, X, network.predict(X), width=PHONE)
    assert tab.locator("#inputs h3").all_text_contents() == list(network.inputs)
    assert tab.locator("#inputs option").all_text_contents() == list(HOSTILE)
    labels = "#map .legend span" if network.classes else "#prediction span"
    assert tab.locator(labels).all_text_contents() == list(HOSTILE)
    assert tab.evaluate("[window.broken, document.scripts.length, document.images.length]") == [None, 2, 0]
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE


def test_the_pages_policy_forbids_requests(browser):
    """The test's own server gives out the page, and then hears nothing more from it."""
    paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(page(ModelFile(LINE)).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server, browser.new_page() as tab:
        threading.Thread(target=server.handle_request, daemon=True).start()
        tab.goto(f"http://127.0.0.1:{server.server_port}/page")
        blocked = tab.evaluate("""new Promise((done) => {
            const directives = [];
            addEventListener("securitypolicyviolation", (event) => {
                if (directives.push(event.effectiveDirective) === 3) done(directives.sort());
            });
            setTimeout(() => done(directives), 10000);
            fetch("/fetch").catch(() => {});
            new Image().src = "/image";
            document.body.append(Object.assign(document.createElement("script"), { src: "/script" }));
        })""")
    assert blocked == ["connect-src", "img-src", "script-src-elem"]
    assert paths == ["/page"]
