"""The page, used in headless Chromium and checked against the network and scikit-learn."""

import shutil
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from sklearn.linear_model import Ridge, RidgeCV

from rbfga import ModelFile, RBFRegressor, Search, plots
from rbfga.core.link import Link
from rbfga.explore import page
from rbfga.network.encoding import Column
from rbfga.network.notation import Notation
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


def test_the_playground_solves_on_the_links_scale_and_draws_no_tail(visit):
    X, y = noisy_data(PLANE)
    network = replace(with_group(PLANE, linear=np.ones((2, 1))), link=Link("log"))
    tab = visit(network, X, np.exp(y))
    tab.fill("#ridge", "-2")
    H = np.exp(-(((X[:, None] - network.centers) / network.radii) ** 2).sum(axis=2))
    expected = np.exp(Ridge(0.01).fit(H, y).predict(H))
    assert figures(tab, "playground-errors")[0] == pytest.approx(np.sqrt(np.mean((expected - np.exp(y)) ** 2)))
    drawn = "rows.map(fitUnits(fittingProblem(), saved.units, 1, 0.01).network.at).flat()"
    assert tab.evaluate(drawn) == pytest.approx(expected)
    expect(tab.locator("#facts")).to_contain_text("linear taillog link")


def test_a_model_without_units_has_a_page_and_a_figure(visit):
    none = {"centers": np.empty((0, 2)), "radii": np.empty((0, 2)), "weights": np.empty((0, 1))}
    network = with_group(PLANE, linear=np.ones((2, 1)), **none)
    tab = visit(network, replay=(Snapshot("final", 0, 1.0, network),))
    assert figures(tab, "prediction") == pytest.approx(network.predict(box_values(tab)))
    expect(tab.locator(".handle")).to_have_count(4)
    assert plots.fit_figure({"": network}).axes[0].get_title() == "0 units, linear tail"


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


@pytest.fixture(scope="module")
def fitted():
    X, y = noisy_data(PLANE)
    y = np.c_[y, 100 * y**2]
    return RBFRegressor(n_centers=6, search=Search(effort=0.1), random_state=0).fit(X, y).model_file(), X, y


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


def box_values(tab):
    return [float(box.input_value()) for box in tab.get_by_role("spinbutton").all()]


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


def test_the_keyboard_passes_the_centres_in_one_stop_and_no_control_is_covered(visit):
    tab = visit(PLANE, width=PHONE)
    tab.focus(".handle >> nth=0")
    tab.keyboard.press("PageUp")
    expect(tab.get_by_role("button", name="Centre 5")).to_be_focused()
    tab.keyboard.press("PageDown")
    redrawn(tab)
    tab.keyboard.press("Tab")
    expect(tab.locator("#units")).to_be_focused()

    tab = visit(random_network(numbers(8)), width=PHONE)
    tab.get_by_role("spinbutton").last.focus()
    tab.evaluate("scrollBy(0, document.activeElement.getBoundingClientRect().top - 300)")
    for _ in range(12):
        tab.keyboard.press("Shift+Tab")
        bar = tab.locator("#answer").bounding_box()
        assert tab.locator(":focus").bounding_box()["y"] >= bar["y"] + bar["height"]


def test_a_press_takes_the_nearest_centre_and_a_click_moves_none(visit):
    network = with_group(random_network(numbers(1), [{"units": 3}]), centers=np.array([[0.0], [0.1], [3]]))
    tab = visit(network, *noisy_data(network), width=PHONE)
    before = figures(tab, "playground-errors")
    for name in "Centre 1", "Centre 2", "Centre 3":
        centre = tab.get_by_role("button", name=name)
        centre.hover(force=True)
        box = centre.bounding_box()
        tab.mouse.down()
        tab.mouse.move(box["x"] + box["width"] / 2 - 1, box["y"] + box["height"] / 2)
        tab.mouse.up()
        expect(centre).to_be_focused()
    expect(tab.locator(".handle.beyond")).to_have_count(1)
    assert figures(tab, "playground-errors").tolist() == before.tolist()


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


def test_k_means_keeps_the_ridge_and_no_ridge_draws_no_rounding_noise(visit):
    tab = visit(LINE, *noisy_data(LINE))
    tab.fill("#ridge", "-4")
    tab.fill("#units", "40")
    tab.click("#kmeans")
    expect(tab.locator("#ridge")).to_have_value("-4")
    wiggles = tab.evaluate("""[8, 16, 32, 64].flatMap((stretch) => {
        const problem = fittingProblem();
        const { network } = fitUnits(problem, kMeansUnits(problem, 40), stretch, 0);
        const at = (x) => network.at([x])[0];
        return upTo(50).map((i) => Math.abs(at(i / 50) - at(i / 50 + 1e-9)));
    })""")
    assert max(wiggles) < 1e-4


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
