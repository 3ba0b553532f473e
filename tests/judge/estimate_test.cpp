// Runs in which only some launches were timed.
#include "report/diff/comparison.hpp"
#include "report/gate/check.hpp"
#include "report/import/json/read_report.hpp"
#include "report/render/json/json_report.hpp"
#include "report/render/prometheus/prometheus_report.hpp"
#include "report/render/text/text_report.hpp"
#include "tests/judge/job.hpp"

namespace tcwatch::test {
namespace {

// `timed` of its million launches were timed, at `microseconds` each.
Call sample_of(Call call, const char* kernel, std::uint64_t timed, double microseconds) {
  call.times(1'000'000).ran(kernel, static_cast<double>(timed) * microseconds);
  return call.set(call.kernels[0].timed_launches, timed);
}

Job sampled(std::initializer_list<Op> ops) {
  Job job("a100", ops);
  job.sources[0].trace = Trace::sampled;
  return job;
}

TEST_CASE("shares follow the estimate, and measured times stay as measured") {
  const Report report =
      sampled({sample_of(big(fp32), kSgemm, 10, 9000), sample_of(big(bf16), kAligned, 5000, 1000)}).report();
  CHECK(report.summary.time_ns[Verdict::missed] == 90'000'000);
  CHECK(report.ops[0].estimated_time_ns() == 9'000'000'000'000);
  CHECK(report.findings.at(0).share == 0.9);
  CHECK(report.findings[0].gpu_time_ns == 90'000'000);
  CHECK(std::lround(*report.findings[0].flops_per_second / 1e11) == 153);
  CHECK(contains(text_report(report), "0.3% of the launches were timed"));
  CHECK(contains(prometheus_report(report, ""), "tcwatch_kernel_seconds_total{verdict=\"missed\"} 9000\n"));
  CHECK(json_report(read_report(json_report(report), "saved")) == json_report(report));
}

TEST_CASE("two sampled runs compare by their estimates, however many launches each timed") {
  const Report slow = sampled({sample_of(big(bf16), kAligned, 100, 1200)}).report();
  const Report fast = sampled({sample_of(big(bf16), kAligned, 7000, 600)}).report();
  CHECK(diff::compare(slow, fast).speedup == 2.0);
}

TEST_CASE("launches between windows are not lost, and dropped records count against the windows") {
  Job job = sampled({sample_of(big(bf16), kAligned, 1000, 600)});
  CHECK(gate::check(job.report(), {}, nullptr).outcome == gate::Outcome::passed);
  job.sources[0].dropped_records = 500;
  CHECK(gate::check(job.report(), {}, nullptr).outcome == gate::Outcome::inconclusive);
  job.sources[0] = {.trace = Trace::full};
  CHECK(gate::check(job.report(), {}, nullptr).outcome == gate::Outcome::inconclusive);
}

TEST_CASE("calls made after a profiler took over do not raise the rate, and the run does not pass") {
  Call call = big(fp32).times(10).ran(kSgemm, 90'000).times(3000);
  call.unwatched_calls = 2990;
  Job job("a100", {call});
  job.warnings.push_back({"stepped_aside", "A profiler started."});
  const Report report = job.report();
  CHECK(report.findings.at(0).cause == Cause::tf32_off);
  CHECK(std::lround(*report.ops[0].flops_per_second() / 1e11) == 153);
  job.ops = {big(bf16).ran(kAligned, 600)};
  CHECK(gate::check(job.report(), {}, nullptr).outcome == gate::Outcome::inconclusive);
}

}  // namespace
}  // namespace tcwatch::test
