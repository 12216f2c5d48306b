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

  /** From codes: categories become indicators or scores, and gaps are filled. */
  function features(codes) {
    const x = [];
    columns.forEach((column, i) => {
      const gap = Number.isNaN(codes[i]);
      if (column.levels === null) x.push(gap ? column.fill[0] : codes[i]);
      else if (gap || codes[i] < 0) x.push(...column.fill);
      else x.push(...(column.scores?.[codes[i]] ?? column.fill.map((_, level) => Number(level === codes[i]))));
      if (column.had_gaps) x.push(Number(gap));
    });
    return x;
  }

  /** Features in the coordinates of a group's centres and radii. */
  function view(group, x) {
    const u = group.inputs.map((input, i) => {
      const value = group.width[i] ? Math.asinh((x[input] - group.knee[i]) / group.width[i]) : x[input];
      return (value - group.offset[i]) / group.scale[i];
    });
    if (group.mix === null) return u;
    const mixed = u.map(() => 0);
    group.mix.forEach((row, i) => {
      for (let k = 0; k < row.length; k++) mixed[k] += u[i] * row[k];
    });
    return mixed;
  }

  /** basis(s), where s is the squared distance from the centre in radii. */
  function activation(group, u, center, radii) {
    let s = 0;
    for (let i = 0; i < u.length; i++) {
      const step = (u[i] - center[i]) / radii[i];
      s += step * step;
    }
    return BASES[group.basis](s);
  }

  /** From features: the intercept, each unit's weights times its activation, and the tail; then the link undone. */
  function scores(x) {
    const total = model.intercept.slice();
    for (const group of model.groups) {
      const u = view(group, x);
      group.weights.forEach((weights, j) => {
        const phi = activation(group, u, group.centers[j], group.radii[j]);
        for (let k = 0; k < total.length; k++) total[k] += weights[k] * phi;
      });
      group.linear?.forEach((slopes, k) => {
        for (let i = 0; i < u.length; i++) {
          let slope = slopes[i];
          for (let j = 0; group.quadratic && j < u.length; j++) slope += group.quadratic[k][i * u.length + j] * u[j];
          total[k] += slope * u[i];
        }
      });
    }
    if (model.link === "log") return total.map((sum, k) => Math.exp(Math.min(sum + model.lift[k], 700)));
    if (model.link === "sqrt") return total.map((sum, k) => Math.max(sum, 0) ** 2 + model.lift[k]);
    return total;
  }

  function softmax(scores) {
    const top = Math.max(...scores);
    const odds = scores.map((score) => Math.exp(score - top));
    const total = odds.reduce((a, b) => a + b);
    return odds.map((value) => value / total);
  }

  function answer(scores) {
    if (classes !== null) return classes[scores.indexOf(Math.max(...scores))];
    return model.flat ? scores[0] : scores;
  }

  function forEachRow(X, finish) {
    const one = (row) => finish(scores(features(codes(isRow(row) ? row : [row]))));
    const many = isList(X) && (X.length === 0 || isRow(X[0]) || (inputs.length === 1 && X.length > 1));
    return many ? Array.from(X, one) : one(X);
  }

  return {
    inputs,
    targets,
    classes,
    predict: (X) => forEachRow(X, answer),
    predictProba(X) {
      if (classes === null) throw new TypeError("This model is a regressor and has no probabilities. Use predict.");
      return forEachRow(X, softmax);
    },
    steps: { features, view, activation, scores, softmax },
  };
}
