// A canvas with two axes. An axis is {low, high}, and optionally a name, levels, or its own ticks.

const FONT = "12px system-ui, sans-serif";

function ticksOf(axis, room) {
  if (axis.ticks) return axis.ticks;
  if (axis.levels) {
    const every = Math.ceil(axis.levels.length / Math.max(1, 1.6 * room));
    return axis.levels.map((text, value) => ({ value, text })).filter(({ value }) => value % every === 0);
  }
  const rough = (axis.high - axis.low) / Math.max(room, 2.5);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= 0.8 * rough);
  const first = Math.ceil(axis.low / step);
  return upTo(Math.floor(axis.high / step) - first + 1)
    .map((i) => (first + i) * step)
    .map((value) => ({ value, text: numberText(value, step) }));
}

class Plot {
  constructor(canvas, across, up) {
    const { clientWidth: width, clientHeight: height } = canvas;
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: FONT, textBaseline: "middle", lineJoin: "round" });
    Object.assign(this, {
      canvas,
      pen,
      across,
      up,
      top: 8,
      right: width - 10,
      bottom: height - (across.name ? 40 : 22),
    });

    const upTicks = ticksOf(up, (this.bottom - this.top) / 45);
    const widest = Math.min(width / (up.levels ? 5 : 3), Math.max(0, ...upTicks.map(({ text }) => this.measure(text))));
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

  write(text, x, y, align, room) {
    let letters = [...text].slice(0, 120);
    while (letters.length > 2 && this.measure(letters.join("")) > room + 0.5)
      letters = [...letters.slice(0, -2), "\u2026"];
    Object.assign(this.pen, { textAlign: align, fillStyle: themed("muted") });
    this.pen.fillText(letters.join(""), x, y);
  }

  drawAxes(upTicks, widest) {
    const { pen, across, up, left, right, top, bottom, width, height } = this;
    for (const { value, text } of upTicks) {
      this.line(
        [
          [left, this.y(value)],
          [right, this.y(value)],
        ],
        themed("rule"),
        1,
      );
      this.write(text, left - 6, this.y(value), "right", widest);
    }
    const longest = across.levels ? 0 : this.measure(numberText(across.high, (across.high - across.low) / 10));
    const ticks = ticksOf(across, width / Math.max(70, 1.3 * longest + 16));
    for (const { value, text } of ticks) {
      const room = across.levels ? width / ticks.length - 4 : this.measure(text);
      this.line(
        [
          [this.x(value), bottom],
          [this.x(value), bottom + 4],
        ],
        themed("muted"),
        1,
      );
      this.write(
        text,
        Math.min(this.x(value), right + 10 - Math.min(room, this.measure(text)) / 2),
        bottom + 14,
        "center",
        room,
      );
    }
    if (across.name) this.write(across.name, left + width / 2, bottom + 32, "center", width);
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
