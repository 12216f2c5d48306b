// A canvas with two axes. An axis is {low, high}, and optionally a name, levels, or its own ticks.

const FONT = "12px system-ui, sans-serif";

function ticksOf(axis, room) {
  if (axis.ticks) return axis.ticks;
  if (axis.levels) {
    const every = Math.ceil(axis.levels.length / Math.max(1, 1.6 * room));
    return axis.levels.map((text, value) => ({ value, text })).filter(({ value }) => value % every === 0);
  }
  const rough = (axis.high - axis.low) / Math.max(room, 2.5);
  if (axis.kind === "date") return dateTicks(axis, rough);
  const power = 10 ** Math.floor(Math.log10(rough));
  const round = power * [1, 2, 5, 10].find((factor) => factor * power >= 0.8 * rough);
  const step = axis.whole ? Math.max(round, 1) : round;
  return multiples(step, axis.low, axis.high).map((value) => ({ value, text: numberText(value, step) }));
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return upTo(Math.floor(high / step) - first + 1).map((i) => (first + i) * step);
}

/** About `rough` days apart, on round minutes, hours, days, months or years. */
function dateTicks({ low, high, whole }, rough) {
  const clock = whole ? [] : [1, 5, 15, 30, 60, 180, 360, 720].map((minutes) => minutes / 1440);
  const days = [...clock, 1, 2, 7, 14].find((step) => step >= 0.8 * rough);
  if (days) return multiples(days, low, high).map((value) => ({ value, text: dateText(value, days) }));
  const months = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600].find((step) => 30 * step >= 0.8 * rough) ?? 1200;
  const [first, last] = [low, high].map((end) => new Date(momentOf(end)).getUTCFullYear());
  return multiples(months, 12 * first, 12 * last + 11)
    .map((month) => dayNumber(Date.UTC(0, month - 12 * 1900)))
    .filter((value) => value >= low && value <= high)
    .map((value) => ({ value, text: dateText(value, 31 * months) }));
}

/** The length of the longest start that `text` shares with another of `texts`. */
function sharedStart(text, texts) {
  const shared = (other) => [...text].findIndex((letter, i) => letter !== [...other][i]);
  return Math.max(0, ...texts.filter((other) => other !== text).map(shared));
}

class Plot {
  constructor(canvas, across, up) {
    const { clientWidth: width, clientHeight: height } = canvas;
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: FONT, textBaseline: "middle", lineJoin: "round" });
    Object.assign(this, { canvas, pen, across, up, top: 8, right: width - 10 });
    // Long names of levels take turns on two lines, which doubles their room.
    this.staggered = across.levels?.some((level) => this.measure(level) > (width - 70) / across.levels.length - 4);
    this.bottom = height - (across.name ? 40 : 22) - (this.staggered ? 14 : 0);

    const upTicks = ticksOf(up, (this.bottom - this.top) / 45);
    const widest = Math.min(width / (up.levels ? 4 : 3), Math.max(0, ...upTicks.map(({ text }) => this.measure(text))));
    this.left = Math.ceil(widest) + (up.name ? 28 : 10);
    this.width = Math.max(1, this.right - this.left);
    this.height = Math.max(1, this.bottom - this.top);
    this.drawAxes(upTicks, widest);
  }

  x(value) {
    return this.left + (this.width * (value - this.across.low)) / (this.across.high - this.across.low);
  }

  y(value) {
    return this.bottom - (this.height * (value - this.up.low)) / (this.up.high - this.up.low);
  }

  /** The values on both axes under a pointer. */
  under(event) {
    const box = this.canvas.getBoundingClientRect();
    return [
      along(this.across, (event.clientX - box.left - this.left) / this.width),
      along(this.up, (this.bottom - event.clientY + box.top) / this.height),
    ];
  }

  measure(text) {
    return this.pen.measureText(text).width;
  }

  shortened(text, room) {
    let letters = [...text].slice(0, 120);
    while (letters.length > 2 && this.measure(letters.join("")) > room + 0.5)
      letters = [...letters.slice(0, -2), "\u2026"];
    return letters.join("");
  }

  /** Names that fit in `room`. Those that would then read alike skip from their initial to where they differ. */
  shortenedApart(ticks, room) {
    const texts = ticks.map(({ text }) => text);
    const short = texts.map((text) => this.shortened(text, room));
    return texts.map((text, i) => {
      const alike = texts.filter((_, j) => short[j] === short[i]);
      const start = sharedStart(text, alike);
      if (!start) return short[i];
      const letters = [[...text][0], "\u2026", ...[...text].slice(start, start + 40)];
      while (letters.length > 3 && this.measure(letters.join("")) > room) letters.pop();
      return letters.join("");
    });
  }

  write(text, x, y, align, room) {
    Object.assign(this.pen, { textAlign: align, fillStyle: themed("muted") });
    this.pen.fillText(this.shortened(text, room), x, y);
  }

  drawAxes(upTicks, widest) {
    const { pen, across, up, left, right, top, bottom, width, height } = this;
    const upTexts = this.shortenedApart(upTicks, widest);
    upTicks.forEach(({ value }, i) => {
      const ends = [left, right].map((x) => [x, this.y(value)]);
      this.line(ends, themed("rule"), 1);
      this.write(upTexts[i], left - 6, this.y(value), "right", widest);
    });
    const longest = across.levels ? 0 : this.measure(valueText(across.kind, across.high, (across.high - across.low) / 10));
    const ticks = ticksOf(across, width / Math.max(70, 1.3 * longest + 16));
    const lines = this.staggered ? 2 : 1;
    const room = across.levels ? (lines * width) / ticks.length - 8 : width;
    this.shortenedApart(ticks, room).forEach((text, i) => {
      const [x, half] = [this.x(ticks[i].value), this.measure(text) / 2];
      const drop = 14 * (i % lines);
      const ends = [bottom, bottom + 4 + drop].map((y) => [x, y]);
      this.line(ends, themed("muted"), 1);
      this.write(text, clamp(x, half, right + 10 - half), bottom + 14 + drop, "center", room);
    });
    if (across.name) this.write(across.name, left + width / 2, bottom + 18 + 14 * lines, "center", width);
    if (!up.name) return;
    pen.save();
    pen.translate(8, top + height / 2);
    pen.rotate(-Math.PI / 2);
    this.write(up.name, 0, 0, "center", height);
    pen.restore();
  }

  /** Whatever `draw` draws stays inside the axes. */
  clipped(draw) {
    this.pen.save();
    this.pen.beginPath();
    this.pen.rect(this.left, this.top, this.width, this.height);
    this.pen.clip();
    draw();
    this.pen.restore();
  }

  line(pixels, colour, width, dashes = []) {
    Object.assign(this.pen, { strokeStyle: colour, lineWidth: width });
    this.pen.setLineDash(dashes);
    this.pen.beginPath();
    for (const [x, y] of pixels) this.pen.lineTo(x, clamp(y, -1e4, 1e4));
    this.pen.stroke();
    this.pen.setLineDash([]);
  }

  dot(x, y, radius, colour, rim) {
    Object.assign(this.pen, { fillStyle: colour, strokeStyle: rim ?? "transparent", lineWidth: radius / 3.5 });
    this.pen.beginPath();
    this.pen.arc(x, y, radius, 0, 2 * Math.PI);
    this.pen.fill();
    if (rim) this.pen.stroke();
  }
}

const along = (axis, share) => axis.low + share * (axis.high - axis.low);

function padded([low, high], below = 0.06) {
  return { low: low - below * (high - low), high: high + 0.06 * (high - low) };
}
