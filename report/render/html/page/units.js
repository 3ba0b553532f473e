// Quantities as people read them, in the manner of base/units.cpp. What was not measured is never shown as 0.
const NOT_MEASURED = "–";

const known = (value) => value !== null && value !== undefined;
const orDash = (format) => (value) => (known(value) ? format(value) : NOT_MEASURED);

function scaled(value, units) {
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; ++unit) value /= 1000;
  return `${value.toFixed(unit === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

const durationText = orDash((ns) => scaled(ns, ["ns", "µs", "ms", "s"]));
const flopsText = orDash((flops) => scaled(flops, ["", "k", "M", "G", "T", "P", "E"]) + "FLOP");
const rateText = orDash((rate) => flopsText(rate) + "/s");
const countText = orDash(new Intl.NumberFormat("en-US").format);
const counted = (count, one, many = one + "s") => `${countText(count)} ${count === 1 ? one : many}`;
const figureText = (value) => countText(Number(value.toPrecision(3)));

const percentText = orDash((fraction) => {
  const percent = fraction * 100;
  if (percent > 0 && percent < 0.1) return "<0.1%";
  if (percent > 99.9 && percent < 100) return ">99.9%";
  return percent.toFixed((percent > 0 && percent < 9.95) || (percent > 99 && percent < 100) ? 1 : 0) + "%";
});

const sum = (values) => values.reduce((total, value) => total + value, 0);
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const greatest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
