// The report, as page_data.cpp wrote it. Operations arrive costliest first.
const report = JSON.parse(document.getElementById("report").textContent);
const timed = report.basis === "time";
const costText = timed ? durationText : flopsText;
const costName = timed ? "GPU time" : "FLOPs";

report.ops = report.ops.map(([id, name, place, calls, flops, time, rate, intensity, kernels], index) => {
  const cost = (timed ? time : flops) ?? 0;
  return { index, id, name, traits: report.traits[place], calls, flops, time, cost, rate, intensity, kernels };
});

const kernelsOf = (op) => op.kernels.map(([place, launches, time]) => ({ ...report.kernels[place], launches, time }));
