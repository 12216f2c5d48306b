// The inputs' controls, the prediction, a curve for each input, and the map of two of them.

const FIRST_INPUTS = 12;
const SHOWN_CLASSES = 4;
const SLIDER_STEPS = 1000;

/** A drop-down, or a slider and a box. `show` brings them in line with `state.point`. */
function setterFor(axis, set) {
  if (axis.levels) {
    const select = fillSelect(element("select", { ariaLabel: axis.name }), axis.levels, 0);
    select.oninput = () => set(Number(select.value));
    return { controls: [select], show: (value) => (select.value = value) };
  }
  const step = (axis.high - axis.low) / SLIDER_STEPS;
  const slider = element("input", { type: "range", min: 0, max: SLIDER_STEPS, ariaLabel: axis.name });
  const box = element("input", { type: "number", step: "any", ariaLabel: axis.name });
  slider.oninput = () => set(rounded(axis, axis.low + step * slider.valueAsNumber));
  box.oninput = () => Number.isFinite(box.valueAsNumber) && set(box.valueAsNumber);
  function show(value) {
    slider.value = (value - axis.low) / step;
    slider.ariaValueText = value;
    if (document.activeElement !== box) box.value = value;
  }
  return { controls: [slider, box], show };
}

/** The digits shown in an input's box are exactly the value that is predicted at. */
const rounded = (axis, value) =>
  axis.levels ? value : Number(numberText(value, (axis.high - axis.low) / SLIDER_STEPS));

function inputCard(axis, changed) {
  let lastKnown = state.point[axis.index];
  const set = (value) => {
    state.point[axis.index] = value;
    changed();
  };
  const setter = setterFor(axis, set);
  const missing = element("input", { type: "checkbox", oninput: () => set(missing.checked ? NaN : lastKnown) });
  const share = content.relevance[axis.index];
  const canvas = element("canvas", { role: "img", ariaLabel: `The response to ${axis.name}` });
  const heading = element("div", { className: "bar" }, element("h3", {}, axis.name));
  if (share !== undefined && axes.length > 1)
    heading.append(element("small", {}, `relevance ${Math.round(100 * share)}%`));
  if (axis.had_gaps) heading.append(element("label", {}, missing, " missing"));
  const parts = [
    element("div", { className: "curve" }, canvas),
    element("div", { className: "setter" }, ...setter.controls),
  ];
  byId("inputs").append(element("div", { className: "card" }, heading, ...parts));

  function draw(samples, up, answer) {
    const value = state.point[axis.index];
    missing.checked = Number.isNaN(value);
    for (const control of setter.controls) control.disabled = missing.checked;
    if (!missing.checked) setter.show((lastKnown = value));
    const plot = new Plot(canvas, { ...axis, name: "" }, up);
    if (axes.length === 1) drawRowsOnCurve(plot);
    drawSweep(plot, samples);
    if (value !== settled(axis, value)) return;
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
  return { axis, draw };
}

function predictionFigures(answer) {
  if (!classes) {
    return answer.map((value, k) => {
      const [low, high] = extent(goal.targets.map((target) => target[k]));
      return figure(targetNames[k], numberText(value, (high - low) / 1000), value);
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

  const more = byId("all-inputs");
  more.onclick = () => {
    cards.push(...ranked.slice(cards.length, cards.length + 4 * FIRST_INPUTS).map((axis) => inputCard(axis, changed)));
    changed();
  };

  function draw() {
    more.hidden = cards.length === axes.length;
    more.textContent = `Show more inputs (${axes.length - cards.length} less relevant)`;
    const answer = saved.at(state.point);
    byId("prediction").replaceChildren(...predictionFigures(answer));
    const sweeps = cards.map(({ axis }) => sweep(saved, axis, state.point, axes.length > 2 ? 80 : 400));
    // One scale for all curves, so that a flat one looks flat.
    const heights = sweeps.flat().map((sample) => sample.answer[state.output]);
    const up = classes ? shareAxis() : padded(extent([...heights, ...targetRange()]));
    cards.forEach((card, i) => card.draw(sweeps[i], up, answer));
    drawPair?.();
  }
  return draw;
}
