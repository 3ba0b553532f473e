// Axes and grids for the plots.
const SVG = "http://www.w3.org/2000/svg";
const svg = (tag, attributes = {}, ...children) => filled(document.createElementNS(SVG, tag), attributes, children);

// An axis is { ticks, text(tick), fraction(value), title }, where `fraction` runs from 0 to 1.
function logAxis(low, high, text, title) {
  const first = Math.floor(Math.log10(low));
  const last = Math.max(first + 1, Math.log10(high));
  const ticks = Array.from({ length: Math.floor(last) - first + 1 }, (_, index) => 10 ** (first + index));
  return { ticks, text, title, fraction: (value) => (Math.log10(value) - first) / (last - first) };
}

function linearAxis(high, text, title) {
  const end = high > 0 ? high : 1;
  const power = 10 ** Math.floor(Math.log10(end / 5));
  const step = [1, 2, 2.5, 5, 10].map((factor) => factor * power).find((size) => end / size <= 5);
  const ticks = Array.from({ length: Math.floor(end / step) + 1 }, (_, index) => index * step);
  return { ticks, text, title, fraction: (value) => value / end };
}

// Returns the picture, and the functions that place a value in it.
function chart({ width, height, left, right, label, xAxis, yAxis }) {
  const [top, bottom, end] = [12, height - 42, width - right];
  const x = (value) => +(left + xAxis.fraction(value) * (end - left)).toFixed(1);
  const y = (value) => +(bottom - yAxis.fraction(value) * (bottom - top)).toFixed(1);
  const text = (anchor, atX, atY, content) => svg("text", { x: atX, y: atY, "text-anchor": anchor }, content);
  const grid = (d) => svg("path", { class: "grid", d });
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    xAxis.ticks.map((t) => [grid(`M${x(t)} ${top}V${bottom}`), text("middle", x(t), bottom + 17, xAxis.text(t))]),
    yAxis.ticks.map((t) => [grid(`M${left} ${y(t)}H${end}`), text("end", left - 8, y(t) + 4, yAxis.text(t))]),
    text("middle", (left + end) / 2, height - 5, xAxis.title),
  );
  return { picture, x, y, end };
}

const polyline = (style, points) => svg("polyline", { class: style, points: points.join(" ") });
