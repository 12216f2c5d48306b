// Small pieces of the document. Users' text enters it only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  // After Back, a browser would refill the controls without telling the page.
  if (tag === "input" || tag === "select") node.autocomplete = "off";
  node.append(...children);
  return node;
}

function fillSelect(select, names, value) {
  select.replaceChildren(...names.map((name, i) => new Option(name, i)));
  select.value = value;
  return select;
}

/** A labelled value for a readout; `exact` keeps the digits that the text rounds off. */
function figure(label, text, exact) {
  const value = element("b", {}, text);
  if (exact !== undefined) value.title = exact;
  return element("div", {}, element("span", {}, ...[label].flat()), value);
}

function swatch(colour) {
  const dot = element("i", { className: "swatch" });
  dot.style.background = css(colour);
  return dot;
}

/** Runs `work` once in the next frame, however often it is asked for. */
function oncePerFrame(work) {
  let waiting = false;
  return () => {
    if (waiting) return;
    waiting = true;
    requestAnimationFrame(() => {
      waiting = false;
      work();
    });
  };
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const upTo = (count) => Array.from({ length: count }, (_, i) => i);
const sum = (values) => values.reduce((a, b) => a + b, 0);
const largest = (values) => values.reduce((best, value, i) => (value > values[best] ? i : best), 0);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** The least and greatest value, moved apart if they are equal. */
function extent(values) {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  const room = high - low > 1e-13 * Math.abs(high) ? 0 : Math.abs(high) / 2 || 1;
  return [low - room, high + room];
}

/** With as many digits as tell apart values that differ by `resolution`. */
function numberText(value, resolution = Math.abs(value) / 100) {
  if (!Number.isFinite(value)) return "n/a";
  if (Math.abs(value) <= resolution / 2) return "0";
  const digits = clamp(Math.floor(Math.log10(Math.abs(value))) - Math.floor(Math.log10(resolution)) + 1, 1, 16);
  const rounded = Number(value.toPrecision(digits));
  const extreme = Math.abs(rounded) < 1e-3 || (Math.abs(rounded) >= 1e6 && digits < 5);
  return extreme ? rounded.toExponential().replace("e+", "e") : String(rounded);
}

// A date is a spreadsheet's day number, in UTC.
const DAY = 864e5;
const DAY_ZERO = Date.UTC(1899, 11, 30);
const dayNumber = (milliseconds) => (milliseconds - DAY_ZERO) / DAY;
const momentOf = (days) => Math.round(days * DAY + DAY_ZERO);

/** As ISO 8601 writes it, down to the part that tells apart dates `resolution` days apart. */
function dateText(days, resolution) {
  const date = new Date(momentOf(days));
  if (Number.isNaN(date.getTime())) return "n/a";
  const length = resolution >= 365 ? 4 : resolution >= 28 ? 7 : resolution >= 1 ? 10 : resolution >= 1 / 1440 ? 16 : 19;
  return date.toISOString().slice(0, length).replace("T", " ");
}

const valueText = (kind, value, resolution) =>
  kind === "date" ? dateText(value, Math.min(resolution, 1)) : numberText(value, resolution);

/** To one part in `parts` of a range. A positive target may span decades, so its small values keep three digits. */
function targetText(kind, value, [low, high], parts) {
  const step = (high - low) / parts;
  return valueText(kind, value, low > 0 && value > 0 ? Math.min(step, value / 100) : step);
}

const css = (colour, opacity = 1) => `rgb(${colour.join(" ")} / ${opacity})`;
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// Okabe and Ito's colours, then hues a golden angle apart.
const CLASS_COLOURS = [
  [0, 114, 178],
  [230, 159, 0],
  [0, 158, 115],
  [204, 121, 167],
  [86, 180, 233],
  [213, 94, 0],
];
const classColour = (k) =>
  CLASS_COLOURS[k] ?? [0, 2, 4].map((phase) => Math.round(140 + 90 * Math.cos(2.4 * k + phase)));

const VIRIDIS = [
  [68, 1, 84],
  [68, 57, 131],
  [49, 104, 142],
  [33, 145, 140],
  [53, 183, 121],
  [144, 215, 67],
  [253, 231, 37],
];
function rampColour(share) {
  const position = clamp(share, 0, 1) * (VIRIDIS.length - 1);
  const i = Math.min(Math.floor(position), VIRIDIS.length - 2);
  return VIRIDIS[i].map((value, k) => Math.round(value + (position - i) * (VIRIDIS[i + 1][k] - value)));
}
