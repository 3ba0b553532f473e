// The parts that the sections are built from. Text enters the page only as text nodes.

// Worst first. `marker` is an SVG path of radius 1.
const VERDICTS = {
  missed: { label: "Missed", glyph: "■", marker: "M-.85-.85h1.7v1.7h-1.7z" },
  degraded: { label: "Degraded", glyph: "▲", marker: "M0-1.15L1.05.8h-2.1z" },
  unknown: { label: "Unknown", glyph: "▼", marker: "M0 1.15L1.05-.8h-2.1z" },
  tensor_core: { label: "Tensor Cores", glyph: "●", marker: "M-1 0a1 1 0 0 0 2 0a1 1 0 0 0-2 0" },
  not_applicable: { label: "Not applicable", glyph: "◆", marker: "M0-1.15L1.15 0L0 1.15L-1.15 0z" },
  non_matrix: { label: "Not matrix work", glyph: "○", marker: "M-1 0h2M0-1v2" },
};

// Attributes named on... are listeners. Empty attributes and children are left out.
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (known(value)) element.setAttribute(name, value);
  }
  for (const child of children.flat(2)) if (child) element.append(child);
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const code = (text) => html("code", {}, text);
const muted = (...children) => html("p", { class: "muted" }, ...children);
const card = (...children) => html("div", { class: "card" }, ...children);
const lines = (texts) => texts?.length > 0 && texts.map((text) => html("div", {}, code(text)));
const joined = (...parts) => parts.flat().filter(Boolean).join(" · ");
const words = (name) => name.replaceAll("_", " ");

// tcwatch's own advice marks code with backticks.
function prose(text) {
  const parts = text.split(/`([^`]+)`/);
  return text && parts.map((part, index) => (index % 2 ? html("code", { class: "inline" }, part) : part));
}

function badge(verdict, label = VERDICTS[verdict].label) {
  const glyph = html("span", { "aria-hidden": true }, VERDICTS[verdict].glyph + " ");
  return html("span", { class: `badge ${verdict}` }, glyph, label);
}

// A list of the [term, description] pairs that have a description.
function facts(pairs) {
  const given = pairs.filter(([, description]) => description);
  return html("dl", {}, given.map(([term, description]) => [html("dt", {}, term), html("dd", {}, description)]));
}

// A column is { title, cell(item), style }.
function table(columns, items) {
  const head = html("tr", {}, columns.map((c) => html("th", { scope: "col", class: c.style }, c.title)));
  const rows = items.map((item) => tableRow(columns, item));
  return scrolling(html("table", {}, html("thead", {}, head), html("tbody", {}, rows)));
}

const tableRow = (columns, item) => html("tr", {}, columns.map((c) => html("td", { class: c.style }, c.cell(item))));
const scrolling = (content) => html("div", { class: "scroll" }, content);

// The first few items, and a button that builds more of them.
function unfolding(items, step, noun, build) {
  const box = html("div");
  let shown = 0;
  const more = html("button", { type: "button", onclick: showMore });
  function showMore() {
    more.before(build(items.slice(shown, (shown += step))));
    more.textContent = `Show more ${noun} (${countText(items.length - shown)} left)`;
    more.hidden = shown >= items.length;
  }
  box.append(more);
  showMore();
  return box;
}

const verdictsIn = (costs) => Object.keys(VERDICTS).filter((verdict) => costs[verdict] > 0);

// `costs` holds time or FLOPs by verdict.
function verdictBar(costs) {
  const total = sum(Object.values(costs));
  const describe = (verdict) => `${VERDICTS[verdict].label} ${percentText(costs[verdict] / total)}`;
  const parts = verdictsIn(costs).map((verdict) => {
    const style = `flex: ${(100 * costs[verdict]) / total}`;
    return html("span", { class: `fill ${verdict}`, style, title: describe(verdict) });
  });
  return html("div", { class: "bar", role: "img", "aria-label": verdictsIn(costs).map(describe).join(", ") }, parts);
}
