// The report in time: savings, their ranking, the speed-up and the headline.
#include "report/model/describe.hpp"
#include "tests/judge/job.hpp"

namespace tcwatch::test {
namespace {

Report dry(Job job) {
  job.sources[0].kind = SourceKind::dry_run;
  return job.report();
}

double saved(const Finding& finding) {
  return finding.estimated_saving_ns.value().typical;
}

TEST_CASE("a saving starts from the measured time, and is never more") {
  // At TF32's peak these 137 GFLOP take 0.88 ms.
  const Report report = Job("a100", {big(fp32).ran(kSgemm, 7400)}).report();
  const Range saving = report.findings.at(0).estimated_saving_ns.value();
  CHECK(saving.low > 5.3e6);
  CHECK(saving.low < saving.typical);
  CHECK(saving.typical < saving.high);
  CHECK(saving.high < 7.4e6 - 0.8e6);
  CHECK(report.summary.speedup->typical == Approx(7.4e6 / (7.4e6 - saving.typical)));
  CHECK(report.summary.speedup->of == Whole::gpu_time);
}

TEST_CASE("a dry run gives a saving and a speed-up, of predicted matrix time") {
  const Report report = dry({"a100", {big(fp32), lone(kElementwise, std::nullopt)}});
  CHECK(report.summary.speedup->of == Whole::matrix_time);
  CHECK(report.summary.speedup->holds(6.5));
  CHECK(contains(report.summary.headline, "would cut matrix time by"));
  CHECK(saved(report.findings.at(0)) < report.ops[0].predicted_time_ns->typical);
  CHECK_FALSE(report.ops[0].gpu_time_ns());
  CHECK_FALSE(report.ops[1].predicted_time_ns);
}

TEST_CASE("a GPU that is not listed gets an estimate, and one that is not known gets none") {
  const Op miss = big(fp32).ran(kSgemm, 3000);
  CHECK(Job(Device{.name = "NVIDIA Z9", .capability = 90, .sm_count = 100}, {miss})
            .report()
            .summary.speedup->typical > 2);
  const Report unknown = Job(Device{}, {big(fp32)}).report();
  CHECK_FALSE(unknown.summary.speedup);
  CHECK_FALSE(unknown.ops[0].predicted_time_ns);
}

TEST_CASE("the speed-up is of all GPU time, so a small gain is called small") {
  const Report report = Job("a100", {big(fp32).ran(kSgemm, 7400), big(fp16).times(100).ran(kAligned, 60e3),
                                     lone("ncclDevKernel_AllReduce", 1e5)})
                            .report();
  CHECK(report.summary.speedup->typical < 1.05);
  CHECK(contains(report.summary.headline, "by only 1.0"));
}

TEST_CASE("findings rank by the time that they save, and the headline follows the first") {
  const Report report = dry({"h100", {gemm(bf16, 50257, 8192, 768), gemm(fp32, 2048, 2048, 1024)}});
  REQUIRE(report.findings.size() == 2);
  CHECK(report.findings[0].cause == Cause::unaligned_dimension);
  CHECK(saved(report.findings[0]) > saved(report.findings[1]));
  CHECK(report.summary.diagnosis == Diagnosis::degraded);
  CHECK(report.summary.headline.starts_with("Padding"));

  Call small = gemm(bf16, 1001, 4096, 4096);
  Call large = gemm(bf16, 9001, 4096, 4096);
  CHECK(Job("a100", {small, large}).report().findings[0].subject == "9001");
  CHECK(Job("a100", {small.times(20).ran(kAlign1, 11000), large.ran(kAlign1, 4500)})
            .report()
            .findings[0]
            .subject == "1001");
}

TEST_CASE("two faults of one operation share its saving") {
  const Report both = dry({"a100", {gemm(bf16, 4097, 4096, 4099)}});
  const Report one = dry({"a100", {gemm(bf16, 4097, 4096, 4104)}});
  REQUIRE(both.findings.size() == 2);
  CHECK((both.findings[0].actionable && both.findings[1].actionable));
  // A second size to pad takes more copies.
  const double together = saved(both.findings[0]) + saved(both.findings[1]);
  CHECK(together < saved(one.findings.at(0)));
  CHECK(together > 0.8 * saved(one.findings.at(0)));
}

TEST_CASE("with few rows the weight is padded once, and that still gains") {
  const auto finding = [](std::int64_t rows) {
    return dry(Job("a100", {gemm(bf16, 248077, rows, 2048)}).under(Framework::pytorch)).findings.at(0);
  };
  CHECK(finding(16).actionable);
  CHECK(finding(16).fix.starts_with("Pad the weight once"));
  CHECK(finding(4096).remedy);
}

TEST_CASE("a fix that gains nothing is not offered") {
  const Report report = dry(Job("t4", {big(complex64)}).under(Framework::pytorch));
  const Finding& finding = report.findings.at(0);
  CHECK_FALSE(finding.actionable);
  CHECK(finding.fix.starts_with("None"));
  CHECK_FALSE(finding.snippet);
  CHECK(report.summary.speedup->typical == 1);
  CHECK(contains(report.summary.headline, "is missed, but no fix"));
}

TEST_CASE("the softmax is part of what fusing attention saves, as far as it was measured") {
  const Op scores = gemm(fp16, 1024, 1024, 64).batched(96).ran(kAligned, 200);
  const Op values = gemm(fp16, 64, 1024, 1024, "NN").batched(96).ran(kAligned, 170);
  const Report slow = Job("a100", {scores, values, lone(kSoftmax, 300), lone(kElementwise, 300)}).report();
  const Report quick = Job("a100", {scores, values, lone(kSoftmax, 20)}).report();
  CHECK(saved(slow.findings.at(0)) > 370e3);
  CHECK(quick.findings.at(0).estimated_saving_ns->high < 390e3);
}

TEST_CASE("a healthy job has a speed-up of 1, and learns what a narrower type would add") {
  const auto headroom = [](const char* gpu, const Op& op) {
    const Report report = dry({gpu, {op}});
    CHECK(report.findings.empty());
    CHECK(static_cast<Range>(report.summary.speedup.value()) == Range{1, 1, 1});
    return report.summary.headroom.empty() ? unknown : report.summary.headroom[0].dtype;
  };
  CHECK(headroom("a100", big(fp32).tf32()) == bf16);
  CHECK(headroom("h100", gemm(bf16, 8192, 8192, 8192)) == fp8_e4m3);
  CHECK(headroom("a100", big(bf16)) == unknown);
}

TEST_CASE("decoding is explained, and an idle GPU is told after the gain") {
  CHECK(contains(dry({"h100", {big(bf16), gemm(bf16, 4096, 1, 4096).times(500)}}).summary.headline,
                 "batching is the lever"));
  Job job("a100", {big(fp32).ran(kSgemm, 7400)});
  job.devices[0].activity = {7'400'000, 74'000'000};
  CHECK(contains(job.report().summary.headline, ". The GPU ran nothing for 90%"));
  job.devices[0].activity->window_ns = 8'000'000;
  CHECK_FALSE(contains(job.report().summary.headline, "ran nothing"));
}

TEST_CASE("slow_for_shape") {
  // 268 MB cross the bus in 0.14 ms.
  const auto taking = [](double microseconds) {
    return gemm(bf16, 1024, 4, 1024).batched(128).ran(kAligned, microseconds);
  };
  const Report report = Job("a100", {taking(1000)}).report();
  const Finding& finding = report.findings.at(0);
  CHECK(finding.cause == Cause::slow_for_shape);
  CHECK(finding.actionable);
  CHECK(report.ops[0].verdict() == Verdict::tensor_core);
  CHECK(saved(finding) == Approx(1e6 - report.ops[0].predicted_time_ns->typical));
  CHECK(report.ops[0].id == Job("a100", {taking(200)}).report().ops[0].id);
  CHECK(Job("a100", {taking(200)}).report().findings.empty());

  Call shared = taking(1000);
  shared.overlapped_ns = 1'000'000;
  CHECK(Job("a100", {shared}).report().findings.empty());
  Job live("a100", {taking(1000), lone("ncclDevKernel_AllReduce", 1000)});
  live.devices[0].activity = {1'100'000, 1'100'000};
  CHECK(live.report().findings.empty());
}

TEST_CASE("a rank that is slow does not split its operation") {
  const Report report =
      analyse({Job("a100", {big(bf16).ran(kAligned, 600)}), Job("a100", {big(bf16).ran(kAligned, 9000)})});
  REQUIRE(report.ops.size() == 1);
  CHECK(report.ops[0].has(Cause::slow_for_shape));
}

TEST_CASE("an autotuner's trials dilute no share and no speed-up") {
  const Call odd = gemm(bf16, 50257, 8192, 768).ran(kAlign1, 7000);
  Call trial = gemm(bf16, 50264, 8192, 768).times(900).ran(kAligned, 900'000);
  Call clearing = lone(kElementwise, 500'000);
  trial.trial = clearing.trial = true;
  const Report alone = Job("h100", {odd}).report();
  const Report tuned = Job("h100", {odd, trial, clearing}).report();
  CHECK(tuned.summary.kernel_time_ns == 1'407'000'000);
  CHECK(tuned.summary.headline == alone.summary.headline);
  CHECK(tuned.findings.at(0).actionable);
  CHECK(tuned.findings.at(0).share == 1);
  CHECK(gain_text(tuned, tuned.findings.at(0)) == gain_text(alone, alone.findings.at(0)));
  CHECK(contains(tuned.ledger.aside_note(), "1.40 s"));
  CHECK(alone.ledger.aside_note().empty());
}

TEST_CASE("where fused FP32 attention is no faster, TF32 is the advice") {
  const auto first_cause = [](DataType type) {
    const Call scores = gemm(type, 1024, 1024, 128).batched(64),
               values = gemm(type, 128, 1024, 1024, "NN").batched(64);
    const Call gradient = gemm(type, 128, 1024, 1024, "NT").batched(64).times(4).backward();
    const Report report =
        dry(Job("h100", {scores, values, gradient, lone(kSoftmax, {})}).under(Framework::pytorch));
    REQUIRE(report.findings.at(0).actionable);
    return report.findings.at(0).cause;
  };
  CHECK(first_cause(fp32) == Cause::tf32_off);
  CHECK(first_cause(fp16) == Cause::unfused_attention);
}

TEST_CASE("a narrow range is not printed as one number") {
  CHECK(speedup_text({1.36, 1.39, 1.42}) == "1.39x (1.36 to 1.42)");
  CHECK(speedup_text({1.3, 1.39, 1.5}) == "1.4x (1.3 to 1.5)");
}

}  // namespace
}  // namespace tcwatch::test
