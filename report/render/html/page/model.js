// The model as a tree of layers. Layers that share a shape share an operation, whose cost is apportioned.
const OUTSIDE = "(outside any layer)";
const DEEPEST_LAYER = 64;

function modelMeasure(ops) {
  const name = timed ? "Matrix time" : "Predicted matrix time";
  if (ops.some((op) => op.ns)) return { name, of: (op) => op.ns, text: durationText };
  return { name: "Matrix FLOPs", of: (op) => op.flops ?? 0, text: flopsText };
}

const layerNode = (label, path) => ({ label, path, costs: {}, cost: 0, ops: new Set(), children: new Map() });

function layerTree(ops, measure) {
  const root = layerNode("", "");
  function add(steps, type, op, share) {
    let node = root;
    const nodes = [root];
    for (const step of steps) {
      if (!node.children.has(step)) node.children.set(step, layerNode(step, node.path ? `${node.path}.${step}` : step));
      nodes.push((node = node.children.get(step)));
    }
    Object.assign(node, { type, ownWork: true });
    for (const each of nodes) {
      each.costs[op.traits.verdict] = (each.costs[op.traits.verdict] ?? 0) + share * measure.of(op);
      each.cost += share * measure.of(op);
      each.ops.add(op.index);
    }
  }
  for (const op of ops) {
    const layers = op.traits.layers ?? [];
    for (const [name, type, share] of layers) add(name.split(".", DEEPEST_LAYER), type, op, share);
    const rest = 1 - sum(layers.map(([, , share]) => share));
    if (rest > 1e-3) add([OUTSIDE], "", op, rest);
  }
  return root;
}

// A run of modules that only hold the next is one row.
function shortened(node) {
  if (node.ownWork || node.children.size !== 1) return node;
  const [child] = node.children.values();
  return shortened({ ...child, label: `${node.label}.${child.label}` });
}

const childrenOf = (node) => [...node.children.values()].map(shortened).sort((a, b) => b.cost - a.cost);
const findingsOf = (node) => report.findings.filter((finding) => finding.ops.some((place) => node.ops.has(place)));

class ModelView {
  #selected = null;

  constructor(ops) {
    this.measure = modelMeasure(ops);
    this.root = layerTree(ops, this.measure);
    this.atFault = new Set(report.findings.filter((finding) => finding.prominent).flatMap((finding) => finding.ops));
    this.panel = html("div", { class: "layer-panel", "aria-live": "polite" });
    this.panel.append(muted("Choose a layer to see its findings and their fixes."));
    const caption =
      `${this.measure.name} by layer, forward and backward, ${this.measure.text(this.root.cost)} in all. ` +
      "Apportioned: layers that share a shape share an operation, and divide it by their calls.";
    const legend = verdictsIn(this.root.costs).map((verdict) =>
      html("li", { class: verdict }, html("span", { class: "fill" }), VERDICTS[verdict].label),
    );
    this.element = html(
      "div",
      { class: "model" },
      card(muted(caption), this.#branch(this.root, 0), html("ul", { class: "legend" }, legend)),
      this.panel,
    );
  }

  #branch(node, depth) {
    const list = (some) => html("ul", { class: "tree" }, some.map((child) => this.#row(child, depth)));
    return unfolding(childrenOf(node), 25, "layers", list);
  }

  // Large branches start open, and so do smaller ones that hold something to fix.
  #startsOpen(node) {
    const share = node.cost / this.root.cost;
    return share >= 0.1 || (share >= 0.05 && [...node.ops].some((place) => this.atFault.has(place)));
  }

  #row(node, depth) {
    const item = html("li");
    let branch = null;
    const toggle = () => {
      branch = branch ? branch.remove() : item.appendChild(this.#branch(node, depth + 1));
      caret.ariaExpanded = Boolean(branch);
    };
    const caret =
      node.children.size > 0
        ? html("button", { type: "button", class: "plain", "aria-expanded": false, "aria-label": `Layers in ${node.path}`, onclick: toggle })
        : html("span");
    const share = this.root.cost > 0 ? node.cost / this.root.cost : 0;
    const onclick = ({ currentTarget }) => this.#select(node, currentTarget);
    const button = html(
      "button",
      { type: "button", class: "plain layer", title: node.path, "aria-pressed": false, onclick },
      html("span", { class: "name" }, code(node.label), node.type && html("span", { class: "muted" }, " " + node.type)),
      html("span", {}, node.cost > 0 && html("span", { class: "size", style: `width: ${100 * share}%` }, verdictBar(node.costs))),
      html("span", { class: "number" }, percentText(node.cost > 0 ? share : null)),
    );
    item.append(html("div", { class: "branch", style: `--depth: ${depth}` }, caret, button));
    if (node.children.size > 0 && this.#startsOpen(node)) toggle();
    return item;
  }

  #select(node, button) {
    if (this.#selected) this.#selected.ariaPressed = false;
    (this.#selected = button).ariaPressed = true;
    const findings = findingsOf(node);
    const costs = verdictsIn(node.costs).map((verdict) =>
      badge(verdict, `${VERDICTS[verdict].label} ${this.measure.text(node.costs[verdict])}`),
    );
    const showOps = { type: "button", class: "plain link", onclick: () => operations.showOnly(node.ops) };
    this.panel.replaceChildren(
      card(
        html("h3", {}, code(node.path)),
        html("div", { class: "row" }, costs, html("button", showOps, `Show ${counted(node.ops.size, "operation")}`)),
        findings.length === 0 && muted("No finding concerns this layer."),
      ),
      unfolding(findings, 3, "findings", (some) => html("div", {}, some.map(findingCard))),
    );
    this.panel.scrollIntoView({ block: "nearest" });
  }
}

function modelSection() {
  const ops = report.ops.filter((op) => op.traits.matrix);
  return ops.some((op) => op.traits.layers) && new ModelView(ops).element;
}
