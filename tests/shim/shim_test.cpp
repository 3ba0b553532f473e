#include <algorithm>
#include <cstring>
#include <memory>
#include <random>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "capture/reader.hpp"
#include "cupti/busy_time.hpp"
#include "cupti/correlations.hpp"
#include "cupti/schedule.hpp"
#include "report/import/capture/read_capture.hpp"
#include "tests/support/catch.hpp"

namespace tcwatch {
namespace {

const std::string& version_1() {
  static const std::string bytes = read_file("tests/shim/version1.tcw", 1 << 20);
  return bytes;
}

std::uint64_t calls_in(const Run& run) {
  std::uint64_t calls = 0;
  for (const Op& op : run.ops) calls += op.calls;
  return calls;
}

std::string error_of(const std::string& bytes) {
  try {
    read_capture(bytes, "job.tcw");
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

bool consistent(const Run& run) {
  return std::ranges::all_of(run.ops, [&](const Op& op) {
    return op.device < run.devices.size() && op.failed_calls <= op.calls &&
           op.gpu_time_ns().value_or(0) >= 0 &&
           std::ranges::all_of(op.kernels, [](const Kernel& k) { return k.timed_launches <= k.launches; });
  });
}

TEST_CASE("a capture of version 1 keeps opening") {
  const Run run = read_capture(version_1(), "version1.tcw");
  REQUIRE(run.ops.size() == 2);
  CHECK(run.sources.at(0).complete);
  CHECK(run.sources[0].rank == 3);
  CHECK(run.sources[0].run_id == "fixture");
  CHECK(run.sources[0].environment.at("NVIDIA_TF32_OVERRIDE") == "0");
  CHECK(run.devices.at(0).name == "NVIDIA H100 80GB HBM3");
  CHECK(run.devices[0].activity->busy_ns == 3 * 5000 + 700);
  const Op& gemm = run.ops[0];
  CHECK(gemm.api == "cublasGemmEx");
  CHECK(gemm.calls == 3);
  CHECK(std::get<GemmShape>(gemm.shape) == GemmShape{.m = 1024,
                                                     .n = 2048,
                                                     .k = 512,
                                                     .trans_a = Transpose::none,
                                                     .trans_b = Transpose::none,
                                                     .leading_dimension = {1024, 512, 1024, 1024}});
  CHECK(gemm.dtype.a == DataType::fp16);
  CHECK(gemm.compute_type.name() == "CUBLAS_COMPUTE_32F");
  CHECK(gemm.gpu_time_ns() == 3 * 5000);
  CHECK(gemm.kernels.at(0).code->has(sass::Family::HMMA));
  CHECK(gemm.kernels[0].launch->registers_per_thread == 64);
  CHECK(gemm.call_sites.at(0).function == "gemm");
  CHECK(run.ops[1].kernels.at(0).name == "delta");
}

TEST_CASE("a capture that is cut anywhere reads as incomplete") {
  std::uint64_t calls = 0;
  for (std::size_t size = capture::kBlock; size < version_1().size(); size += 24) {
    const Run run = read_capture(version_1().substr(0, size), "cut.tcw");
    REQUIRE_FALSE(run.sources[0].complete);
    REQUIRE(std::ranges::count(run.warnings, "incomplete", &Warning::code) == 1);
    REQUIRE(calls_in(run) >= calls);
    calls = calls_in(run);
  }
  CHECK(calls == 3);
}

TEST_CASE("what is no readable capture is refused by name") {
  CHECK_FALSE(is_capture("{}"));
  CHECK(error_of("") == "job.tcw is not a tcwatch capture");
  CHECK(contains(error_of(version_1().substr(0, 20)), "ends inside its header"));
  std::string newer = version_1();
  newer[offsetof(capture::Header, version)] = 3;
  CHECK(contains(error_of(newer), "version 3, and this tcwatch reads up to version 2"));
}

TEST_CASE("a record of a later release is passed over") {
  std::string bytes = version_1() + std::string(capture::kBlock, '\0');
  const capture::RecordHead head{200, 16};
  const std::uint64_t length = bytes.size();
  std::memcpy(&bytes[version_1().size()], &head, sizeof head);
  std::memcpy(&bytes[offsetof(capture::Header, length)], &length, sizeof length);
  CHECK(read_capture(bytes, "later.tcw").sources[0].complete);
}

TEST_CASE("no damaged word gives an inconsistent run") {
  for (std::size_t offset = capture::kBlock; offset < version_1().size(); offset += 4) {
    for (const std::uint32_t word : {0U, 1U, 0x7fffffffU, 0xffffffffU}) {
      std::string bytes = version_1();
      std::memcpy(&bytes[offset], &word, sizeof word);
      if (!consistent(read_capture(bytes, "damaged.tcw"))) FAIL("offset " << offset << ", word " << word);
    }
  }
  SUCCEED();
}

TEST_CASE("busy time is the union of intervals that come in any order") {
  const std::size_t remembered = GENERATE(4, 100'000);
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): a failure must be repeatable
  cupti::BusyTime time(remembered);
  std::vector<bool> busy(60'000);
  for (std::uint64_t round = 0; round < 50; ++round) {
    std::vector<cupti::Interval> batch(40);
    for (cupti::Interval& interval : batch) {
      interval.start = 1000 * round + random() % 5000;
      interval.end = interval.start + 1 + random() % 30;
      for (std::uint64_t t = interval.start; t < interval.end; ++t) busy[t] = true;
    }
    time.add(batch);
  }
  const auto exact = static_cast<std::uint64_t>(std::count(busy.begin(), busy.end(), true));
  const auto first = std::find(busy.begin(), busy.end(), true),
             last = std::find(busy.rbegin(), busy.rend(), true).base();
  CHECK(time.span_ns() == static_cast<std::uint64_t>(last - first));
  CHECK((remembered > 4 ? time.busy_ns() == exact : time.busy_ns() < exact));
}

TEST_CASE("a record finds its launch after the ring has gone round") {
  const auto correlations = std::make_unique<cupti::Correlations>();
  live::KernelCounter early, late;
  const std::uint32_t first = UINT32_MAX - 5, second = first + (1U << 18);
  correlations->expect(first, early);
  correlations->expect(second, late);
  CHECK(correlations->take(second + (1U << 18)) == nullptr);
  CHECK(correlations->take(first) == &early);
  CHECK(correlations->take(second) == &late);
  CHECK(correlations->take(second) == nullptr);
}

TEST_CASE("windows grow rarer, and stay within the budget however long the job runs") {
  using cupti::Schedule;
  // A step, and how far past its planned end a window runs: a graph's launch is not divided.
  const auto [step, overrun] = GENERATE(std::pair<std::uint64_t, std::uint64_t>{0, 0},
                                        std::pair<std::uint64_t, std::uint64_t>{30'000, 0},
                                        std::pair<std::uint64_t, std::uint64_t>{0, 400'000});
  Schedule schedule;
  std::uint64_t position = Schedule::kFirstWindow, records = schedule.close(position);
  while (schedule.next_edge() < std::uint64_t{1} << 58) {
    REQUIRE(schedule.next_edge() >= position);
    schedule.open_regular(position = schedule.next_edge(), step);
    records += schedule.close(position = schedule.next_edge() + overrun);
    if (position > 100'000'000 && overrun == 0) CHECK(records < position / 100);
    // New kernels keep coming.
    if (schedule.launches_for_extra_window() > 1) continue;
    schedule.open_extra(position);
    records += schedule.close(position = schedule.next_edge());
  }
  CHECK(records <= Schedule::kBudget);
  if (step + overrun > 0) CHECK(schedule.launches_for_extra_window() == Schedule::kNever);
  // A month at 100,000 launches a second.
  if (overrun == 0) CHECK(position > 260'000'000'000);
}

TEST_CASE("sampling backs off, and keeps in step with no period") {
  live::Sampler sampler;
  std::array<int, 4> late_samples{};
  int samples = 0;
  for (int i = 0; i < 1'000'000; ++i) {
    if (!sampler.due()) continue;
    ++samples;
    if (i > 1000) ++late_samples.at(i % 4);
  }
  CHECK(samples < 200);
  CHECK(std::ranges::min(late_samples) > 0);
}

}  // namespace
}  // namespace tcwatch
