// What counts in the job's time, and at what cost.
#include <filesystem>
#include "report/diff/comparison.hpp"
#include "report/gate/check.hpp"
#include "report/import/inputs/inputs.hpp"
#include "tests/judge/job.hpp"

namespace tcwatch::test {
namespace {

gate::Outcome against(const Job& before, const Job& now, const gate::Policy& policy = {}) {
  const Report baseline = before.report();
  return gate::check(now.report(), policy, &baseline).outcome;
}

Call in_layer(Call call, const std::string& name) {
  call.by_layer = {{name, "Linear", 1}};
  call.layers = {name};
  return call;
}

TEST_CASE("half-precision trials do not make an FP32 job a mixed one") {
  const Job plain("a100", {big(fp32).times(20).ran(kSgemm, 160'000)});
  Job tuned = plain;
  tuned.ops.push_back(big(bf16).times(500).ran(kAligned, 300'000));
  tuned.ops.back().trial = true;
  CHECK(tuned.verdict() == plain.verdict());
  CHECK(tuned.report().summary.headline == plain.report().summary.headline);
  CHECK(against(plain, tuned) == gate::Outcome::passed);
}

TEST_CASE("trials change nothing in any recording", "[.cases]") {
  const auto conclusions = [](const Run& run) {
    const Report report = analyse({run});
    std::vector<std::string> said{report.summary.headline,
                                  std::string(name_of(gate::check(report, {}, nullptr).outcome))};
    for (const Finding& finding : report.findings)
      said.push_back(formatted("{} {} {}", finding.id, finding.actionable, finding.message));
    return said;
  };
  for (const char* folder : {"kineto", "operators", "nsys", "tables"}) {
    for (const auto& file :
         std::filesystem::directory_iterator(formatted("../shared/recordings/{}", folder))) {
      Run run = read_inputs({file.path()}, {.gpu = "a100"}).runs.front();
      const auto without = conclusions(run);
      const Run copy = run;
      const std::vector<Op> invented{big(bf16).times(500).ran(kAlign1, 9e6), big(fp64).times(500),
                                     conv(fp32, 64, 64).ran("k", 9e6)};
      for (const auto* ops : {&copy.ops, &invented}) {
        for (const Op& op : *ops) run.ops.emplace_back(op).trial = true;
      }
      CAPTURE(file.path());
      CHECK(conclusions(run) == without);
    }
  }
}

TEST_CASE("work that was never timed has its predicted cost") {
  const Report report =
      Job("a100", {big(bf16).times(100).ran(kAligned, 60'000), big(fp32).times(20).ran(kSgemm)}).report();
  const Op& untimed = *std::ranges::find(report.ops, Verdict::missed, &Op::verdict);
  CHECK(untimed.cost.provenance == Provenance::predicted);
  CHECK(untimed.cost.ns > 100e6);
  CHECK(report.summary.diagnosis == Diagnosis::missed);
}

TEST_CASE("an all-reduce that waits less is no speed-up") {
  const auto waiting = [](double microseconds) {
    return Job("a100",
               {big(bf16).times(16).ran(kAligned, 10'000), lone("ncclDevKernel_AllReduce", microseconds)})
        .report();
  };
  const Report before = waiting(20'000), after = waiting(2'500);
  CHECK(diff::compare(before, after).conclusion == diff::Conclusion::unchanged);
}

TEST_CASE("a rate stands only beside the time that it covers") {
  const Op sized = gemm(fp32, 1024, 1024, 1024).traced().ran(kSgemm, 200);
  CHECK(Job("a100", {sized}).report().findings.at(0).flops_per_second);
  CHECK(!Job("a100", {sized, lone(kSgemm, 400'000)}).report().findings.at(0).flops_per_second);
}

TEST_CASE("a fallback that costs 3% of GPU time is worth acting on") {
  const Job job("a100", {big(bf16).times(160).ran(kAligned, 100'000),
                         gemm(fp16, 2048, 2048, 2048).ran("k", 3'300).with_code(false)});
  CHECK(job.report().summary.diagnosis == Diagnosis::missed);
}

TEST_CASE("a job on part of a GPU is not slow for its shapes") {
  Job job("a100", {big(bf16).ran(kAligned, 4000), gemm(bf16, 8192, 4096, 4096).ran(kAligned, 8000),
                   gemm(bf16, 2048, 4096, 4096).ran(kAligned, 2000)});
  const auto slow_shapes = [](const Job& one) {
    return std::ranges::count(one.report().findings, Cause::slow_for_shape, &Finding::cause);
  };
  CHECK(slow_shapes(job) == 0);
  job.ops.push_back(gemm(bf16, 1024, 4096, 4096).ran(kAligned, 20'000));
  CHECK(slow_shapes(job) == 1);
  CHECK(slow_shapes(
            Job("a100", {big(bf16).ran(kAligned, 4000)}).with("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "15")) ==
        0);
}

TEST_CASE("the values' own head size counts in attention") {
  const AttentionShape shape{1, 1, 100, 100, 192, Pass::forward, false, 128};
  CHECK(work_of(shape).multiply_adds == 100 * 100 * (192 + 128));
}

TEST_CASE("a baseline is compared by the price of its problems") {
  const Job fast("h100", {in_layer(big(bf16).times(10), "fc")});
  const Job slow("h100", {in_layer(big(fp32).tf32().times(10), "fc")});
  CHECK(against(fast, slow) == gate::Outcome::failed);
  CHECK(against(fast, slow, {.max_slowdown = 5}) == gate::Outcome::passed);
  CHECK(against(fast, slow, {.suppressions = {{.layer = "fc"}}}) == gate::Outcome::passed);
  CHECK(against(slow, fast) == gate::Outcome::passed);

  SECTION("a larger batch, a longer run or a slower GPU is no slowdown") {
    CHECK(against(fast, Job("h100", {in_layer(gemm(bf16, 4096, 16384, 4096).times(90), "fc")})) ==
          gate::Outcome::passed);
    CHECK(against(fast, Job("a10", {in_layer(big(bf16).times(10), "fc")})) == gate::Outcome::passed);
  }
  SECTION("but a larger batch does not hide a slower type") {
    CHECK(against(fast, Job("h100", {in_layer(gemm(fp32, 4096, 8192, 4096).tf32(), "fc")})) ==
          gate::Outcome::failed);
  }
  SECTION("fewer fast layers beside the same slow one are no slowdown") {
    const Op head = big(fp32).tf32().times(10);
    CHECK(against(Job("h100", {big(bf16).times(80), head}), Job("h100", {big(bf16).times(20), head})) ==
          gate::Outcome::passed);
    CHECK(against(Job("h100", {big(bf16).times(80), head}), Job("h100", {big(fp32).tf32().times(90)})) ==
          gate::Outcome::failed);
  }
  SECTION("without layers, the calling function stands for one") {
    const auto in_function = [](Op op, int line) {
      op.call_sites = {{"model.py", line, "forward"}};
      return op;
    };
    CHECK(against(Job("h100", {in_function(big(bf16), 7)}),
                  Job("h100", {in_function(gemm(fp32, 4096, 2048, 4096).tf32(), 9)})) ==
          gate::Outcome::failed);
  }
  SECTION("work that stays as it was may get another cause") {
    const Op adapter = gemm(fp32, 4096, 4096, 512).times(10);
    CHECK(against(Job("h100", {big(fp32).times(10), adapter}), Job("h100", {big(bf16).times(10), adapter})) ==
          gate::Outcome::passed);
  }
}

}  // namespace
}  // namespace tcwatch::test
