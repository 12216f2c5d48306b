// Networks drawn as curves and maps, with the data and the units on top.

const BANDS = 16;
const MOST_SHAPES = 20; // more would hide the picture, so then only the selected unit has one
const MAP_WORK = 6e6; // multiplications that fit in a frame or two
const BAND_WORK = 8e7; // the same for the intervals, whose sums are quicker
const UNIT_STRIP = 0.16; // the share of a one-input picture that shows the units

const outputName = () => (classes ? "probability" : targetNames[state.output]);
const shareAxis = (below) => ({
  ...padded([0, 1], below),
  ticks: [0, 50, 100].map((value) => ({ value: value / 100, text: `${value}%` })),
});

const valuesAlong = (axis, steps) =>
  axis.levels ? upTo(axis.levels.length) : upTo(steps + 1).map((i) => along(axis, i / steps));

/** The network's answers as one input moves. */
function sweep(network, axis, point, steps) {
  return valuesAlong(axis, steps).map((value) => ({ value, answer: network.at(point.with(axis.index, value)) }));
}

/** The plotted output's interval as one input moves, at as many values as its share of a frame allows. */
function band(axis, point, share) {
  const { errors, posterior } = content.network;
  const patches = posterior?.patches.filter(({ cell }) => cell <= 0) ?? [];
  const work = 30 * saved.units.length + sum(patches.map(({ sites }) => sites.length * (sites.length / 2 + 100)));
  const steps = Math.min(160, Math.floor((share * BAND_WORK) / (work + 1e4)));
  if (!errors || steps < 8) return [];
  return valuesAlong(axis, steps).map((value) => ({
    value,
    ends: intervalAt(point.with(axis.index, value)).map((side) => side[state.output]),
  }));
}

function drawBand(plot, samples) {
  const { pen, across } = plot;
  const half = Math.min(30, (0.35 * plot.width) / samples.length);
  const at = ({ value, ends }, shift) => ({ x: plot.x(value) + shift, ys: ends.map((end) => clamp(plot.y(end), -1e4, 1e4)) });
  const strips = across.levels ? samples.map((one) => [at(one, -half), at(one, half)]) : [samples.map((one) => at(one, 0))];
  plot.clipped(() => {
    Object.assign(pen, { fillStyle: themed("accent"), globalAlpha: 0.18 });
    for (const strip of strips) {
      pen.beginPath();
      for (const { x, ys } of strip) pen.lineTo(x, ys[0]);
      for (const { x, ys } of strip.toReversed()) pen.lineTo(x, ys[1]);
      pen.fill();
    }
  });
}

function drawSweep(plot, samples) {
  const { pen, across } = plot;
  if (classes) {
    // Behind the curves, the colour of the class that wins there.
    const half = (plot.x(samples[1]?.value ?? 1) - plot.x(samples[0].value)) / 2;
    for (const { value, answer } of samples) {
      const [from, to] = [plot.x(value) - half, plot.x(value) + half].map(Math.round);
      pen.fillStyle = css(classColour(largest(answer)), 0.13);
      plot.clipped(() => pen.fillRect(from, plot.top, to - from, plot.height));
    }
  }
  for (const k of classes ? upTo(classes.length) : [state.output]) {
    const colour = classes ? css(classColour(k)) : themed("accent");
    const pixels = samples.map(({ value, answer }) => [plot.x(value), plot.y(answer[k])]);
    const half = Math.min(30, (0.35 * plot.width) / samples.length);
    const lines = across.levels
      ? pixels.map(([x, y]) => [
          [x - half, y],
          [x + half, y],
        ])
      : [pixels];
    plot.clipped(() => lines.forEach((line) => plot.line(line, colour, 2.25)));
  }
}

/** Rows of a category are spread sideways, so that they do not hide each other. */
const jittered = (axis, row, i) =>
  !axis.levels
    ? row[axis.index]
    : row[axis.index] < 0
      ? NaN
      : row[axis.index] + 0.6 * (((i * (0.618 + 0.137 * axis.index)) % 1) - 0.5);
