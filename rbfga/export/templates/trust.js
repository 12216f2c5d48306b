/** `outside` and the intervals, from codes. `steps` are those of `createPredictor`. */
function createTrust(model, { features, view, sums, unlinked, squared, pulls, dot, clipped }) {
  const { columns, coverage, errors, posterior } = model;
  const [group] = model.groups;

  /** Linear between the knots, and level beyond them. */
  function interpolated(x, knots, values) {
    const after = knots.findIndex((knot) => knot > x);
    if (after <= 0) return values.at(after);
    const share = (x - knots[after - 1]) / (knots[after] - knots[after - 1]);
    return values[after - 1] + share * (values[after] - values[after - 1]);
  }

  const unfamiliar = (codes) =>
    columns.map((column, i) => (Number.isNaN(codes[i]) ? !column.had_gaps : column.strict && codes[i] < 0));

  /** The distance from each ball of training rows, in its radii; and the remoteness, which is 0 among the data. */
  function locate(x) {
    const point = coverage.inputs.map((i) => clipped((x[i] - coverage.offset[i]) / coverage.scale[i]));
    const from = (ball) => Math.hypot(...point.map((value, i) => value - ball[i]));
    const distances = coverage.balls.map((ball) => from(ball) / ball.at(-1));
    const depths = coverage.holes.map((hole) => Math.min((hole.at(-1) - from(hole)) / coverage.spacing - 0.5, 1));
    const beyond = x.map((value, i) => (Math.abs(value - coverage.middle[i]) - coverage.half[i]) / coverage.unit[i]);
    return { distances, remoteness: clipped(Math.max(0, (Math.min(...distances) - 1) / 2, ...depths, ...beyond)) };
  }

  /** A training row's point; and the direction, if what was observed there is a slope. */
  function siteAt(number) {
    const slope = number - group.centers.length;
    return slope < 0 ? [group.centers[number]] : [group.centers[posterior.sources[slope]], posterior.directions[slope]];
  }

  /** Of the Gaussian process at two sites: its kernel, or the kernel's derivatives along their directions. */
  function covariance(first, second) {
    if (second[1] && !first[1]) return covariance(second, first);
    const [u, t] = first;
    const [v, w] = second;
    const { linear, quadratic } = posterior;
    const { value, slope, curvature } = BASES[group.basis];
    const radii = group.radii[0];
    const s = squared(u, v, radii);
    const g = dot(u, v) / u.length;
    if (!t) return value(s) + 1 + linear + g * (linear + quadratic * g);
    const pull = pulls(u, v, radii);
    const tail = linear + 2 * quadratic * g;
    if (!w) return slope(s, value(s)) * dot(t, pull) + (tail * dot(t, v)) / u.length;
    const crossed = w.map((step, i) => (2 * step) / radii[i] ** 2);
    const radial = curvature(s) * dot(t, pull) * dot(w, pull) + slope(s, value(s)) * dot(t, crossed);
    return (tail * dot(t, w) + (2 * quadratic * dot(t, v) * dot(w, u)) / u.length) / u.length - radial;
  }

  /** L^-1 k, for the site's covariances k with the rows of the Cholesky factor L. One more place is left free. */
  function substituted({ factor, sites }, site) {
    const solved = new Float64Array(factor.length + 1);
    factor.forEach((row, i) => {
      let rest = covariance(sites[i], site);
      for (let j = 0; j < i; j++) rest -= row[j] * solved[j];
      solved[i] = rest / row[i];
    });
    return solved;
  }

  const factors = new Map();
  function factored(patch) {
    if (factors.has(patch)) return factors.get(patch);
    const made = { factor: [], sites: patch.sites.map(siteAt) };
    made.sites.forEach((site, i) => {
      const row = substituted(made, site);
      const noise = posterior.nuggets[patch.sites[i]] + patch.jitter;
      row[i] = Math.sqrt(Math.max(covariance(site, site) - dot(row, row), 0) + noise);
      made.factor.push(row);
    });
    factors.set(patch, made);
    return made;
  }

  function variances(x) {
    const u = view(group, x).map((value) => clipped(value, 1e30));
    const distances = posterior.cells.map((_, j) => squared(u, group.centers[j], group.radii[0]));
    const cell = posterior.cells[distances.indexOf(Math.min(...distances))];
    const own = covariance([u], [u]);
    const total = posterior.variance.slice();
    for (const patch of posterior.patches.filter((one) => one.cell < 0 || one.cell === cell)) {
      const solved = substituted(factored(patch), [u]);
      const left = Math.max(own - dot(solved, solved), 0) + posterior.jitter * own;
      for (const k of patch.outputs) total[k] *= left;
    }
    for (const { axis, levels, variance } of posterior.between) {
      const t = interpolated(u[axis], levels, [...levels.keys()]) % 1;
      variance.forEach((added, k) => (total[k] += added * (4 * t * (1 - t)) ** 2));
    }
    return total;
  }

  /** [lower, upper], each with a bound for every output. */
  function bounds(codes, level) {
    if (!errors) throw new TypeError(`This model has no intervals.${model.classes ? " Use predictProba." : ""}`);
    if (!(level > 0 && level < 1)) throw new RangeError("The level must lie between 0 and 1, such as 0.9.");
    const x = features(codes);
    const [middle, { distances, remoteness }] = [sums(x), locate(x)];
    const doubts = posterior ? variances(x) : middle.map(() => remoteness ** 2);
    const strange = dot(unfamiliar(codes), errors.relevance);
    const closeness = distances.map((distance) => (Math.min(distance, 1e30) ** 2 + 0.25) ** -4);
    const logs = middle.map(() => 0);
    for (const { output, feature, knots, logs: heights } of errors.curves)
      logs[output] += interpolated(feature < 0 ? middle[output] : x[feature], knots, heights);
    const tail = -Math.log1p(-level);
    const halves = errors.spread.map((spread, k) => {
      const noise = (dot(errors.local[k], closeness) / closeness.reduce((a, b) => a + b)) * Math.exp(2 * logs[k]);
      const width = interpolated(tail, errors.tails, errors.quantiles[k]) * Math.max(1, tail / errors.tails.at(-1));
      return width * spread * Math.sqrt(noise + doubts[k] + strange);
    });
    return [-1, 1].map((side) => middle.map((sum, k) => unlinked(sum + side * halves[k], 0)));
  }

  function isOutside(codes) {
    if (!coverage) throw new TypeError("This model has no record of its training data's extent.");
    return locate(features(codes)).remoteness > 0.5 || unfamiliar(codes).includes(true);
  }

  return { bounds, isOutside };
}
