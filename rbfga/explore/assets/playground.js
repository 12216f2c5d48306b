// The playground's controls, and centres that can be dragged.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const TURNS = { PageDown: 1, PageUp: -1 };
const FIRST_UNITS = 4; // where the saved model has none
const DRAG_PIXELS = 3; // a shorter move is a click

const errorName = classes ? "Misclassified" : "RMSE";
const errorText = (error, resolution) =>
  classes && Number.isFinite(error) ? percent(error) : numberText(error, resolution);

function playgroundNote() {
  const target = content.surface
    ? "There are no measured targets here, so the saved model's own surface is the target."
    : `The target is the data (${counted(rows.length, "row")}).`;
  const method = classes
    ? "Classes are fitted by least squares on their indicators, so shades are not probabilities."
    : "";
  const thinned = saved.units.length > MOST_UNITS ? `It starts from ${MOST_UNITS} of the saved model's units.` : "";
  const left = tail ? `The saved model's ${tail} tail is left out.` : "";
  const scale = solvedLink === "identity" ? "" : `The weights are solved for the ${solvedLink} of the target.`;
  return [target, method, thinned, left, scale, "A hollow centre lies beyond the edge."].join(" ");
}

/** Returns the function that draws the section. */
function setUpPlayground() {
  const section = byId("playground");
  const [countSlider, radiusSlider, ridgeSlider] = ["units", "radius", "ridge"].map(byId);
  const problem = fittingProblem();
  const savedAnswers = goal.rows.map(saved.at);
  const savedError = () => errorOf((i) => savedAnswers[i]);
  const changed = oncePerFrame(draw);
  const handles = [];
  // Units beyond the slider's count are kept, so that sliding back restores them.
  let units, fit, plot;
  let selected = 0; // the one centre that Tab stops at

  const ridgeAt = (power) => (power === Number(ridgeSlider.min) ? 0 : 10 ** power);

  function startFromSaved() {
    units = saved.units.length ? savedUnits(problem) : kMeansUnits(problem, FIRST_UNITS);
    countSlider.value = units.length;
    radiusSlider.value = 0;
    // The strongest ridge that fits about as closely as the saved model does.
    const closeEnough = (power) => fitUnits(problem, units, 1, ridgeAt(power)).error <= 1.05 * savedError();
    ridgeSlider.value = [-2, -6].find(closeEnough) ?? ridgeSlider.min;
  }

  function move(j, values) {
    units[j] = placed(units[j], features(axes.map((axis, i) => settled(axis, values[i]))));
    changed();
  }

  /** Handles overlap, so a press takes the nearest centre, whichever is on top. */
  function grab(press) {
    const gaps = handles.map((handle) => {
      const { left, top, width, height } = handle.getBoundingClientRect();
      return Math.hypot(left + width / 2 - press.clientX, top + height / 2 - press.clientY);
    });
    const j = largest(gaps.map((gap) => -gap));
    let dragging = false;
    press.preventDefault();
    handles[j].focus({ preventScroll: true });
    handles[j].setPointerCapture(press.pointerId);
    handles[j].onpointermove = (event) => {
      if (!handles[j].hasPointerCapture(event.pointerId)) return;
      dragging ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > DRAG_PIXELS;
      if (dragging) move(j, plot.under(event));
    };
  }

  function addHandle(j) {
    const handle = element("button", { className: "handle", ariaLabel: `Centre ${j + 1}`, onblur: changed });
    handle.onpointerdown = grab;
    handle.onfocus = () => {
      selected = j;
      changed();
    };
    handle.onkeydown = (event) => {
      if (Object.hasOwn(TURNS, event.key)) {
        event.preventDefault();
        handles.at((j + TURNS[event.key]) % handles.length).focus();
      }
      if (!Object.hasOwn(ARROWS, event.key)) return;
      event.preventDefault();
      const point = pointAt(units[j].place);
      const step = (axis) => ARROWS[event.key][axis.index] * (axis.levels ? 1 : (axis.high - axis.low) / 100);
      move(
        j,
        axes.map((axis) => settled(axis, point[axis.index]) + step(axis)),
      );
    };
    handles.push(handle);
    byId("playground-picture").append(handle);
  }

  function draw() {
    const count = countSlider.valueAsNumber;
    const [stretch, ridge] = [2 ** radiusSlider.valueAsNumber, ridgeAt(ridgeSlider.valueAsNumber)];
    if (count > units.length) {
      const places = withMorePlaces(
        problem,
        units.map(({ place }) => place),
        count,
        fit.needs,
      );
      units.push(...places.slice(units.length).map((place) => newUnit(problem, place, count)));
    }
    fit = fitUnits(problem, units.slice(0, count), stretch, ridge);
    plot = drawFit(section, fit.network, fit.network.units[handles.indexOf(document.activeElement)]);

    while (handles.length < count) addHandle(handles.length);
    for (const handle of handles.splice(count)) handle.remove();
    handles.forEach((handle, j) => {
      const { x, y, beyond } = unitPixel(plot, units[j]);
      Object.assign(handle.style, { left: `${x}px`, top: `${y}px` });
      handle.tabIndex = j === Math.min(selected, count - 1) ? 0 : -1;
      handle.classList.toggle("beyond", beyond);
    });

    byId("units-value").value = count;
    byId("radius-value").value = `\u00d7 ${numberText(stretch)}`;
    byId("ridge-value").value = numberText(ridge, ridge / 10);
    const errors = [
      [errorName, fit.error],
      ["Leave-one-out", fit.leftOutError],
    ];
    if (!content.surface) errors.push(["Saved model", savedError()]);
    byId("playground-errors").replaceChildren(...errors.map(([name, error]) => figure(name, errorText(error), error)));
  }

  section.hidden = false;
  byId("playground-note").textContent = playgroundNote();
  countSlider.max = clamp(2 * saved.units.length, 48, MOST_UNITS);
  for (const slider of [countSlider, radiusSlider, ridgeSlider]) slider.oninput = changed;
  byId("reset").onclick = () => {
    startFromSaved();
    changed();
  };
  byId("kmeans").onclick = () => {
    units = kMeansUnits(problem, countSlider.valueAsNumber);
    changed();
  };
  startFromSaved();
  return draw;
}
