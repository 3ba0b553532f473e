// Activity, occupancy and counters. Each has its own plot or row: they are never combined.
function signalText(signal, value) {
  if (!known(value)) return NOT_MEASURED;
  return signal.unit === "fraction" ? percentText(value) : `${figureText(value)} ${signal.unit === "watts" ? "W" : (signal.unit ?? "")}`;
}

function signalOrigin(signal) {
  const window = known(signal.window) && `over ${durationText(signal.window)}`;
  return joined(signal.source, signal.scope, signal.basis, window, signal.limitedBy && `limited by ${signal.limitedBy}`);
}

function signalPlot(signal) {
  const values = signal.samples.map(([, value]) => value);
  const top = signal.unit === "fraction" ? Math.max(1, greatest(values)) : greatest(values) * 1.1;
  const xAxis = linearAxis(signal.samples.at(-1)[0], figureText, "Seconds since the first sample");
  const yAxis = linearAxis(top, (value) => signalText(signal, value));
  const range = `from ${signalText(signal, least(values))} to ${signalText(signal, greatest(values))}`;
  const plot = chart({ width: 540, height: 170, left: 62, right: 16, label: `${signal.name}, ${range}`, xAxis, yAxis });
  plot.picture.append(polyline("series", signal.samples.map(([time, value]) => [plot.x(time), plot.y(value)])));
  return html(
    "figure",
    { class: "card" },
    html("div", { class: "row" }, html("h3", {}, signal.name), html("b", { class: "last" }, signalText(signal, signal.value))),
    plot.picture,
    html("figcaption", {}, html("div", {}, signal.definition), joined(signal.device, signalOrigin(signal))),
  );
}

function signalTable(signals) {
  const columns = [
    { title: "Signal", cell: (signal) => signal.name, style: "word" },
    { title: "Value", cell: (signal) => signalText(signal, signal.value), style: "number" },
    { title: "Of", cell: (signal) => (signal.kernel ? code(signal.kernel) : signal.device) },
    { title: "Source", cell: signalOrigin },
  ];
  const definitions = new Map(signals.map((signal) => [signal.name, signal.definition]));
  return card(unfolding(signals, 10, "signals", (some) => table(columns, some)), facts([...definitions]));
}

function signalsSection() {
  const sampled = report.signals.filter((signal) => signal.samples.length > 1);
  const single = report.signals.filter((signal) => signal.samples.length <= 1 && !signal.kernel);
  const ofKernels = report.signals.filter((signal) => signal.samples.length <= 1 && signal.kernel);
  const parts = [
    report.signalNotes.length > 0 && card(report.signalNotes.map((note) => html("p", {}, prose(note)))),
    sampled.length > 0 && unfolding(sampled, 8, "plots", (some) => html("div", { class: "plots" }, some.map(signalPlot))),
    single.length > 0 && signalTable(single),
    ofKernels.length > 0 &&
      html("details", {}, html("summary", {}, `${counted(ofKernels.length, "figure")} for single kernels`), signalTable(ofKernels)),
  ];
  return parts.some(Boolean) && parts;
}
