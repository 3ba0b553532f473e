// The advice that no dry run can check: for other frameworks, libraries and GPUs.
#include "tests/judge/job.hpp"

namespace tcwatch::test {
namespace {

Finding first_finding(Job job, Framework framework = Framework::pytorch, const char* version = "2.16.0") {
  return job.under(framework, version).report().findings.at(0);
}

Call through(Call call, const char* package) {
  return call.set(call.packages, std::vector<std::string>{package});
}

Call in_layer(Call call, const char* layer, const char* type = "Linear") {
  return call.set(call.by_layer, std::vector<LayerShare>{{layer, type, 1}});
}

TEST_CASE("a framework that no test runs gets a sentence and no snippet") {
  const std::array jobs{Job("a100", {big(fp32)}),
                        Job("t4", {big(fp32)}),
                        Job("t4", {big(bf16)}),
                        Job("a100", {gemm(bf16, 4095, 4096, 4096)}),
                        Job("a100", {big(bf16).weight_aligned_to(2)}),
                        Job("a100", {gemm(int8, 4096, 4096, 4096, "NN")}),
                        Job("h100", {conv(fp16, 128, 128).library_says(true)})};
  for (const auto framework :
       {Framework::jax, Framework::tensorflow, Framework::cupy, Framework::onnxruntime}) {
    for (const Job& job : jobs) {
      const Finding finding = first_finding(job, framework);
      CHECK_FALSE(finding.snippet);
      CHECK_FALSE(contains(finding.fix, "torch"));
      CHECK_FALSE(contains(finding.fix, "CUBLAS_OP"));
    }
  }
}

TEST_CASE("a library's own switch is named") {
  const auto fix = [](const char* gpu, const char* package) {
    return first_finding(Job(gpu, {through(big(fp32), package)})).fix;
  };
  CHECK(contains(fix("a100", "transformers.trainer"), "TrainingArguments(tf32=True)"));
  CHECK(contains(fix("t4", "transformers.trainer"), "TrainingArguments(fp16=True)"));
  CHECK(contains(fix("t4", "lightning.pytorch"), "Trainer(precision=\"16-mixed\")"));
  CHECK(contains(fix("t4", "bitsandbytes.nn"), "bnb_4bit_compute_dtype=torch.float16"));
  CHECK_FALSE(contains(fix("t4", "transformers.models"), "TrainingArguments"));
}

TEST_CASE("the Trainer's switch is not offered where torch.compile would raise after it") {
  Call call = through(big(fp32), "transformers.trainer");
  call.by_inductor = true;
  CHECK_FALSE(contains(first_finding(Job("a100", {call}), Framework::pytorch, "2.10.0").fix, "tf32=True"));
  CHECK(contains(first_finding(Job("a100", {call})).fix, "tf32=True"));
}

TEST_CASE("emulation is offered where the GPU has it, with the cuBLAS that it needs") {
  const auto fix = [](const char* gpu, const char* cublas) {
    return first_finding(Job(gpu, {big(fp32)}).with_cublas(cublas)).fix;
  };
  CHECK(fix("b200", "13.1.0").ends_with("`CUBLAS_EMULATE_SINGLE_PRECISION=1`."));
  CHECK(fix("b200", "12.8.4").ends_with("which needs cuBLAS 12.9 or later."));
  CHECK_FALSE(contains(fix("h100", "13.1.0"), "EMULATE"));
  CHECK_FALSE(contains(fix("rtx5090", "13.1.0"), "EMULATE"));
  CHECK(contains(first_finding(Job("rtx4090", {big(fp64), big(bf16).times(9)})).fix, "EMULATE_DOUBLE"));
}

TEST_CASE("Inductor's kernels follow PyTorch's setting") {
  const Call call = big(fp32).traced().ran("triton_tem_fused_mm_0", 8000).with_code(false);
  const std::string fix = first_finding(Job("a100", {call})).fix;
  CHECK(contains(fix, "set_float32_matmul_precision"));
  CHECK_FALSE(contains(fix, "tl.dot"));
}

TEST_CASE("autocast is not offered for integers") {
  const Finding finding = first_finding(Job("v100", {big(int8)}));
  CHECK(finding.cause == Cause::dtype_unsupported);
  CHECK_FALSE(contains(finding.fix, "autocast"));
}

TEST_CASE("a product is padded at the call, whatever layer makes it") {
  const Call head = gemm(bf16, 50257, 4096, 768);
  const auto remedy = [](const Call& call) { return first_finding(Job("h100", {call})).remedy.value(); };
  CHECK(remedy(head).call == "pad_products(50257)");
  CHECK(remedy(in_layer(head, "model.head", "OwnLinear")).label == "pad head");
  CHECK_FALSE(first_finding(Job("h100", {head}), Framework::jax).remedy);
}

TEST_CASE("a size that PyTorch or a library makes is not the user's to pad") {
  Call distances = gemm(bf16, 16384, 4096, 258);
  distances.scopes = {"aten::mm", "aten::_euclidean_dist", "aten::cdist"};
  const Finding finding = first_finding(Job("a100", {distances}));
  CHECK((!finding.actionable && finding.changes.empty() && finding.fix.starts_with("None")));
}

TEST_CASE("a missing package of kernels is named") {
  Call scan = big(fp32);
  scan.call_sites = {
      {.library = LibraryLine{"transformers/models/mamba2/modeling_mamba2.py", 1, "mamba2_chunk_scan"}}};
  CHECK(contains(first_finding(Job("a100", {scan, big(bf16).times(9)})).fix, "`mamba_ssm`"));
}

TEST_CASE("an odd LoRA rank is changed, not padded") {
  const Call down = in_layer(gemm(bf16, 4096, 65536, 12), "q_proj.lora_B.default").ran(kAlign1, 5000);
  CHECK(first_finding(Job("h100", {down})).fix.starts_with("Change the LoRA rank 12 -> 16"));
}

}  // namespace
}  // namespace tcwatch::test
