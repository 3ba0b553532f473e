// The report, as page_data.cpp wrote it. Operations arrive costliest first.
const report = JSON.parse(document.getElementById("report").textContent);
const timed = report.basis === "time";
const costText = timed ? durationText : flopsText;
const costName = timed ? "GPU time" : "FLOPs";

report.ops = report.ops.map(([id, name, place, calls, flops, time, rate, intensity, kernels, ns, cost], index) => {
  return { index, id, name, traits: report.traits[place], calls, flops, time, cost, rate, intensity, kernels, ns };
});

// The table's rows: operations that differ only in a size that comes from the data share one.
function groupRow([name, places]) {
  const members = places.map((place) => report.ops[place]);
  const total = (key) => (members.some((op) => known(op[key])) ? sum(members.map((op) => op[key] ?? 0)) : null);
  const rated = members.filter((op) => op.rate && op.time);
  const rate = rated.length > 0 ? sum(rated.map((op) => op.rate * op.time)) / sum(rated.map((op) => op.time)) : null;
  const totals = Object.fromEntries(["calls", "flops", "time", "cost"].map((key) => [key, total(key)]));
  return { name, members, traits: members[0].traits, rate, ...totals };
}
const grouped = new Set(report.groups.flatMap(([, places]) => places));
report.rows = [...report.groups.map(groupRow), ...report.ops.filter((op) => !grouped.has(op.index))];
report.rows.sort((a, b) => b.cost - a.cost);

const layerNames = (op) => op.traits.layers?.map(([name]) => name);
const kernelsOf = (op) => op.kernels.map(([place, launches, time]) => ({ ...report.kernels[place], launches, time }));
