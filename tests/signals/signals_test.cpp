#include <algorithm>

#include "base/text.hpp"
#include "report/analysis/analyse.hpp"
#include "report/signals/quantities.hpp"
#include "tests/support/catch.hpp"

using namespace tcwatch;

namespace {

constexpr Nanoseconds kSecond = 1'000'000'000;

Op lone(std::string name, Nanoseconds time, std::optional<double> tensor_pipe = {}) {
  Kernel kernel{{.launches = 1, .timed_launches = 1, .time_ns = time}, std::move(name)};
  kernel.tensor_pipe = tensor_pipe;
  return {{.kernels = {kernel}}};
}

Run job(SourceKind kind, std::vector<Op> ops, int capability = 90) {
  return {.sources = {{.kind = kind, .path = "job", .run_id = kind == SourceKind::live ? "r1" : ""}},
          .devices = {{.capability = capability, .uuid = kind == SourceKind::live ? "GPU-bb" : ""}},
          .ops = std::move(ops)};
}

void add_samples(Run& run, Quantity quantity, double value, int count) {
  Signal signal = make_signal(quantity, SignalScope::device, "test");
  signal.value = value;
  signal.source_index = 0;
  signal.device = run.devices.size() - 1;
  for (int index = 0; index < count; ++index) signal.samples.emplace_back(index * kSecond, value);
  run.signals.push_back(signal);
}

Run counters(double gpu, double sm, double tensor, int count = 30) {
  Run run{.sources = {{.kind = SourceKind::dcgm, .path = "dmon.txt"}}, .devices = {{}}};
  add_samples(run, Quantity::gpu_activity, gpu, count);
  add_samples(run, Quantity::sm_activity, sm, count);
  add_samples(run, Quantity::tensor_activity, tensor, count);
  return run;
}

bool says(const Report& report, std::string_view words) {
  return contains(join(report.signal_notes, " "), words);
}

std::string answers(const Report& report) {
  std::string text;
  for (const TriageStep& step : report.triage) text += !step.answer ? '?' : *step.answer ? 'y' : 'n';
  return text;
}

}  // namespace

TEST_CASE("counters alone suggest, and do not diagnose") {
  const auto headline = [](Run run) { return analyse({std::move(run)}).summary.headline; };
  CHECK(contains(headline(counters(0.99, 0.9, 0.015)), "nearly idle"));
  CHECK(contains(headline(counters(0.99, 0.9, 0.015, 3)), "too few samples"));
  CHECK(contains(headline(counters(0.99, 0.08, 0)), "most of the GPU has no work"));
  CHECK(contains(headline(counters(0.99, 0.9, 0.15)), "in use, but"));
  CHECK(contains(headline(counters(0.99, 0.9, 0.35)), "healthy"));
  CHECK(contains(headline(counters(0.1, 0.05, 0)), "mostly idle"));
  const Report report = analyse({counters(0.99, 0.9, 0.015)});
  CHECK(report.summary.diagnosis == Diagnosis::inconclusive);
  CHECK(answers(report) == "?????");
  CHECK(says(report, "tcwatch run"));
}

TEST_CASE("idle Tensor Cores are a fault only in a matrix-heavy job") {
  const Run log = counters(0.99, 0.9, 0.01);
  const Report heavy = analyse({job(SourceKind::kineto, {lone("ampere_sgemm_128x128_nn", kSecond)}), log});
  CHECK(says(heavy, "this is a fault"));
  CHECK(says(heavy, "dmon.txt was recorded separately"));
  const Report light = analyse({job(SourceKind::kineto, {lone("embedding_kernel", kSecond)}), log});
  CHECK(says(light, "this is no fault"));
  CHECK(light.summary.diagnosis == Diagnosis::not_matrix_heavy);
}

TEST_CASE("the triage answers only what the input shows") {
  const auto of = [](std::string name) {
    return answers(analyse({job(SourceKind::kineto, {lone(std::move(name), kSecond)})}));
  };
  CHECK(of("ampere_sgemm_128x128_nn") == "yn???");
  CHECK(of("cutlass_75_tensorop_f16_s1688gemm_f16_128x64_tn_align1") == "yyn?y");
  CHECK(of("nvjet_tst_192x8_64x8_4x1_v_bz_TNT") == "yyy?y");
  CHECK(of("embedding_kernel") == "n????");
}

TEST_CASE("a profile's reading goes to the same kernel, whose time counts once") {
  const Run trace = job(SourceKind::kineto, {lone("void ns::matmul<float, true>(float*)", 5 * kSecond),
                                             lone("void ns::matmul<__half, true>(__half*)", kSecond)});
  const Op profiled = lone("void matmul<__half, 1>(T1 *)", 7, 0.1);

  const Report report = analyse({trace, job(SourceKind::ncu, {profiled})});
  CHECK(report.summary.kernel_time_ns == 6 * kSecond);
  REQUIRE(report.ops.size() == 2);
  CHECK(report.ops[0].verdict() == Verdict::unknown);
  CHECK(report.ops[1].verdict() == Verdict::tensor_core);
  CHECK(report.ops[1].judgement->evidence == Evidence::counters);
  CHECK(says(report, "separate run"));

  for (const Run& other :
       {job(SourceKind::ncu, {profiled}, 80), job(SourceKind::ncu, {lone("matmul", 7, 0.1)})}) {
    const Report apart = analyse({trace, other});
    CHECK(apart.summary.time_ns[Verdict::unknown] == 6 * kSecond);
    CHECK(std::ranges::count(apart.warnings, "counters_unmatched", &Warning::code) == 1);
  }
}

TEST_CASE("NVML's samples are kept for the job's GPUs, by UUID") {
  Run samples{.sources = {{.kind = SourceKind::nvml, .run_id = "r1"}}, .devices = {{.uuid = "GPU-aa"}}};
  add_samples(samples, Quantity::gpu_activity, 0.1, 5);
  samples.devices.push_back({.uuid = "MIG-BB"});
  add_samples(samples, Quantity::gpu_activity, 0.8, 5);
  const Report report = analyse({job(SourceKind::live, {lone("embedding_kernel", kSecond)}), samples});
  CHECK(report.devices.size() == 1);
  REQUIRE(report.signals.size() == 1);
  CHECK(report.signals[0].value == 0.8);
  CHECK(report.signals[0].device == 0);
  CHECK(says(report, "from the same run"));
}

TEST_CASE("activity and occupancy stand side by side") {
  Run run = job(SourceKind::live, {lone("cheap", 1), lone("costly", kSecond)});
  run.devices[0].activity = {.busy_ns = 9 * kSecond, .window_ns = 10 * kSecond};
  run.ops[0].kernels[0].launch = {{1, 1, 1}, {256, 1, 1}, 32, 0};
  run.ops[1].kernels[0].launch = {{1, 1, 1}, {256, 1, 1}, 128, 0};
  const Report report = analyse({run});
  REQUIRE(report.signals.size() == 3);
  CHECK(report.signals[0].value == 0.9);
  CHECK(report.signals[0].window_ns == 10 * kSecond);
  CHECK(report.signals[1].kernel == "costly");
  CHECK(report.signals[1].value == 0.25);
  CHECK(report.signals[1].limited_by == "registers");
  CHECK(says(report, "neither a fault nor spare capacity"));
  CHECK(analyse({report}).signals.size() == 3);
}