const dotSize = (plot) => clamp(0.16 * Math.sqrt((plot.width * plot.height) / rows.length), 1.4, 3.2);

function drawRowsOnCurve(plot) {
  const grey = themed("muted");
  plot.pen.globalAlpha = 0.55;
  content.targets?.forEach((target, i) => {
    const [height, colour] = classes
      ? [0.42 + 0.16 * ((i * 0.618) % 1), css(classColour(target[0]))]
      : [target[state.output], grey];
    plot.dot(plot.x(jittered(plot.across, rows[i], i)), plot.y(height), dotSize(plot), colour);
  });
  plot.pen.globalAlpha = 1;
}

/** Colours the plot by the response or the winning class. Returns the range of the colours. */
function drawMap(plot, network, point, range) {
  const { across, up, width, height } = plot;
  const size = features(point).length;
  const work = (size + 10) * (network.units.length + 1) + (network.units[0]?.group.mix ? size ** 2 : 0);
  const side = clamp(Math.round(Math.sqrt(MAP_WORK / work)), 32, 96);
  const grid = upTo((side + 1) ** 2).map((i) =>
    network.at(
      point
        .with(across.index, settled(across, along(across, (i % (side + 1)) / side)))
        .with(up.index, settled(up, along(up, 1 - Math.floor(i / (side + 1)) / side))),
    ),
  );
  const [low, high] = range ?? extent(grid.map((answer) => answer[state.output]));
  const winners = grid.map((answer) => (classes ? largest(answer) : state.output));
  const palette = classes
    ? upTo(classes.length).map(classColour)
    : upTo(BANDS).map((i) => rampColour((i + 0.5) / BANDS));

  // The network is computed on a coarse grid and interpolated, which keeps edges sharp and dragging quick.
  const density = Math.min(devicePixelRatio, 1.5);
  const image = new ImageData(Math.ceil(width * density), Math.ceil(height * density));
  const { data, width: wide, height: tall } = image;
  const corners = [0, 1, side + 1, side + 2];
  for (let y = 0, at = 0; y < tall; y++) {
    const row = Math.floor((y * side) / tall),
      v = (y * side) / tall - row;
    for (let x = 0; x < wide; x++, at += 4) {
      const column = Math.floor((x * side) / wide),
        u = (x * side) / wide - column,
        cell = row * (side + 1) + column;
      let best = -1,
        value = -Infinity;
      for (let c = 0; c < 4; c++) {
        const k = winners[cell + corners[c]];
        if (k === best) continue;
        const upper = grid[cell][k] * (1 - u) + grid[cell + 1][k] * u;
        const mixed = upper * (1 - v) + (grid[cell + side + 1][k] * (1 - u) + grid[cell + side + 2][k] * u) * v;
        if (mixed <= value) continue;
        best = k;
        value = mixed;
      }
      const colour = palette[classes ? best : clamp(Math.floor((BANDS * (value - low)) / (high - low)), 0, BANDS - 1)];
      for (let k = 0; k < 3; k++) data[at + k] = colour[k];
      data[at + 3] = classes ? 20 + 80 * value * value : 255;
    }
  }
  const sheet = element("canvas", { width: wide, height: tall });
  sheet.getContext("2d").putImageData(image, 0, 0);
  plot.pen.drawImage(sheet, plot.left, plot.top, width, height);
  return [low, high];
}

/** With more than two inputs a row lies off the map's plane, so its value must not be read against the map. */
function drawRowsOnMap(plot, [low, high]) {
  rows.forEach((row, i) => {
    const target = content.targets?.[i];
    const [x, y] = [plot.x(jittered(plot.across, row, i)), plot.y(jittered(plot.up, row, i))];
    if (target && classes) plot.dot(x, y, dotSize(plot), css(classColour(target[0])), "#fffc");
    else if (!target || axes.length > 2) plot.dot(x, y, 0.8 * dotSize(plot), "#fff9", "#0008");
    else plot.dot(x, y, dotSize(plot), css(rampColour((target[state.output] - low) / (high - low))), "#0007");
  });
}

