// The playground's units: where they start, where new ones go, and the network and errors that they give.

const MOST_UNITS = 256;

const LINKS = {
  identity: { forward: (y) => y, back: (total) => total },
  log: { forward: Math.log, back: Math.exp },
  sqrt: { forward: Math.sqrt, back: (total) => Math.max(total, 0) ** 2 },
};
/** The weights are solved on the saved model's scale, unless a target on the page has no value there. */
const solvedLink = goal.targets.flat().map(LINKS[link].forward).every(Number.isFinite) ? link : "identity";

/** The goal's rows as features, and a column of wanted values for each output. */
function fittingProblem() {
  const points = goal.rows.map(features);
  const wanted = upTo(content.network.intercept.length).map((k) =>
    goal.targets.map((target) => (classes ? Number(target[0] === k) : LINKS[solvedLink].forward(target[k]))),
  );
  // New units are round in the picture: each axis spans 1.
  const basis = content.network.groups[0]?.basis ?? 0;
  const ones = points[0].map(() => 1);
  const [knee, width, offset] = upTo(3).map(() => ones.map(() => 0));
  const plain = { basis, inputs: upTo(ones.length), knee, width, offset, scale: ones, mix: null };
  for (const { firstFeature: first, period } of axes) if (period) plain.scale.fill(2 * Math.PI, first, first + 2);
  for (const axis of axes.filter(({ levels, period }) => !levels && !period)) {
    plain.offset[axis.firstFeature] = axis.low;
    plain.scale[axis.firstFeature] = axis.high - axis.low;
  }
  return { points, wanted, plain };
}

const placed = (unit, place) => ({ ...unit, place, center: view(unit.group, place) });

function newUnit({ plain }, place, among) {
  return placed({ group: plain, radii: place.map(() => among ** (-1 / axes.length)) }, place);
}

/** The saved units, thinned to MOST_UNITS, with those that move the output most coming first. */
function savedUnits({ points }) {
  const weights = content.network.groups.flatMap((group) => group.weights);
  const count = Math.min(saved.units.length, MOST_UNITS);
  const ranked = upTo(count).map((i) => {
    const j = Math.floor((i * saved.units.length) / count);
    const values = points.map((x) => unitAt(saved.units[j], x));
    const mean = sum(values) / values.length;
    return { unit: saved.units[j], effect: Math.hypot(...weights[j]) * Math.hypot(...values.map((v) => v - mean)) };
  });
  return ranked.sort((a, b) => b.effect - a.effect).map(({ unit }) => unit);
}

function squaredGap({ plain }, a, b) {
  let total = 0;
  for (let i = 0; i < a.length; i++) total += ((a[i] - b[i]) / plain.scale[i]) ** 2;
  return total;
}

/** `places` and more, up to `count`: each on the row whose need, times its distance from the others, is largest. */
function withMorePlaces(problem, places, count, needs) {
  const { points } = problem;
  const all = [...places];
  let gaps = points.map((x) => Math.min(1e9, ...places.map((place) => squaredGap(problem, x, place))));
  while (all.length < count) {
    const place = points[largest(gaps.map((gap, i) => gap * (needs?.[i] ?? 1)))];
    gaps = gaps.map((gap, i) => Math.min(gap, squaredGap(problem, points[i], place)));
    all.push(place);
  }
  return all;
}

function kMeansUnits(problem, count) {
  let places = withMorePlaces(problem, [], count);
  for (let round = 0; round < 15; round++) {
    const members = places.map(() => []);
    for (const x of problem.points) members[largest(places.map((place) => -squaredGap(problem, x, place)))].push(x);
    places = places.map((place, j) =>
      members[j].length ? place.map((_, i) => sum(members[j].map((x) => x[i])) / members[j].length) : place,
    );
  }
  return places.map((place) => newUnit(problem, place, count));
}

/** The RMSE of the plotted output, or the share misclassified. `answer(i)` gives the outputs for row i. */
function errorOf(answer) {
  const losses = goal.targets.map((target, i) =>
    classes ? Number(largest(answer(i)) !== target[0]) : (answer(i)[state.output] - target[state.output]) ** 2,
  );
  const mean = sum(losses) / losses.length;
  return classes ? mean : Math.sqrt(mean);
}

/** Least-squares scores near 0 and 1, as shares that keep their order. */
function scoresToShares(scores) {
  const positive = scores.map((score) => (score + Math.hypot(score, 0.02)) / 2);
  const total = sum(positive);
  return positive.map((value) => value / total);
}

/** Solves the weights of `units`, with every radius multiplied by `stretch`. */
function fitUnits({ points, wanted }, units, stretch, ridge) {
  const stretched = units.map((unit) => ({ ...unit, radii: unit.radii.map((radius) => radius * stretch) }));
  const groups = [...new Set(units.map(({ group }) => group))];
  const views = new Map(groups.map((group) => [group, points.map((x) => view(group, x))]));
  const design = stretched.map(({ group, center, radii }) =>
    views.get(group).map((u) => activation(group, u, center, radii)),
  );
  const { fits, leverage } = solveRidge(design, wanted, ridge);

  const solvedGroup = (group) => {
    const members = upTo(units.length).filter((j) => units[j].group === group);
    const [places, centers, radii] = ["place", "center", "radii"].map((key) => members.map((j) => stretched[j][key]));
    const weights = members.map((j) => fits.map((fit) => fit.weights[j]));
    return { ...group, places, centers, radii, weights, linear: null, quadratic: null, dipoles: null }; // not solved for
  };
  const [intercept, lift] = [fits.map(({ bias }) => bias), fits.map(() => 0)];
  const description = { ...content.network, link: solvedLink, lift, intercept, groups: groups.map(solvedGroup) };
  const answers = (inflation) => (i) =>
    fits.map(({ residuals }, k) => LINKS[solvedLink].back(wanted[k][i] - residuals[i] * inflation(i)));
  return {
    network: { at: networkFrom(description, scoresToShares).at, units: stretched },
    error: errorOf(answers(() => 1)),
    // A row that alone decides a weight has no leave-one-out prediction.
    leftOutError: leverage.every((share) => share < 1 - 1e-10) ? errorOf(answers((i) => 1 / (1 - leverage[i]))) : NaN,
    needs: points.map((_, i) => Math.hypot(...fits.map(({ residuals }) => residuals[i]))),
  };
}
