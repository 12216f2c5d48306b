"""The page, used in headless Chromium and checked against the network and scikit-learn."""

import shutil
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from sklearn.linear_model import Ridge, RidgeCV

from rbfga import ModelFile, RBFRegressor, Search
from rbfga.explore import page
from rbfga.network.storage import Snapshot
from tests.networks import BASES, HOSTILE, MIXED, NETWORKS, SCORED, numbers, random_network, rows_for, with_group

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
    "one category": random_network(MIXED[1:2]),
    "constant": with_group(LINE, weights=np.zeros((5, 1))),
    "bare": replace(PLANE, coverage=None, errors=None, held_out_error=None, input_relevance=None),
}


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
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


def ridge_error(X, y, centers, radii, alpha):
    H = np.exp(-(((X[:, None] - centers) / radii) ** 2).sum(axis=2))
    left_out = RidgeCV([alpha], store_cv_results=True).fit(H, y).cv_results_
    return np.sqrt([np.mean((Ridge(alpha, solver="svd").fit(H, y).predict(H) - y) ** 2), left_out.mean()])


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
    network = with_group(replace(LINE, coverage=None), offset=np.array([1e9]), scale=np.array([0.25]))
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


@pytest.mark.parametrize("network", [LINE, PLANE], ids=["line", "plane"])
def test_the_playground_solves_as_ridge_does(visit, network):
    X, y = noisy_data(network)
    tab = visit(network, X, y)
    saved_error = np.sqrt(np.mean((network.predict(X) - y) ** 2))
    for doublings, power in [(0, -3), (-1, 0), (2, -8)]:
        tab.fill("#radius", str(doublings))
        tab.fill("#ridge", str(power))
        expected = ridge_error(X, y, network.centers, network.radii * 2.0**doublings, 10.0**power)
        assert figures(tab, "playground-errors") == pytest.approx([*expected, saved_error], rel=1e-5)


def test_a_centre_follows_the_pointer_and_the_keys(visit):
    network = random_network(numbers(2), [{"units": 1}])
    X, y = noisy_data(network)
    tab = visit(network, X, y)
    tab.fill("#ridge", "-2")
    before = figures(tab, "playground-errors")
    tab.locator(".handle").hover()
    box = tab.locator("#playground-plot").bounding_box()
    tab.mouse.down()
    tab.mouse.move(box["x"] + 2, box["y"] + 2, steps=3)
    while_held = figures(tab, "playground-errors")
    tab.mouse.up()
    assert while_held[:2] == pytest.approx(ridge_error(X, y, [[-2, 2]], network.radii, 0.01))
    tab.keyboard.press("ArrowRight")
    assert figures(tab, "playground-errors")[:2] == pytest.approx(ridge_error(X, y, [[-1.96, 2]], network.radii, 0.01))
    tab.click("#reset")
    tab.fill("#ridge", "-2")
    assert figures(tab, "playground-errors") == pytest.approx(before)


def test_more_units_fit_better_and_sliding_back_restores_them(visit):
    tab = visit(PLANE, *noisy_data(PLANE))
    errors = []
    for units in (5, 2, 30, 5):
        tab.fill("#units", str(units))
        errors.append(figures(tab, "playground-errors")[0])
        expect(tab.locator(".handle")).to_have_count(units)
    assert errors[1] > errors[0] == errors[3] > 3 * errors[2]


def test_the_playground_survives_more_units_than_rows(visit):
    tab = visit(LINE, [[0], [1], [1], [2]], [1, 2, 4, 5])
    tab.fill("#units", "20")
    tab.click("#kmeans")
    tab.fill("#ridge", "-13")
    assert figures(tab, "playground-errors")[0] == pytest.approx(np.sqrt(0.5))


def test_without_data_the_page_says_what_the_target_is(visit):
    tab = visit(SMALL_NETWORKS["plane"])
    expect(tab.locator("#playground")).to_contain_text("model's own surface is the target")
    assert figures(tab, "playground-errors")[0] < 1e-9
    expect(tab.locator("#replay")).to_be_hidden()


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


def test_a_fitted_model_replays_its_search(visit, tmp_path):
    X, y = noisy_data(PLANE)
    model = RBFRegressor(n_centers=6, search=Search(effort=0.02), random_state=0).fit(X, y)
    model.save(tmp_path / "model.json")
    saved = ModelFile.load(tmp_path / "model.json")
    tab = visit(saved.network, X, y, saved.replay)
    assert figures(tab, "playground-errors")[2] == pytest.approx(np.sqrt(np.mean((model.predict(X) - y) ** 2)))
    tab.fill("#frame", "0")
    assert figures(tab, "replay-facts") == pytest.approx(saved.replay[0].train_rmse)


@pytest.mark.parametrize("with_data", [False, True], ids=["no data", "data"])
@pytest.mark.parametrize("network", SMALL_NETWORKS.values(), ids=SMALL_NETWORKS)
def test_every_small_model_has_a_working_playground_on_a_phone(visit, network, with_data):
    X = rows_for(network)
    data = (X, network.predict(X)) if with_data else (None, None)
    tab = visit(network, *data, replay=(Snapshot("start", 0, 0.0, network),), width=PHONE)
    tab.fill("#units", "9")
    tab.press(".handle >> nth=0", "ArrowLeft")
    assert np.isfinite(figures(tab, "playground-errors")[0])
    tab.click("#kmeans")
    assert np.isfinite(figures(tab, "playground-errors")[0])
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE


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