function drawLegend(section, range) {
  const legend = section.querySelector(".legend");
  if (classes) {
    legend.replaceChildren(...classes.map((label, k) => element("span", {}, swatch(classColour(k)), String(label))));
  } else if (range) {
    const ramp = element("i", { className: "ramp" });
    ramp.style.background = `linear-gradient(to right, ${VIRIDIS.map((colour) => css(colour))})`;
    const [low, high] = range.map((end) => element("span", {}, targetText(targetKind(state.output), end, range, 100)));
    legend.replaceChildren(element("b", {}, outputName()), low, ramp, high);
  }
}

/** Where a unit's centre is drawn: on the edge, if it lies beyond the axes. */
function unitPixel(plot, unit) {
  const point = pointAt(unit.place);
  const shown = point.map((value, i) => settled(axes[i], value));
  const beyond = shown.some((value, i) => value !== point[i]);
  return { x: plot.x(shown[0]), y: axes.length === 1 ? plot.bottom - 10 : plot.y(shown[1]), beyond };
}

/** The curve one radius from the centre, found along rays because a warp bends it out of an ellipse. */
function outline(unit, plot) {
  const middle = pointAt(unit.place);
  const inside = (point) => {
    const x = movedTo(movedTo(unit.place, axes[0], point[0]), axes[1], point[1]);
    return sum(view(unit.group, x).map((value, i) => ((value - unit.center[i]) / unit.radii[i]) ** 2)) < 1;
  };
  return upTo(61).map((ray) => {
    const direction = [Math.cos((ray * Math.PI) / 30), Math.sin((ray * Math.PI) / 30)];
    const reach = (length) => axes.map((axis, i) => middle[i] + length * direction[i] * (axis.high - axis.low));
    let [near, far] = [0, 4];
    for (let halving = 0; halving < 12; halving++) {
      const length = (near + far) / 2;
      [near, far] = inside(reach(length)) ? [length, far] : [near, length];
    }
    return [plot.x(reach(far)[0]), plot.y(reach(far)[1])];
  });
}

function drawUnitShapes(plot, units, chosen) {
  const [axis] = axes;
  if (axes.some(({ levels }) => levels)) return;
  plot.clipped(() => {
    for (const unit of units.length > MOST_SHAPES ? units.filter((unit) => unit === chosen) : units) {
      plot.pen.globalAlpha = unit === chosen ? 1 : 0.5;
      const width = unit === chosen ? 2.25 : 1;
      if (axes.length === 2) {
        plot.line(outline(unit, plot), classes ? themed("ink") : "#fff", width);
        continue;
      }
      const values = upTo(241).map((i) => along(axis, i / 240));
      const heights = values.map((value) => unitAt(unit, movedTo(unit.place, axis, value)));
      const scale = (UNIT_STRIP * plot.height - 10) / Math.max(1, ...heights);
      plot.line(
        values.map((value, i) => [plot.x(value), plot.bottom - 10 - scale * heights[i]]),
        themed("unit"),
        width,
      );
    }
  });
}

/** The whole of a network with one or two inputs, in a section's picture. */
function drawFit(section, network, chosen) {
  const canvas = section.querySelector(".picture canvas");
  const range = targetRange();
  const up = axes[1] ?? {
    ...(classes ? shareAxis(0.28) : padded(range, 0.28)),
    name: classes ? "class share" : outputName(),
    kind: targetKind(state.output),
  };
  const plot = new Plot(canvas, axes[0], up);
  if (axes.length === 2) {
    drawRowsOnMap(plot, drawMap(plot, network, state.point, range));
  } else {
    drawRowsOnCurve(plot);
    if (content.surface && !classes && !axes[0].levels) {
      const pixels = goal.rows.map(([value], i) => [plot.x(value), plot.y(goal.targets[i][state.output])]);
      plot.line(pixels, themed("muted"), 1.5, [5, 4]);
    }
    drawSweep(plot, sweep(network, axes[0], state.point, 400));
  }
  drawUnitShapes(plot, network.units, chosen);
  drawLegend(section, axes.length === 2 && range);
  return plot;
}
