/** The functions that predict with a model's description. */
function createPredictor(model) {
  const { columns, targets, classes } = model;
  const inputs = columns.map((column) => column.name);

  /** A number as it is, a category as its level's position or -1, and a gap as NaN. */
  function code(column, value) {
    if (value === null || value === undefined || Number.isNaN(value)) return NaN;
    if (column.levels === null) {
      // Number() would make 0 of blank text, and milliseconds of a Date.
      const readable = typeof value !== "object" && String(value).trim() !== "";
      if (readable && Number.isFinite(Number(value))) return Number(value);
      throw new RangeError(`Input ${JSON.stringify(column.name)} is not a finite number.`);
    }
    const exact = column.levels.indexOf(String(value));
    if (exact >= 0 || typeof value === "string") return exact;
    // Levels were written by Python, which spells true and 0.00001 differently.
    if (typeof value === "boolean") {
      const spelled = column.levels.indexOf(value ? "True" : "False");
      return spelled >= 0 ? spelled : column.levels.findIndex((level) => level.toLowerCase() === String(value));
    }
    if (Number.isInteger(value)) return column.levels.indexOf(String(BigInt(value)));
    return column.levels.findIndex((level) => level.includes("e") && Number(level) === value);
  }

  const isList = (value) => Array.isArray(value) || ArrayBuffer.isView(value);
  const isRow = (value) => typeof value === "object" && value !== null;

  function codes(row) {
    if (!isList(row)) {
      const absent = inputs.filter((name) => !Object.hasOwn(row, name));
      if (absent.length) throw new RangeError(`The row lacks the inputs ${JSON.stringify(absent)}.`);
      row = inputs.map((name) => row[name]);
    }
    if (row.length !== inputs.length) throw new RangeError(`A row needs ${inputs.length} values, not ${row.length}.`);
    return columns.map((column, i) => code(column, row[i]));
  }

  /** From codes: categories become indicators or scores, a periodic input its cosine and sine; gaps are filled. */
  function features(codes) {
    const x = [];
    columns.forEach(({ levels, fill, scores, period, had_gaps }, i) => {
      const gap = Number.isNaN(codes[i]);
      if (gap || (levels !== null && codes[i] < 0)) x.push(...fill);
      else if (period) {
        const rest = codes[i] % period;
        const phase = 2 * Math.PI * ((rest < 0 ? rest + period : rest) / period);
        x.push(Math.cos(phase), Math.sin(phase));
      } else if (levels === null) x.push(codes[i]);
      else x.push(...(scores?.[codes[i]] ?? fill.map((_, level) => Number(level === codes[i]))));
      if (had_gaps) x.push(Number(gap));
    });
    return x;
  }

  const clipped = (value, most = 1e100) => Math.max(-most, Math.min(value, most));

  function dot(a, b, first = 0) {
    let total = 0;
    for (let i = 0; i < b.length; i++) total += a[first + i] * b[i];
    return total;
  }

  /** Features in the coordinates of a group's centres and radii. */
  function view(group, x) {
    const u = group.inputs.map((input, i) => {
      const value = group.width[i] ? Math.asinh((x[input] - group.knee[i]) / group.width[i]) : x[input];
      return clipped((value - group.offset[i]) / group.scale[i]);
    });
    if (group.mix === null) return u;
    const mixed = u.map(() => 0);
    group.mix.forEach((row, i) => {
      for (let k = 0; k < row.length; k++) mixed[k] += u[i] * row[k];
    });
    return mixed;
  }

  /** s, the squared distance from the centre in radii. */
  function squared(u, center, radii) {
    let s = 0;
    for (let i = 0; i < u.length; i++) {
      const step = (u[i] - center[i]) / radii[i];
      s += step * step;
    }
    return s;
  }

  /** The derivatives of s by u. */
  const pulls = (u, center, radii) => u.map((value, i) => (2 * (value - center[i])) / radii[i] ** 2);
  const activation = (group, u, center, radii) => BASES[group.basis].value(squared(u, center, radii));

  /** linear + factor * quadratic @ u, for output k. */
  const tailSlopes = ({ linear, quadratic }, u, k, factor) =>
    u.map((_, i) => (linear?.[k][i] ?? 0) + (quadratic ? factor * dot(quadratic[k], u, i * u.length) : 0));

  /** From features: the intercept, each unit's weights times basis(s), and the tail. Dipoles weigh its slopes. */
  function sums(x) {
    const total = model.intercept.slice();
    for (const group of model.groups) {
      const u = view(group, x);
      const { value, slope } = BASES[group.basis];
      group.weights.forEach((weights, j) => {
        const s = squared(u, group.centers[j], group.radii[j]);
        const phi = value(s);
        for (let k = 0; k < total.length; k++) total[k] += weights[k] * phi;
        if (!group.dipoles) return;
        const pull = pulls(u, group.centers[j], group.radii[j]);
        group.dipoles[j].forEach((dipole, k) => (total[k] -= slope(s, phi) * dot(dipole, pull)));
      });
      group.linear?.forEach((_, k) => (total[k] += dot(tailSlopes(group, u, k, 1), u)));
    }
    return total;
  }

  function unlinked(sum, lift) {
    if (model.link === "log") return Math.exp(Math.min(sum + lift, 700));
    return model.link === "sqrt" ? Math.max(sum, 0) ** 2 + lift : sum;
  }

  const scores = (x) => sums(x).map((sum, k) => unlinked(sum, model.lift[k]));

  /** The derivatives of output k's sum by the features. */
  function slopes(x, k) {
    const byX = x.map(() => 0);
    for (const group of model.groups) {
      const u = view(group, x);
      const { value, slope, curvature } = BASES[group.basis];
      const byU = tailSlopes(group, u, k, 2);
      group.centers.forEach((center, j) => {
        const [radii, dipole] = [group.radii[j], group.dipoles?.[j][k]];
        const [s, pull] = [squared(u, center, radii), pulls(u, center, radii)];
        const first = slope(s, value(s));
        const along = group.weights[j][k] * first - (dipole ? curvature(s) * dot(dipole, pull) : 0);
        pull.forEach((part, i) => (byU[i] += along * part - (dipole ? (2 * first * dipole[i]) / radii[i] ** 2 : 0)));
      });
      group.inputs.forEach((input, i) => {
        const stretch = group.width[i] ? Math.hypot(group.width[i], x[input] - group.knee[i]) : 1;
        byX[input] += (group.mix ? dot(group.mix[i], byU) : byU[i]) / group.scale[i] / stretch;
      });
    }
    return byX;
  }

  function gradient(codes) {
    const x = features(codes);
    const totals = sums(x);
    const rows = totals.map((sum, k) => {
      const factor = { log: unlinked(sum, model.lift[k]), sqrt: 2 * Math.max(sum, 0) }[model.link] ?? 1;
      const byX = slopes(x, k);
      let next = 0;
      return columns.map(({ levels, fill, period, had_gaps }, input) => {
        const i = next;
        next += fill.length + had_gaps;
        if (levels !== null || Number.isNaN(codes[input])) return 0;
        return factor * (period ? ((byX[i + 1] * x[i] - byX[i] * x[i + 1]) * 2 * Math.PI) / period : byX[i]);
      });
    });
    if (classes === null) return perOutput(rows);
    const shares = softmax(totals);
    const means = columns.map((_, i) => shares.reduce((mean, share, k) => mean + share * rows[k][i], 0));
    return rows.map((row, k) => row.map((slope, i) => shares[k] * (slope - means[i])));
  }

  function softmax(scores) {
    const top = Math.max(...scores);
    const odds = scores.map((score) => Math.exp(score - top));
    const total = odds.reduce((a, b) => a + b);
    return odds.map((value) => value / total);
  }

  const perOutput = (values) => (model.flat ? values[0] : values);
  const answer = (scores) => (classes === null ? perOutput(scores) : classes[scores.indexOf(Math.max(...scores))]);
  const isMany = (X) => isList(X) && (X.length === 0 || isRow(X[0]) || (inputs.length === 1 && X.length > 1));

  function forEachRow(X, finish) {
    const one = (row) => finish(codes(isRow(row) ? row : [row]));
    return isMany(X) ? Array.from(X, one) : one(X);
  }

  const steps = { features, view, activation, sums, unlinked, scores, softmax, squared, pulls, dot, clipped };
  const { bounds, isOutside } = createTrust(model, steps);
  return {
    inputs,
    targets,
    classes,
    predict: (X) => forEachRow(X, (codes) => answer(scores(features(codes)))),
    predictProba(X) {
      if (classes === null) throw new TypeError("This model is a regressor and has no probabilities. Use predict.");
      return forEachRow(X, (codes) => softmax(scores(features(codes))));
    },
    gradient: (X) => forEachRow(X, gradient),
    predictInterval(X, level = 0.9) {
      const found = forEachRow(X, (codes) => bounds(codes, level).map(perOutput));
      return isMany(X) ? [0, 1].map((side) => found.map((pair) => pair[side])) : found;
    },
    outside: (X) => forEachRow(X, isOutside),
    steps: { ...steps, bounds, isOutside },
  };
}
