// From verdicts to a report: root causes, advice, costs, ranks and the diagnosis.
#include "base/error.hpp"
#include "report/import/capture/trials.hpp"
#include "report/import/json/read_report.hpp"
#include "report/render/json/json_report.hpp"
#include "report/render/text/text_report.hpp"
#include "tests/judge/job.hpp"

namespace tcwatch::test {
namespace {

Finding only_finding(const Report& report) {
  REQUIRE(report.findings.size() == 1);
  return report.findings[0];
}

std::string diagnosis(const Job& job) {
  return std::string(name_of(job.report().summary.diagnosis));
}

Job odd_vocabulary() {
  return Job("h100",
             {gemm(bf16, 50257, 4096, 768, "TN").at(88), gemm(bf16, 768, 4096, 50257, "NN").backward(),
              gemm(bf16, 768, 50257, 4096, "NT").backward()})
      .under(Framework::pytorch);
}

TEST_CASE("a layer's size is named as its user knows it") {
  const Job job("a100", {gemm(bf16, 4096, 4096, 771).within("aten::linear")});
  CHECK(only_finding(Job(job).under(Framework::pytorch).report()).fix.ends_with("in_features 771 -> 776."));
  CHECK(only_finding(job.report()).fix == "Pad k 771 -> 776.");
}

TEST_CASE("the three GEMMs of an odd vocabulary are one finding, at the forward line") {
  const Report report = odd_vocabulary().report();
  const Finding finding = only_finding(report);
  CHECK(finding.ops.size() == 3);
  CHECK(finding.fix.ends_with("out_features 50257 -> 50304."));
  CHECK(finding.call_sites == std::vector<CallSite>{{"model.py", 88, "forward"}});
  for (const Op& op : report.ops) CHECK(op.call_sites.at(0).via_forward == (op.phase == Phase::backward));
}

TEST_CASE("ids are those that saved baselines hold") {
  const Report report = odd_vocabulary().report();
  CHECK(only_finding(report).id == "unaligned_dimension-a851f83a");
  CHECK(std::ranges::count(report.ops, "gemm-0ec30f47e74c", &Op::id) == 1);
}

TEST_CASE("autocast is not offered for an operator that it does not cover") {
  const auto fix_within = [](const char* scope) {
    const Op rest = gemm(bf16, 4096, 4096, 4096).times(9);
    const Job job("h100", {gemm(fp32, 4096, 1024, 4096).within(scope), rest});
    return only_finding(Job(job).under(Framework::pytorch).report()).fix;
  };
  CHECK(fix_within("aten::mm").starts_with("Run it under `torch.autocast"));
  CHECK(fix_within("aten::_grouped_mm").starts_with("Cast its operands with `.to(torch.bfloat16)`"));
}

TEST_CASE("a thousand shifted weights are one finding") {
  Job job("h200", {});
  for (int i = 0; i < 1000; ++i)
    job.ops.push_back(gemm(bf16, 1024 + 8 * i, 512, 512).weight_aligned_to(2 << i % 2));
  CHECK(only_finding(job.report()).ops.size() == 1000);
}

TEST_CASE("two odd widths are two findings, and many odd sequence lengths are one") {
  CHECK(Job("a100", {gemm(bf16, 1001, 512, 512), gemm(bf16, 2001, 512, 512)}).report().findings.size() == 2);
  Job job("a100", {});
  for (int length = 101; length < 200; length += 2)
    job.ops.push_back(gemm(bf16, length, length, 64).batched(96));
  CHECK(only_finding(job.report()).subject == "varying");
}

TEST_CASE("a cause that another masks is listed, and not yet actionable") {
  const Report report = Job("a100", {gemm(fp32, 50257, 4096, 768)}).report();
  REQUIRE(report.findings.size() == 2);
  CHECK(report.findings[0].cause == Cause::tf32_off);
  CHECK(report.findings[0].actionable);
  CHECK_FALSE(report.findings[1].actionable);
}

TEST_CASE("the fix is in the framework's own terms") {
  const auto fix = [](Framework framework, const char* version = "") {
    return only_finding(Job("a100", {big(fp32)}).under(framework, version).report()).fix;
  };
  for (const char* version : {"2.8.0+cu128", "2.10.0", ""}) {
    CHECK(contains(fix(Framework::pytorch, version), "set_float32_matmul_precision"));
  }
  CHECK(contains(fix(Framework::jax), "jax_default_matmul_precision"));
  CHECK(contains(fix(Framework::tensorflow), "enable_tensor_float_32_execution"));
  CHECK(contains(fix(Framework::cupy), "CUPY_TF32=1"));
  CHECK(contains(fix(Framework::none), "cublasSetMathMode"));
  CHECK(
      contains(only_finding(Job("t4", {big(fp32)}).under(Framework::pytorch).report()).fix, "torch.float16"));
}

TEST_CASE("a heuristic miss names the library's version") {
  const Job job = Job("a100", {big(fp16).ran("k").with_code(false)}).with_cublas("12.6.4");
  CHECK(contains(only_finding(job.report()).message, "cuBLAS 12.6.4"));
}

TEST_CASE("the diagnosis") {
  const Op fast = big(bf16).times(16).ran(kAligned, 10000);
  CHECK(diagnosis(Job("a100", {fast})) == "healthy");
  CHECK(diagnosis(Job("a100", {fast, big(fp32).ran(kSgemm, 8000)})) == "missed");
  CHECK(diagnosis(Job("a100", {fast, gemm(bf16, 1001, 512, 512).ran(kAlign1, 300)})) == "degraded");
  CHECK(diagnosis(Job("a100", {fast, gemm(bf16, 1001, 512, 512).ran(kAlign1, 100)})) == "healthy");
  CHECK(diagnosis(Job("a100", {fast, conv(fp16, 3, 64).library_says(false).ran("k", 500)})) == "missed");
  CHECK(diagnosis(Job("a100", {fast, conv(fp16, 3, 64).library_says(false).ran("k", 90)})) == "healthy");
  CHECK(diagnosis(Job("a100", {big(fp32).ran(kSgemm, 8000), lone(kElementwise, 1e6)})) == "not_matrix_heavy");
  CHECK(diagnosis(Job("a100", {big(fp32).ran(kSgemm, 8000), lone("ncclDevKernel_AllReduce", 1e6)})) ==
        "missed");
  CHECK(diagnosis(Job("a100", {fast, lone("triton_tem_fused_mm_0", 9000)})) == "inconclusive");
  CHECK(diagnosis(Job("a100", {})) == "inconclusive");
  CHECK(analyse({}).summary.diagnosis == Diagnosis::inconclusive);
}

TEST_CASE("autotuning trials raise no alarm") {
  Call loser = conv(fp16, 64, 64).nhwc().library_says(false).times(2);
  Call winner = conv(fp16, 64, 64).nhwc().library_says(true).times(3);
  loser.algorithm = "engine 0";
  winner.algorithm = "engine 56";
  const auto findings = [](Job job) {
    mark_autotuning_trials(job.ops);
    return job.report().findings.size();
  };
  CHECK(findings({"a100", {loser, winner}}) == 0);
  CHECK(findings({"a100", {loser.times(50), winner}}) == 1);
}

TEST_CASE("an odd size of a weight's gradient is the layer's, and not the batch's") {
  const Call gradient = gemm(bf16, 768, 50257, 8192, "NT").backward().ran(kAlign1, 4000);
  CHECK(only_finding(Job("h100", {gradient}).under(Framework::pytorch).report()).action ==
        "padding the size 50257");
}

TEST_CASE("a GPU that only a counter log describes is not counted again") {
  Job job("h100", {big(bf16)});
  job.devices.push_back({.name = job.devices[0].name, .capability = 90, .uuid = "GPU-aa"});
  CHECK(contains(text_report(job.report()), "Recorded on NVIDIA H100"));
}

TEST_CASE("ranks merge, and one that differs is pointed out") {
  std::vector<Run> ranks;
  for (int rank = 3; rank >= 0; --rank) {
    Job job("h100", {big(bf16), big(fp32).tf32()});
    job.sources[0].rank = rank;
    ranks.push_back(rank == 2 ? job.with("NVIDIA_TF32_OVERRIDE", "0") : job);
  }
  const Report report = analyse(ranks);
  CHECK(report.summary.calls == 8);
  REQUIRE(report.ops.size() == 3);
  CHECK(report.ops[0].by_source.size() == 4);
  CHECK(report.ops[1].id != report.ops[2].id);
  CHECK(only_finding(report).ranks == "Only on rank 2, of 4 processes.");
  CHECK(report.warnings.at(0).message == "NVIDIA_TF32_OVERRIDE is 0 on rank 2; absent on the others.");
}

TEST_CASE("mixed GPUs are each judged by their own rules") {
  const Report report = analyse({Job("t4", {big(bf16)}), Job("a100", {big(bf16)})});
  REQUIRE(report.ops.size() == 2);
  for (const Op& op : report.ops) {
    CHECK(op.verdict() ==
          (report.devices[op.device].capability == 75 ? Verdict::missed : Verdict::tensor_core));
  }
}

TEST_CASE("a JSON report reads back whole") {
  Job job = odd_vocabulary();
  job.ops.push_back(conv(fp16, 64, 64).ran("k\xff\n", 70).with_code(true));
  job.ops.push_back(lone(kElementwise));
  const std::string json = json_report(job.report());
  CHECK(json_report(read_report(json, "r.json")) == json);
}

TEST_CASE("a bad JSON report is refused by the field at fault") {
  const auto reason = [](const std::string& json) {
    try {
      read_report(json, "r.json");
    } catch (const Error& error) {
      return std::string(error.what());
    }
    return std::string("accepted");
  };
  const std::string head = R"({"schema_version": 1, "summary": {}, "ops": )";
  CHECK(contains(reason(head + R"([{"calls": "9"}]})"), ".ops[0].calls should be a whole number"));
  CHECK(contains(reason(head + R"([{"verdict": "fine"}]})"), ".ops[0].verdict should be one of tensor_core"));
  CHECK(contains(reason(head + R"([{"device": 4}]})"), "devices[4]"));
  CHECK(contains(reason(head + "["), "not valid JSON"));
  CHECK(contains(reason(head + std::string(100000, '[')), "nested"));
  CHECK(contains(reason(R"({"schema_version": 2})"), "newer tcwatch"));
}

TEST_CASE("the text report fits a screen, and users' text cannot steer the terminal") {
  Job job("a100", {big(fp32).ran(std::string(5000, 'k'), 9000).with_code(false)});
  job.ops[0].call_sites.push_back({"a\x1b[2Jb.py", 1, "f\n"});
  for (int i = 0; i < 40; ++i) job.ops.push_back(gemm(bf16, 1001 + 2 * i, 4096, 4096).ran(kAlign1, 2000));
  const std::string text = text_report(job.report());
  CHECK_FALSE(contains(text, "\x1b"));
  CHECK(split(text, '\n').size() <= 40);
  for (const auto line : split(text, '\n')) CHECK(line.size() <= 100);
  CHECK(contains(text_report(job.report(), {.colour = true}), "\x1b[31m"));
}

}  // namespace
}  // namespace tcwatch::test
