// Each operation's rate against its arithmetic intensity, under the GPU's ceilings.
const MOST_POINTS = 1000;

const attainable = (gpu, peak, intensity) => Math.min(peak, gpu.bandwidth * intensity);

// A dry run has no rates, so its operations are drawn at the most that their route allows.
function plottedRate(gpu, op) {
  if (timed) return op.rate;
  return op.traits.peak > 0 ? attainable(gpu, op.traits.peak, op.intensity) : null;
}

function drawCeilings(gpu, { picture, x, y, end }, xAxis, yAxis) {
  const start = Math.max(xAxis.ticks[0], yAxis.ticks[0] / gpu.bandwidth);
  let lastLabel = -Infinity;
  for (const { label, peak, tensor } of [...gpu.ceilings].sort((a, b) => b.peak - a.peak)) {
    const ridge = Math.max(start, peak / gpu.bandwidth);
    const corners = [[x(start), y(attainable(gpu, peak, start))], [x(ridge), y(peak)], [end, y(peak)]];
    lastLabel = Math.max(y(peak) + 4, lastLabel + 14);
    picture.append(
      polyline(tensor ? "ceiling" : "ceiling cuda", corners),
      svg("text", { class: "name", x: end + 8, y: lastLabel }, `${label}, ${rateText(peak)}`),
    );
  }
}

function drawPoints(points, { picture, x, y }) {
  const largest = points[0].op.cost || 1;
  for (const { op, rate } of points) {
    const radius = 3.5 + 7 * Math.sqrt(op.cost / largest);
    const attributes = {
      class: `point ${op.traits.verdict}${timed ? "" : " hollow"}`,
      d: VERDICTS[op.traits.verdict].marker,
      transform: `translate(${x(op.intensity)} ${y(rate)}) scale(${radius.toFixed(1)})`,
      "vector-effect": "non-scaling-stroke",
      onclick: () => operations.showOnly([op.index]),
    };
    const hint = joined(op.name, op.traits.types, (timed ? "" : "at most ") + rateText(rate), costText(op.cost));
    picture.append(svg("path", attributes, svg("title", {}, hint)));
  }
}

function rooflineCaption(gpu, drawn, all) {
  return [
    timed
      ? "Each mark is an operation at its measured rate, sized by its time."
      : "Nothing was timed: each mark is an operation at the ceiling predicted for it, sized by its FLOPs.",
    gpu.ceilings.length > 0
      ? `The ceilings are the catalogue's dense peaks, and the slope is ${figureText(gpu.bandwidth / 1e9)} GB/s of memory bandwidth.`
      : "This GPU's peaks are not known, so no ceiling is drawn.",
    drawn < all ? `The ${countText(drawn)} costliest of ${countText(all)} are drawn.` : "",
  ].join(" ");
}

function roofline(gpu, index) {
  const all = report.ops
    .filter((op) => op.traits.gpu === index && op.intensity > 0)
    .map((op) => ({ op, rate: plottedRate(gpu, op) }))
    .filter((point) => point.rate > 0);
  if (all.length === 0) return null;
  const points = all.slice(0, MOST_POINTS);
  const peaks = gpu.ceilings.map((ceiling) => ceiling.peak);
  const rates = [...points.map((point) => point.rate), ...peaks];
  const intensities = [...points.map((point) => point.op.intensity), ...peaks.map((peak) => peak / gpu.bandwidth)];
  const xTitle = "Arithmetic intensity (FLOP per byte)";
  const xAxis = logAxis(least(intensities) / 1.5, greatest(intensities) * 2, figureText, xTitle);
  const yAxis = logAxis(least(rates) / 1.5, greatest(rates) * 1.6, (rate) => rateText(rate).replace(/\.0+ /, " "));
  const label = `Roofline plot for ${gpu.name}. The table of operations has the same figures.`;
  const plot = chart({ width: 1120, height: 360, left: 90, right: peaks.length > 0 ? 260 : 20, label, xAxis, yAxis });
  drawCeilings(gpu, plot, xAxis, yAxis);
  drawPoints(points, plot);
  const verdicts = Object.keys(VERDICTS).filter((verdict) => points.some(({ op }) => op.traits.verdict === verdict));
  return html(
    "figure",
    { class: "card" },
    html("div", { class: "row" }, verdicts.map((v) => badge(v)), html("span", { class: "muted last" }, gpu.name)),
    scrolling(plot.picture),
    html("figcaption", {}, rooflineCaption(gpu, points.length, all.length)),
  );
}

function rooflineSection() {
  if (report.ops.length === 0) return null;
  const plots = report.gpus.map(roofline).filter(Boolean);
  const lack = "No operation can be placed: that takes its shape, and its time or a known GPU.";
  return plots.length > 0 ? plots : card(lack);
}
