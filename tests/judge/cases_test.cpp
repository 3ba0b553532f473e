// The cases from public bug reports, each rebuilt as the facts that tcwatch would have had. What each should
// give is read from the shared cases.jsonl, whose verdicts and causes are model-labelled. Sizes that a report
// does not give are plausible ones.
#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/judge/job.hpp"

namespace tcwatch::test {
namespace {

constexpr const char* kCasesFile = "../shared/cases.jsonl";

std::map<std::string, Job> jobs() {
  const std::string magma =
      "void magma_sgemmEx_kernel<float, __nv_bfloat16, __nv_bfloat16, false, 6, 4, 6, 3, 4>()";
  Call ieee_dot = lone("matmul_kernel", 1009).with_code(false);
  ieee_dot.kernels[0].code->multiply_loop = true;
  Call turing_build = lone("void mul_mat_q<(ggml_type)12, 64, false>(char const*)").with_code(true, 86);
  turing_build.kernels[0].code->source_sm = 75;
  return {
      {"a100-fp32-tf32-off", {"a100", {gemm(fp32, 10240, 10240, 10240)}}},
      {"h200-vocoder-autocast-never-on", {"h200", {gemm(fp32, 1024, 600, 1024)}}},
      {"a100-odd-vocab-align1", {"a100-40gb", {gemm(bf16, 248077, 16, 2048).ran(kAlign1, 1670)}}},
      {"h200-zero1-misaligned-weights",
       {"h200", {gemm(bf16, 3072, 72000, 3072).weight_aligned_to(2).ran(kAlign1, 14200)}}},
      {"h200-bf16-pedantic",
       {"h200", {gemm(bf16, 3667, 160, 1024).mode("CUBLAS_PEDANTIC_MATH").ran(magma, 559)}}},
      {"rtx3080-tf32-override-env",
       Job("rtx3080", {gemm(fp32, 768, 5120, 768).tf32()}).with("NVIDIA_TF32_OVERRIDE", "0")},
      {"2080ti-bf16-no-tensor-core", {"rtx2080ti", {gemm(bf16, 4096, 576, 5120).ran(magma)}}},
      {"mx450-tu117-emulated-mma",
       {Device{"NVIDIA GeForce MX450", 75},
        {gemm(fp16, 1024, 1024, 1024)
             .ran("cutlass::Kernel<cutlass_70_tensorop_f16_s884gemm_relu_f16_128x64_nn_align8>", 6760)}}},
      {"l20-fp64-fma-is-right", {Device{"NVIDIA L20", 89}, {gemm(fp64, 384, 384, 384)}}},
      {"gb300-int8-row-major-rhs",
       {Device{"NVIDIA GB300", 103},
        {gemm(int8, 4096, 8192, 4096, "NN")
             .ran("cutlass_80_wmma_tensorop_i161616gemm_s8_forwardCompat_128x128_32x2_nn_align4", 3650)}}},
      {"h20-decode-gemv", {Device{"NVIDIA H20", 90}, {gemm(bf16, 16384, 1, 2560)}}},
      {"rtxpro6000-rgb-first-conv",
       {Device{"NVIDIA RTX PRO 6000 Blackwell Server Edition", 120},
        {conv(bf16, 3, 64).ran("void convolve_common_engine_float_NHWC<__nv_bfloat16>()", 59)}}},
      {"volta-depthwise-fp16", {"v100", {conv(fp16, 128, 128, 128)}}},
      {"rtx5090-nchw-transposes",
       {"rtx5090",
        {conv(fp16, 64, 64)
             .library_says(true)
             .ran("conv", 270)
             .ran("void cudnn::engines_precompiled::nchwToNhwcKernel<__half>()", 120)}}},
      {"torch29-conv3d-leaves-cudnn",
       {"h100", {gemm(bf16, 256, 1152, 1536, "NN").within("aten::slow_conv_dilated3d")}}},
      {"ampere-built-for-turing", {"rtx3090", {turing_build}}},
      {"a100-sdpa-math-upcast",
       {"a100",
        {gemm(fp32, 2048, 2048, 64)
             .batched(32)
             .within("aten::_scaled_dot_product_attention_math")
             .ran(kSgemm)}}},
      {"a100-triton-ieee-dot", {"a100", {ieee_dot}}},
      {"h100-nvjet-unrecognised", {"h100", {lone("nvjet_sm90_hss_320x128")}}},
      {"h100-xprof-false-negative",
       {"h100", {gemm(fp32, 32768, 32768, 32768).traced().ran("gemm_fusion", 175900)}}},
  };
}

// Hidden from a plain run: CMake registers it apart, so that CTest can show it as skipped.
TEST_CASE("public cases get their verdict and cause", "[.cases]") {
  std::ifstream file(kCasesFile);
  REQUIRE(file);
  const auto rebuilt = jobs();
  std::size_t checked = 0;
  for (std::string line; std::getline(file, line);) {
    const auto fields = nlohmann::json::parse(line);
    const auto expected = [&](const char* name) {
      return fields[name].is_null() ? "" : fields[name].get<std::string>();
    };
    const auto job = rebuilt.find(expected("id"));
    if (job == rebuilt.end()) continue;
    CAPTURE(job->first);
    const Judgement judgement = *job->second.report().ops.at(0).judgement;
    CHECK(name_of(judgement.verdict) == expected("verdict"));
    CHECK((judgement.causes.empty() ? "" : name_of(judgement.causes[0])) == expected("cause"));
    ++checked;
  }
  CHECK(checked == rebuilt.size());
}

TEST_CASE("emulated Tensor Cores are no miss, but are worth acting on") {
  const Report report = jobs().at("mx450-tu117-emulated-mma").report();
  CHECK(report.summary.diagnosis == Diagnosis::healthy);
  CHECK(report.findings.at(0).actionable);
  CHECK(report.ops[0].kernels[0].tensor_core == false);
}

}  // namespace
}  // namespace tcwatch::test
