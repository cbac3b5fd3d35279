// The "On Start" code of Node-RED's function node. MODEL, the shipped fit, is put in front of it.
// A global is slow to reach from a function node, so the closure holds all that a message needs.
const { exp, log, min, max, abs, sqrt } = Math;
const parseTime = Date.parse;
const { offset, scale, slopes, envelope, spread } = MODEL;
const exponents = Float64Array.from(MODEL.exponents.flat());
const weights = Float64Array.from(MODEL.weights.flat());
const centres = MODEL.weights.length;
const HEAT_LIMITS = [6300, 8300, 9500, 10500, 11500, 13000, 14000];
const BY_HEAT = ["Lignite B", "Lignite A", "Subbituminous C", "Subbituminous B", "Subbituminous A",
  "High volatile C bituminous", "High volatile B bituminous", "High volatile A bituminous"];
const CARBON_LIMITS = [78, 86, 92, 98];
const BY_CARBON = ["Medium volatile bituminous", "Low volatile bituminous", "Semianthracite", "Anthracite",
  "Meta-anthracite"];
const fitted = new Float64Array(4), middle = new Float64Array(4);
const low = new Float64Array(4), high = new Float64Array(4);

function band(value, limits, names) {
  let place = 0;
  while (place < limits.length && value >= limits[place]) place++;
  return names[place];
}

function network(x0, x1, x2) {
  const a = (x0 - offset[0]) / scale[0], b = (x1 - offset[1]) / scale[1], c = (x2 - offset[2]) / scale[2];
  const square = a * a + b * b + c * c;
  let y0 = 0, y1 = 0, y2 = 0, y3 = 0;
  for (let unit = 0, e = 0, w = 0; unit < centres; unit++, e += 5, w += 4) {
    const activation = exp(a * exponents[e] + b * exponents[e + 1] + c * exponents[e + 2]
      + square * exponents[e + 3] + exponents[e + 4]);
    y0 += activation * weights[w];
    y1 += activation * weights[w + 1];
    y2 += activation * weights[w + 2];
    y3 += activation * weights[w + 3];
  }
  fitted[0] = y0; fitted[1] = y1; fitted[2] = y2; fitted[3] = y3;
  for (let k = 0; k < 4; k++) fitted[k] += a * slopes[0][k] + b * slopes[1][k] + c * slopes[2][k] + slopes[4][k];
}

function distanceOf(x) {
  const { mean, whitening, centre, reach } = envelope;
  let box = 0, square = 0;
  for (let k = 0; k < 3; k++) {
    const white = (x[0] - mean[0]) * whitening[0][k] + (x[1] - mean[1]) * whitening[1][k]
      + (x[2] - mean[2]) * whitening[2][k];
    square += white * white;
    box = max(box, abs(x[k] - centre[k]) / reach[k]);
  }
  return max(box, sqrt(square));
}

function predict(moisture, ash, volatile) {
  const share = 1 - (moisture + ash) / 100;
  const x = [volatile / share, ash / (1 - moisture / 100), log(2 + moisture / (1 - ash / 100))];
  network(x[0], x[1], x[2]);
  const distance = distanceOf(x), widening = distance > 1 ? 1.5 * min(distance, 10) : 1;
  for (let k = 0; k < 4; k++) {
    const shape = x[0] * spread.slopes[0][k] + x[1] * spread.slopes[1][k] + x[2] * spread.slopes[2][k];
    const reach = exp(min(max(shape, spread.narrowest[k]), spread.widest[k]) + spread.level[k]) * widening;
    middle[k] = min(max(fitted[k], 0.05), 100) * share;
    low[k] = min(max(fitted[k] - reach, 0.05), 100) * share;
    high[k] = min(max(fitted[k] + reach, 0.05), 100) * share;
  }
  const whole = 100 * share, least = 0.05 * share, others = middle[0] + middle[1] + middle[2];
  const sulfur = min(max(whole - others - middle[3], least), 8 * share);
  const oxygen = max(whole - sulfur - others, least), fill = (whole - sulfur - oxygen) / others;
  const carbon = middle[0] * fill, hydrogen = middle[1] * fill, nitrogen = middle[2] * fill;
  const gross = 0.3491 * carbon + 1.1783 * hydrogen + 0.1005 * sulfur - 0.1034 * oxygen - 0.0151 * nitrogen
    - 0.0211 * ash;
  const net = gross - 0.024417 * (8.936 * hydrogen + moisture);
  const organic = max(100 - 1.08 * ash - 0.44, moisture + 1);
  const fixedCarbon = 100 * (100 - moisture - ash - volatile - 0.12) / (organic - moisture);
  return {
    carbon, carbon_low: low[0] * fill, carbon_high: high[0] * fill,
    hydrogen, hydrogen_low: low[1] * fill, hydrogen_high: high[1] * fill,
    nitrogen, nitrogen_low: low[2] * fill, nitrogen_high: high[2] * fill,
    oxygen, oxygen_low: max(low[3] + oxygen - middle[3], 0), oxygen_high: high[3] + oxygen - middle[3],
    rank: fixedCarbon >= 69 ? band(fixedCarbon, CARBON_LIMITS, BY_CARBON)
      : band(100 * (gross / 0.002326 - 40) / organic, HEAT_LIMITS, BY_HEAT),
    co2_factor: 440.09 / 12.011 * carbon / net,
    basis: "as received",
    quality: distance > 1 ? "extrapolated" : "good",
  };
}

let batch = [];
function flush() {
  if (batch.length) node.send({ payload: batch }, false);  // false: do not clone the batch
  batch = [];
}
setInterval(flush, 250);
context.set("take", (msg) => {
  const sample = msg.payload;
  batch.push({
    measurement: "coal_elements",
    tags: { asset: msg.topic.split("/")[1] },
    fields: predict(sample.moisture, sample.ash, sample.volatile_matter),
    timestamp: parseTime(sample.time),
  });
  if (batch.length >= MODEL.batch) flush();
});
