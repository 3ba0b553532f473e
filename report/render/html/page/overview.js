// The diagnosis, the findings and the triage.
const DIAGNOSES = {
  healthy: ["tensor_core", "Healthy"],
  unexplained: ["unknown", "Unexplained"],
  degraded: ["degraded", "Degraded"],
  missed: ["missed", "Missed Tensor Cores"],
  not_matrix_heavy: ["non_matrix", "Not matrix-heavy"],
  inconclusive: ["unknown", "Inconclusive"],
};

const PARTS = { copies: "Copies and casts", other: "Other kernels", collective: "Collectives" };

function partsOfJob() {
  if (report.parts.length === 0) return muted("Neither GPU time nor FLOPs were recorded.");
  const label = (part) => `${PARTS[part.name] ?? VERDICTS[part.verdict].label} ${percentText(part.share)}`;
  const look = (part) => `${part.verdict} ${part.name}`;
  const fill = (part) => html("span", { class: `fill ${look(part)}`, style: `flex: ${100 * part.share}`, title: label(part) });
  const entry = (part) =>
    html(
      "li",
      { class: look(part) },
      html("span", { class: "fill" }),
      html("b", {}, label(part) + " "),
      html("span", { class: "muted" }, part.amount),
    );
  return [
    muted(`${report.partsTitle}${report.predicted ? ", predicted," : ""} of the whole run, by part`),
    html("div", { class: "bar", role: "img", "aria-label": report.parts.map(label).join(", ") }, report.parts.map(fill)),
    html("ul", { class: "legend" }, report.parts.map(entry)),
  ];
}

function overviewSection() {
  const [tone, label] = DIAGNOSES[report.diagnosis];
  const notice = (title, text) => html("p", { class: "notice" }, html("b", {}, title + " "), text);
  const activity = joined(
    report.region && `Region "${report.region}"`,
    report.gpus.map((gpu) => (gpu.count > 1 ? `${gpu.count} × ` : "") + gpu.name),
    report.calls > 0 && counted(report.calls, "matrix call"),
    report.failedCalls > 0 && counted(report.failedCalls, "failed call"),
    report.launches,
  );
  const incomplete = report.sources.filter((source) => !source.complete).length;
  return card(
    html("div", { class: "row" }, html("span", { class: `pill ${tone}` }, badge(tone, label)), muted(activity)),
    html("h1", {}, report.headline),
    report.predicted &&
      notice("Prediction.", "This is a dry run: no GPU ran and nothing was timed. Findings' shares are in FLOPs."),
    incomplete > 0 && notice("Incomplete.", `Part of the job is missing from ${counted(incomplete, "recording")}.`),
    report.notes.map((text) => notice("Note.", text)),
    partsOfJob(),
    report.warnings.length > 0 &&
      unfolding(report.warnings, 3, "warnings", (some) => html("div", {}, some.map((text) => notice("Note.", text)))),
  );
}

function snippet(text) {
  const block = html("pre", { class: "snippet" }, text);
  const length = text.trimEnd().split("\n").length;
  return length <= 12 ? block : html("details", {}, html("summary", {}, `${length} lines to paste`), block);
}

function findingCard(finding) {
  const share = known(finding.share) && `${percentText(finding.share)} of matrix ${timed ? "time" : "FLOPs"}`;
  const showOps = { type: "button", class: "plain link last", onclick: () => operations.showOnly(finding.ops) };
  return html(
    "article",
    { class: `card finding ${finding.verdict}` },
    html(
      "div",
      { class: "row" },
      badge(finding.verdict),
      code(finding.cause),
      html("b", {}, share),
      html(
        "span",
        { class: "muted" },
        joined(known(finding.cost) && costText(finding.cost), finding.calls > 0 && counted(finding.calls, "call")),
      ),
      finding.ops.length > 0 && html("button", showOps, `Show ${counted(finding.ops.length, "operation")}`),
    ),
    html("h3", {}, finding.message),
    facts([
      ["Fix", prose(finding.fix)],
      ["Code", finding.snippet && snippet(finding.snippet)],
      ["Risk", prose(finding.risk)],
      ["Saving", finding.saving],
      ["Layers", lines(finding.layers)],
      ["Where", lines(finding.sites)],
      ["Id", code(finding.id)],
    ]),
  );
}

function findingsSection() {
  const cards = (findings) => unfolding(findings, 5, "findings", (some) => html("div", {}, some.map(findingCard)));
  const actionable = report.findings.filter((finding) => finding.prominent);
  const rest = report.findings.filter((finding) => !finding.prominent);
  const nothing = report.diagnosis === "inconclusive" ? "Too little was seen to name a fix." : "Nothing needs a fix.";
  return [
    actionable.length > 0 ? cards(actionable) : card(nothing),
    rest.length > 0 &&
      html("details", {}, html("summary", {}, `${counted(rest.length, "smaller or secondary finding")}`), cards(rest)),
  ];
}

function triageSection() {
  const answer = (step) => html("b", {}, known(step.answer) ? (step.answer ? "Yes" : "No") : "Not known");
  const columns = [
    { title: "Question", cell: (step) => step.question, style: "word" },
    { title: "Answer", cell: answer, style: "word" },
    { title: "Why", cell: (step) => prose(step.detail) },
  ];
  return report.triage.length > 0 && card(table(columns, report.triage));
}
