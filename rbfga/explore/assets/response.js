// The inputs' controls, the prediction, a curve for each input, and the map of two of them.

const FIRST_INPUTS = 12;
const SHOWN_CLASSES = 4;
const SLIDER_STEPS = 1000;

/** The least change that an input's slider makes. */
function stepOf({ low, high, whole, kind }) {
  const step = (high - low) / SLIDER_STEPS;
  if (whole) return Math.max(1, Math.round(step));
  return kind === "date" ? [1, 1 / 1440].find((unit) => unit <= step) ?? 1 / 86400 : step;
}

/** A box for a number or a date, with functions from its contents to the input's value and back. */
function boxFor(axis) {
  const box = element("input", { className: "box", type: "number", step: "any", ariaLabel: axis.name });
  if (axis.kind !== "date") return { box, read: () => box.valueAsNumber, write: (value) => (box.value = value) };
  box.type = axis.whole ? "date" : "datetime-local";
  const write = (value) => (box.valueAsNumber = momentOf(value));
  return { box, read: () => dayNumber(box.valueAsNumber), write };
}

/** A drop-down, or a slider and a box. `show` brings them in line with `state.point`. */
function setterFor(axis, set, changed) {
  if (axis.levels) {
    const select = fillSelect(element("select", { ariaLabel: axis.name }), axis.levels, 0);
    select.oninput = () => set(Number(select.value));
    return { controls: [select], show: (value) => (select.value = value), isBlank: () => false };
  }
  const step = stepOf(axis);
  const low = axis.whole ? Math.ceil(axis.low) : axis.low;
  const max = Math.floor((axis.high - low) / step + 1e-6);
  const slider = element("input", { type: "range", min: 0, max, ariaLabel: axis.name });
  const { box, read, write } = boxFor(axis);
  const isBlank = () => document.activeElement === box && !Number.isFinite(read());
  slider.oninput = () => set(rounded(axis, low + step * slider.valueAsNumber));
  box.oninput = () => (Number.isFinite(read()) ? set(read()) : changed());
  box.onblur = changed; // a blank box gets its last value back
  function show(value) {
    slider.value = (value - low) / step;
    slider.ariaValueText = axis.kind === "date" ? dateText(value, Math.min(step, 1)) : value;
    if (document.activeElement !== box) write(value);
    box.ariaInvalid = isBlank();
  }
  return { controls: [slider, box], show, isBlank };
}

/** The digits shown in an input's box are exactly the value that is predicted at. */
function rounded(axis, value) {
  if (axis.levels || axis.whole) return Math.round(value);
  const step = stepOf(axis);
  return axis.kind === "date" ? dayNumber(momentOf(Math.round(value / step) * step)) : Number(numberText(value, step));
}

function inputCard(axis, changed) {
  let lastKnown = state.point[axis.index];
  const set = (value) => {
    state.point[axis.index] = value;
    changed();
  };
  const setter = setterFor(axis, set, changed);
  const missing = element("input", { type: "checkbox", oninput: () => set(missing.checked ? NaN : lastKnown) });
  const relevance = element("small", {});
  const canvas = element("canvas", { role: "img", ariaLabel: `The response to ${axis.name}` });
  const heading = element("div", { className: "bar" }, element("h3", {}, axis.name));
  if (axis.kind === "time") heading.append(element("small", {}, "in hours"));
  if (content.relevance.length > 1) heading.append(relevance);
  if (axis.had_gaps) heading.append(element("label", {}, missing, " missing"));
  const parts = [
    element("div", { className: "curve" }, canvas),
    element("div", { className: "setter" }, ...setter.controls),
  ];
  byId("inputs").append(element("div", { className: "card" }, heading, ...parts));

  function draw(samples, interval, up, answer) {
    const own = content.targetRelevance?.[state.output];
    relevance.textContent = `relevance ${Math.round(100 * (own ?? content.relevance)[axis.index])}%${own ? "" : OVER_ALL}`;
    const value = state.point[axis.index];
    missing.checked = Number.isNaN(value);
    for (const control of setter.controls) control.disabled = missing.checked;
    if (!missing.checked) setter.show((lastKnown = value));
    const plot = new Plot(canvas, { ...axis, name: "" }, up);
    if (axes.length === 1) drawRowsOnCurve(plot);
    drawBand(plot, interval);
    drawSweep(plot, samples);
    if (!answer || value !== settled(axis, value)) return;
    const k = classes ? largest(answer) : state.output;
    plot.line(
      [
        [plot.x(value), plot.top],
        [plot.x(value), plot.bottom],
      ],
      themed("muted"),
      1,
      [3, 3],
    );
    plot.dot(plot.x(value), plot.y(answer[k]), 5.5, classes ? css(classColour(k)) : themed("accent"), themed("card"));
  }
  return { axis, draw, isBlank: setter.isBlank };
}

