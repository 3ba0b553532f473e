// Ranks side by side, and what each recording was made with.
function ranksSection() {
  const ranks = report.sources.filter((source) => verdictsIn(source.costs).length > 0);
  if (ranks.length < 2) return null;
  const total = (source) => sum(Object.values(source.costs));
  const most = greatest(ranks.map(total));
  const bar = (source) =>
    html("div", { style: `width: ${(100 * total(source)) / most}%` }, verdictBar(source.costs));
  const share = (verdict) => ({
    title: badge(verdict),
    cell: (source) => percentText(source.costs[verdict] / total(source)),
    style: "number",
  });
  const columns = [
    { title: "Rank", cell: (source) => source.name, style: "word" },
    { title: costName, cell: (source) => costText(total(source)), style: "number" },
    { title: "By verdict", cell: bar, style: "wide" },
    ...verdictsIn(report.costs).map(share),
  ];
  return card(unfolding(ranks, 64, "ranks", (some) => table(columns, some)));
}

function sourcesSection() {
  const kind = (source) => joined(words(source.kind), !source.complete && "incomplete");
  const columns = [
    { title: "Recording", cell: (source) => [source.name, lines([source.path])] },
    { title: "Kind", cell: kind, style: "word" },
    { title: "Versions and variables", cell: (source) => source.setup.join(" · ") || NOT_MEASURED },
  ];
  return [
    report.sources.length > 0 && card(unfolding(report.sources, 8, "recordings", (some) => table(columns, some))),
    muted(`Made by tcwatch ${report.version}. A dash stands for a figure that was not measured.`),
  ];
}
