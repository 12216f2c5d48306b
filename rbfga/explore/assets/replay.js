// The search's snapshots, one after another.

const REPLAY_MILLISECONDS = 8000;

/** The plotted output's error in each snapshot: on the page's rows, or else as the model file records it. */
function snapshotErrors(networks) {
  if (content.targets) {
    const errors = networks.map((network) => errorOf((i) => network.at(rows[i])));
    return { name: errorName, errors, text: errorText };
  }
  if (content.replay.every(({ errors }) => errors.length)) {
    const errors = content.replay.map(({ errors }) => errors[state.output]);
    return { name: classes ? errorName : "Training RMSE", errors, text: errorText };
  }
  const name = targetNames.length > 1 ? "Training RMSE, all outputs" : "Training RMSE";
  return { name, errors: content.replay.map(({ error }) => error), text: numberText };
}

function drawErrorTrace({ name, errors, text }, frame) {
  const log = errors.every((error) => error > 0);
  const heights = log ? errors.map(Math.log10) : errors;
  const [low, high] = extent(heights);
  function tickAt(value) {
    const error = log ? 10 ** value : value;
    return { value, text: text(error, log ? (error * Math.min(1, high - low)) / 10 : (high - low) / 10) };
  }
  const ticks = [low, (low + high) / 2, high].filter((value) => log || value >= 0).map(tickAt);
  const up = { ...padded([low, high]), ticks, name: log ? `${name} (log)` : name };
  const ends = [1, heights.length].map((value) => ({ value, text: String(value) }));
  const plot = new Plot(
    byId("replay-errors"),
    { low: 0.5, high: heights.length + 0.5, ticks: ends, name: "snapshot" },
    up,
  );
  const pixels = heights.map((value, i) => [plot.x(i + 1), plot.y(value)]);
  plot.line(pixels, themed("muted"), 1);
  plot.line(pixels.slice(0, frame + 1), themed("accent"), 2.25);
  plot.dot(...pixels[frame], 5.5, themed("accent"), themed("card"));
}

/** Returns the function that draws the section. */
function setUpReplay() {
  const [section, slider, button] = ["replay", "frame", "play"].map(byId);
  const last = content.replay.length - 1;
  const networks = content.replay.map(({ network }) => networkFrom(network));
  const traces = []; // by output
  let timer;

  function draw() {
    const frame = slider.valueAsNumber;
    const [{ phase, generation }, network] = [content.replay[frame], networks[frame]];
    const trace = (traces[state.output] ??= snapshotErrors(networks));
    const plot = drawFit(section, network);
    for (const { x, y, beyond } of network.units.map((unit) => unitPixel(plot, unit))) {
      plot.dot(x, y, 5.5, ...(beyond ? ["#fff", themed("unit")] : [themed("unit"), "#fff"]));
    }
    drawErrorTrace(trace, frame);
    byId("replay-facts").replaceChildren(
      figure(trace.name, trace.text(trace.errors[frame]), trace.errors[frame]),
      figure("Units", String(network.units.length)),
      figure("Generation", String(generation)),
      figure("Phase", phase),
    );
  }

  function stop() {
    timer = clearInterval(timer);
    button.textContent = "Play";
  }

  function advance() {
    slider.stepUp();
    draw();
    if (slider.valueAsNumber === last) stop();
  }

  button.onclick = () => {
    if (timer) return stop();
    if (slider.valueAsNumber === last) slider.value = 0;
    draw();
    timer = setInterval(advance, Math.min(400, REPLAY_MILLISECONDS / last));
    button.textContent = "Pause";
  };
  const changed = oncePerFrame(draw);
  slider.oninput = () => {
    stop();
    changed();
  };
  Object.assign(slider, { max: last, value: last });
  section.hidden = false;
  return draw;
}
