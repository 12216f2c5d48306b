// Ridge regression by QR, which unlike the normal equations survives wide, overlapping units.

const DEPENDENT = 1e-12; // a column with less than this share left after projection gets no weight
// Beside its column, a ridge is never weaker than this, or the weights would grow until their sum is rounding noise.
const LEAST_RIDGE = 1e-20;

function dot(a, b, length) {
  let total = 0;
  for (let i = 0; i < length; i++) total += a[i] * b[i];
  return total;
}

/** Removes from `vector` its part along each of `basis`, and returns those parts. Twice, for orthogonality. */
function project(vector, basis) {
  const parts = new Float64Array(basis.length);
  for (let pass = 0; pass < 2; pass++) {
    basis.forEach(({ q, used }, k) => {
      const part = dot(q, vector, used);
      for (let i = 0; i < used; i++) vector[i] -= part * q[i];
      parts[k] += part;
    });
  }
  return parts;
}

/**
 * Minimises |bias + H w - y|^2 + ridge |w|^2 for each y of `wanted`; `design` holds the columns of H.
 * Returns for each y its {bias, weights, residuals}, and each row's leverage.
 */
function solveRidge(design, wanted, ridge) {
  const count = wanted[0].length;
  const extended = (values) => {
    const vector = new Float64Array(count + design.length);
    vector.set(values);
    return vector;
  };
  const basis = [];
  [new Float64Array(count).fill(1), ...design].forEach((values, column) => {
    const q = extended(values);
    const used = count + column; // the ridge's rows below this are still zero
    if (column > 0) q[used - 1] = Math.sqrt(Math.max(ridge, LEAST_RIDGE * dot(q, q, count)));
    const before = Math.sqrt(dot(q, q, used));
    const above = project(q, basis);
    const pivot = Math.sqrt(dot(q, q, used));
    if (pivot > DEPENDENT * Math.max(before, 1))
      basis.push({ q: q.map((value) => value / pivot), used, above, pivot, column });
  });

  const fits = wanted.map((values) => {
    const rest = extended(values);
    const parts = project(rest, basis);
    const solution = new Array(design.length + 1).fill(0);
    for (let k = basis.length - 1; k >= 0; k--) {
      const { above, pivot, column } = basis[k];
      solution[column] = parts[k] / pivot;
      above.forEach((value, i) => (parts[i] -= value * solution[column]));
    }
    return { bias: solution[0], weights: solution.slice(1), residuals: rest.subarray(0, count) };
  });
  const leverage = upTo(count).map((i) => basis.reduce((total, { q }) => total + q[i] * q[i], 0));
  return { fits, leverage };
}
