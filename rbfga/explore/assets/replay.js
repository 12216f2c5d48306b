// The search's snapshots, one after another.

const REPLAY_MILLISECONDS = 8000;

function drawErrorTrace(frame) {
  const logs = content.replay.map(({ error }) => Math.log10(Math.max(error, 1e-16)));
  const [low, high] = extent(logs);
  const tickAt = (value) => ({ value, text: numberText(10 ** value, (10 ** value * Math.min(1, high - low)) / 10) });
  const up = { ...padded([low, high]), ticks: [low, (low + high) / 2, high].map(tickAt), name: "training RMSE (log)" };
  const ends = [1, logs.length].map((value) => ({ value, text: String(value) }));
  const plot = new Plot(
    byId("replay-errors"),
    { low: 0.5, high: logs.length + 0.5, ticks: ends, name: "snapshot" },
    up,
  );
  const pixels = logs.map((value, i) => [plot.x(i + 1), plot.y(value)]);
  plot.line(pixels, themed("muted"), 1);
  plot.line(pixels.slice(0, frame + 1), themed("accent"), 2.25);
  plot.dot(...pixels[frame], 5.5, themed("accent"), themed("card"));
}

/** Returns the function that draws the section. */
function setUpReplay() {
  const [section, slider, button] = ["replay", "frame", "play"].map(byId);
  const last = content.replay.length - 1;
  let timer;

  function draw() {
    const { phase, generation, error, network: description } = content.replay[slider.valueAsNumber];
    const network = networkFrom(description);
    const plot = drawFit(section, network);
    for (const { x, y, beyond } of network.units.map((unit) => unitPixel(plot, unit))) {
      plot.dot(x, y, 5.5, ...(beyond ? ["#fff", themed("unit")] : [themed("unit"), "#fff"]));
    }
    drawErrorTrace(slider.valueAsNumber);
    byId("replay-facts").replaceChildren(
      figure("Training RMSE", numberText(error), error),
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
