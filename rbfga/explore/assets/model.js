// The page's content, and networks in the form that the pictures need.
// A point is a list of codes: a number as it is, a category as its level's position, a gap as NaN.

const content = JSON.parse(byId("content").textContent);
const { columns, classes, targets: targetNames } = content.network;
const { features, view, activation, softmax, bounds, isOutside } = createPredictor(content.network).steps;
const rows = content.rows.map((row) => row.map((code) => code ?? NaN));

/** Said of a pooled figure, where the model file has none for each output. */
const OVER_ALL = targetNames.length > 1 ? " over all outputs" : "";

/** What the playground fits: the data, or else the saved model's own answers. */
const goal = content.surface ?? { rows, targets: content.targets };

const axes = [];
columns.forEach((column, index) => {
  const [low, high] = content.ranges[index];
  const before = axes.at(-1);
  const firstFeature = before ? before.firstFeature + before.fill.length + before.had_gaps : 0;
  const [kind, whole] = [content.kinds[index], content.whole[index]];
  axes.push({ ...column, index, low, high, firstFeature, kind, whole });
});

const settled = (axis, value) =>
  axis.levels ? clamp(Math.round(value), 0, axis.levels.length - 1) : clamp(value, axis.low, axis.high);

/** The point whose features are nearest to `place`. */
const pointAt = (place) =>
  axes.map(({ levels, scores, period, low, firstFeature: first }) => {
    if (period) {
      const turns = Math.atan2(place[first + 1], place[first]) / (2 * Math.PI) - low / period;
      return low + period * (turns - Math.floor(turns));
    }
    if (scores) return largest(scores.map((own) => -Math.hypot(...own.map((score, k) => score - place[first + k]))));
    return levels ? largest(place.slice(first, first + levels.length)) : place[first];
  });

/** The place, with one numeric input moved to a value. */
function movedTo(place, { index, firstFeature: first, period }, value) {
  if (!period) return place.with(first, value);
  const circle = features(axes.map((axis) => (axis.index === index ? value : NaN))).slice(first, first + 2);
  return place.toSpliced(first, 2, ...circle);
}

const state = { point: pointAt(features(axes.map(() => NaN))), output: 0 };
const targetKind = (k) => content.targetKinds[k] ?? "number";

/** Why the prediction at a point is not to be trusted, or "". */
function doubtAbout(point) {
  if (!content.network.coverage || !isOutside(point)) return "";
  const beyond = axes.filter(({ index, levels, period }) => {
    const [low, high] = content.trainingRanges[index];
    return !levels && !period && (point[index] < low || point[index] > high);
  });
  if (!beyond.length) return "Outside the training data: no row is near this point";
  return `Beyond the training data: ${beyond.map(({ name }) => name).join(", ")}`;
}

const LEVEL = 0.9;
/** [lower, upper], each with a bound for every output; or nothing, for a model without intervals. */
const intervalAt = (point) => (content.network.errors ? bounds(point, LEVEL) : undefined);

const targetRange = () => extent(goal.targets.map((target) => target[state.output]));

/** `at(point)` gives the targets, or the classes' shares. */
function networkFrom(description, toShares = softmax) {
  const { scores } = createPredictor(description).steps;
  return {
    at: (point) => (classes ? toShares(scores(features(point))) : scores(features(point))),
    units: description.groups.flatMap((group) =>
      group.places.map((place, j) => ({ group, place, center: group.centers[j], radii: group.radii[j] })),
    ),
  };
}

const saved = networkFrom(content.network);

const tail = ["quadratic", "linear"].find((degree) => content.network.groups.some((group) => group[degree]));
const { link = "identity" } = content.network;
const unitAt = (unit, x) => activation(unit.group, view(unit.group, x), unit.center, unit.radii);