function predictionFigures(answer) {
  if (!classes) {
    const interval = intervalAt(state.point);
    return answer.map((value, k) => {
      const range = extent(goal.targets.map((target) => target[k]));
      const ends = interval?.map((side) => side[k]);
      // With enough digits to tell the bounds apart.
      const parts = ends ? clamp((10 * (range[1] - range[0])) / (ends[1] - ends[0]) || 0, 1000, 1e5) : 1000;
      const text = (number) => targetText(targetKind(k), number, range, parts);
      const shown = figure(targetNames[k], text(value), value);
      if (ends) shown.append(element("small", { title: ends.join(" to ") }, `${100 * LEVEL}%: ${ends.map(text).join(" to ")}`));
      return shown;
    });
  }
  const likeliest = upTo(classes.length)
    .sort((a, b) => answer[b] - answer[a])
    .slice(0, SHOWN_CLASSES);
  const shares = likeliest
    .toSorted((a, b) => a - b)
    .map((k) => figure([swatch(classColour(k)), String(classes[k])], percent(answer[k]), answer[k]));
  return [figure(targetNames[0], String(classes[likeliest[0]])), ...shares];
}

/** `blank` is an input whose box holds no value. Nothing is predicted then, but the readout keeps its size. */
function showAnswer(answer, blank) {
  const [readout, warning] = ["prediction", "warning"].map(byId);
  readout.replaceChildren(...predictionFigures(answer));
  readout.children[state.output].classList.add("plotted");
  readout.classList.toggle("classes", classes !== null);
  readout.style.setProperty("--shares", readout.children.length - 1);
  for (const value of blank ? readout.querySelectorAll("b") : []) value.replaceWith(element("b", {}, "\u2013"));
  for (const ends of blank ? readout.querySelectorAll("small") : []) ends.replaceWith(element("small", {}, "\u2013"));
  const wanted = blank?.kind === "date" ? "a date" : "a number";
  warning.title = warning.textContent = blank ? `Enter ${wanted} for ${blank.name}` : doubtAbout(state.point);
}

/** Returns the function that draws the map. */
function setUpMap(first, second, changed) {
  const selects = [byId("map-across"), byId("map-up")];
  let pair = [first, second].sort((a, b) => a.index - b.index);
  let plot;
  selects.forEach((select, side) => {
    fillSelect(
      select,
      axes.map(({ name }) => name),
      0,
    ).parentElement.hidden = axes.length === 2;
    select.oninput = () => {
      pair = axes[select.value] === pair[1 - side] ? pair.toReversed() : pair.with(side, axes[select.value]);
      changed();
    };
  });
  byId("map-plot").onclick = (event) => {
    plot.under(event).forEach((value, i) => (state.point[pair[i].index] = rounded(pair[i], settled(pair[i], value))));
    changed();
  };
  byId("map").hidden = false;
  byId("map-title").textContent = classes ? "Decision regions" : "Response surface";
  byId("map-note").textContent = [
    "Click to move the inputs there.",
    axes.length > 2 ? "The other inputs stay as they are set above." : "",
    rows.length ? `Dots are rows of the data${axes.length > 2 ? ", whatever their other inputs" : ""}.` : "",
  ].join(" ");

  return () => {
    selects.forEach((select, side) => (select.value = pair[side].index));
    plot = new Plot(byId("map-plot"), ...pair);
    const range = drawMap(plot, saved, state.point, axes.length === 2 ? targetRange() : undefined);
    drawRowsOnMap(plot, range);
    drawLegend(byId("map"), range);
    plot.dot(plot.x(state.point[pair[0].index]), plot.y(state.point[pair[1].index]), 7, "#1b2430", "#fff");
  };
}

/** Returns the function that draws the section. */
function setUpResponse() {
  const changed = oncePerFrame(draw);
  state.point = axes.map((axis) => rounded(axis, settled(axis, state.point[axis.index])));
  const ranked = axes.toSorted((a, b) => (content.relevance[b.index] ?? 0) - (content.relevance[a.index] ?? 0));
  const cards = (axes.length > FIRST_INPUTS ? ranked.slice(0, FIRST_INPUTS) : axes).map((axis) =>
    inputCard(axis, changed),
  );
  const numbersFirst = ranked.toSorted((a, b) => Boolean(a.levels) - Boolean(b.levels));
  const drawPair = axes.length > 1 ? setUpMap(numbersFirst[0], numbersFirst[1], changed) : undefined;

  byId("band-note").hidden = !band(cards[0].axis, state.point, 1 / cards.length).length;
  const more = byId("all-inputs");
  more.onclick = () => {
    cards.push(...ranked.slice(cards.length, cards.length + 4 * FIRST_INPUTS).map((axis) => inputCard(axis, changed)));
    changed();
  };

  function draw() {
    more.hidden = cards.length === axes.length;
    more.textContent = `Show more inputs (${axes.length - cards.length} less relevant)`;
    const answer = saved.at(state.point);
    const blank = cards.find((card) => card.isBlank())?.axis;
    showAnswer(answer, blank);
    const sweeps = cards.map(({ axis }) => sweep(saved, axis, state.point, axes.length > 2 ? 80 : 400));
    const bands = cards.map(({ axis }) => band(axis, state.point, 1 / cards.length));
    // One scale for all curves, so that a flat one looks flat.
    const heights = sweeps.flat().map((sample) => sample.answer[state.output]);
    const [low, high] = extent([...heights, ...targetRange()]);
    // A band may widen that scale, but not flatten the curves.
    const ends = bands.flat().flatMap(({ ends }) => ends.map((end) => clamp(end, 1.5 * low - high / 2, 1.5 * high - low / 2)));
    const up = classes ? shareAxis() : { ...padded(extent([low, high, ...ends])), kind: targetKind(state.output) };
    cards.forEach((card, i) => card.draw(sweeps[i], bands[i], up, blank ? null : answer));
    drawPair?.();
  }
  return draw;
}
