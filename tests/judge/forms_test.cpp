// Wasteful forms and the floor, by the evidence of a live run or a trace.
#include "report/gate/check.hpp"
#include "tests/judge/job.hpp"

namespace tcwatch::test {
namespace {

constexpr const char* kFlash2 =
    "void pytorch_flash::flash_fwd_kernel<Flash_fwd_kernel_traits<128, 128, 64, 4, false, false, "
    "cutlass::bfloat16_t>>(Flash_fwd_params)";

Call two_rows_each() {
  Call call = gemm(bf16, 2048, 2, 2048).batched(1024);
  call.sizes().batch_stride = {0, 4096, 4096, 4096};
  return call;
}

Job experts(const char* layer) {
  Job job("h100", {});
  for (std::int64_t rows = 9; rows < 25; ++rows) {
    Call call = gemm(bf16, 1536, rows, 1024).times(8).ran(kAligned, 8 * 7);
    call.by_layer = {{layer, "Linear", 1}};
    job.ops.push_back(call);
  }
  return job;
}

TEST_CASE("a form is a cause only if the clock agrees with the model, and then it fails the gate") {
  const Job slow("a100", {two_rows_each().ran(kAligned, 900)});
  CHECK(slow.verdict() == "degraded by kernel_name: unfolded_batch");
  CHECK(gate::check(slow.report(), {}, nullptr).outcome == gate::Outcome::failed);
  CHECK(Job("a100", {two_rows_each().ran(kAligned, 100)}).verdict() == "tensor_core by kernel_name");
}

TEST_CASE("an image's patches are a linear layer only by a timing") {
  Call patches = conv(bf16, 3, 768);
  patches.shape = ConvShape{64,         3,        768,      1,  Pass::forward, TensorLayout::nhwc, 2,
                            {224, 224}, {16, 16}, {16, 16}, {}, {1, 1}};
  const auto is_found = [](const Op& op) { return contains(Job("h100", {op}).verdict(), "conv_as_linear"); };
  CHECK_FALSE(is_found(patches));
  CHECK_FALSE(is_found(Call(patches).ran(kAligned, 100)));
  CHECK(is_found(Call(patches).ran(kAligned, 2000)));
}

TEST_CASE("FlashAttention 2 is slow from Hopper on, where it takes real time") {
  CHECK(Job("h100", {lone(kFlash2, 800)}).verdict() == "degraded by kernel_name: slow_attention_kernel");
  CHECK(Job("h100", {lone(kFlash2, 20)}).verdict() == "tensor_core by kernel_name");
  CHECK(Job("a100", {lone(kFlash2, 800)}).verdict() == "tensor_core by kernel_name");
}

TEST_CASE("cdist's direct kernel is a product, for Euclidean distances alone") {
  const auto kernel = [](const char* norm) {
    return lone(
        formatted("void at::native::cdist_kernel_cuda_impl<float, at::native::dists<float>::{}>(float*)",
                  norm),
        9000);
  };
  CHECK(Job("a100", {kernel("two")}).verdict() == "missed by kernel_name: product_outside_gemm");
  CHECK(Job("a100", {kernel("one")}).report().findings.empty());
}

TEST_CASE("experts can be batched, and other loops get advice where nothing tells") {
  const Finding known = experts("mlp.experts.*.up").report().findings.at(0);
  CHECK((known.cause == Cause::many_small_products && known.actionable));
  const Report unsure = experts("layers.*.up").report();
  CHECK((unsure.findings.at(0).cause == Cause::many_small_products && !unsure.findings.at(0).actionable));
  CHECK(unsure.ops.at(0).verdict() == Verdict::tensor_core);
  CHECK(
      Job("h100", {gemm(bf16, 1536, 16, 1024).times(500).ran(kAligned, 500 * 7)}).report().findings.empty());
}

TEST_CASE("time far above the floor is unexplained, unless it is a small part or a launch's") {
  Call attention = Recorded{.kind = OpKind::attention,
                            .shape = AttentionShape{8, 16, 2048, 2048, 64},
                            .dtype = {bf16, bf16, bf16, bf16}};
  const auto diagnosis = [](const Op& op, double others_us) {
    return Job("a100",
               {op, big(bf16).times(static_cast<std::uint64_t>(others_us / 550)).ran(kAligned, others_us)})
        .report()
        .summary.diagnosis;
  };
  // Its floor is 0.44 ms.
  CHECK(diagnosis(Call(attention).ran(kAligned, 2500), 5500) == Diagnosis::unexplained);
  CHECK(diagnosis(Call(attention).ran(kAligned, 1000), 5500) == Diagnosis::healthy);
  CHECK(diagnosis(Call(attention).ran(kAligned, 2500), 55000) == Diagnosis::healthy);
  CHECK(diagnosis(gemm(bf16, 256, 256, 256).times(1000).ran(kAligned, 12000), 5500) == Diagnosis::healthy);
}

}  // namespace
}  // namespace tcwatch::test
