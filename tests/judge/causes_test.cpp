// Each cause and reason, on both sides of its boundary.
#include "tests/judge/job.hpp"

namespace tcwatch::test {
namespace {

constexpr const char* kFine = "tensor_core by rule";

std::string on(std::string_view gpu, const Op& op) {
  return Job(gpu, {op}).verdict();
}

TEST_CASE("tf32_off") {
  CHECK(on("a100", big(fp32)) == "missed by rule: tf32_off");
  CHECK(on("a100", big(complex64)) == "missed by rule: tf32_off");
  CHECK(on("a100", big(fp32).tf32()) == kFine);
  CHECK(on("a100", big(fp32).compute("CUBLAS_COMPUTE_32F_FAST_TF32").mode("")) == kFine);
}

TEST_CASE("a trace has no math mode, so other kernels show whether TF32 was on") {
  const Op miss = big(fp32).traced().ran(kSgemm);
  const Op hit =
      gemm(fp32, 512, 512, 512).traced().ran("cutlass_80_tensorop_s1688gemm_256x128_16x3_tn_align4");
  CHECK(on("a100", miss) == "missed by kernel_name: tf32_off");
  CHECK(Job("a100", {miss, hit}).verdict() == "missed by kernel_name: heuristic_miss");
  CHECK(Job("a100", {miss, conv(fp32, 64, 64).library_says(true)}).verdict() ==
        "missed by kernel_name: tf32_off");
  CHECK(on("a100", big(fp32).traced()) == "unknown by rule");
}

TEST_CASE("tf32_override_env") {
  const auto with = [](const Op& op, const char* value) {
    return Job("h100", {op}).with("NVIDIA_TF32_OVERRIDE", value).verdict();
  };
  CHECK(with(big(fp32).tf32(), "0") == "missed by rule: tf32_override_env");
  CHECK(with(big(fp32), "0") == "missed by rule: tf32_override_env tf32_off");
  CHECK(with(big(fp32).tf32(), "1") == kFine);
  CHECK(with(big(bf16), "0") == kFine);
}

TEST_CASE("fp32_no_mixed_precision") {
  CHECK(on("t4", big(fp32)) == "missed by rule: fp32_no_mixed_precision");
  CHECK(on("v100", big(fp32).tf32()) == "missed by rule: fp32_no_mixed_precision");
  CHECK(on("t4", big(fp32).compute("CUBLAS_COMPUTE_32F_FAST_16F")) == kFine);
  CHECK(on("t4", big(fp16)) == kFine);
}

TEST_CASE("fp32_in_mixed_run") {
  CHECK(Job("a100", {big(fp32), big(bf16).times(9)}).verdict() ==
        "missed by rule: fp32_in_mixed_run tf32_off");
  CHECK(Job("a100", {big(fp32).times(9), big(bf16)}).verdict() == "missed by rule: tf32_off");
  CHECK(Job("a100", {big(fp32).tf32(), big(bf16).times(9)}).verdict() == kFine);
}

TEST_CASE("where a trace has sizes and no types, the kernel's type decides what is aligned") {
  CHECK(on("a100", gemm(unknown, 1001, 512, 512).traced().ran(kAlign1)) ==
        "degraded by kernel_name: unaligned_dimension");
}

TEST_CASE("math modes are flags") {
  const auto with = [](DataType type, int number) {
    Call call = big(type);
    call.math_mode.number = number;
    return call;
  };
  CHECK(on("b200", with(fp32, 8)) == "missed by rule: tf32_off");
  CHECK(on("b200", with(fp32, 11)) == kFine);
  CHECK(on("b200", with(fp32, 12)) == kFine);
  CHECK(on("h100", with(fp32, 4)) == "unknown by rule");
  CHECK(on("rtx4090", with(fp64, 8)) == kFine);
  CHECK(on("rtx4090", with(fp64, 4)) == "not_applicable by rule: fp64");
  CHECK(on("b200", with(bf16, 14)) == "missed by rule: pedantic_mode");
  for (int number = 0; number < 20; ++number) {
    const MathMode mode{Vendor::cublas, number};
    CHECK(MathMode::named(mode.name()).number == number);
    CHECK(MathMode::named(mode.id_text()).number == number);
  }
  CHECK(MathMode{Vendor::cublas, 11}.id_text() == "CUBLAS_11");
}

TEST_CASE("unfused_attention") {
  const auto attention = [](std::int64_t keys, const Op& between) {
    return Job("a100", {gemm(fp16, keys, keys, 64).batched(96), gemm(fp16, 64, keys, keys, "NN").batched(96),
                        between});
  };
  const Op softmax = lone(kSoftmax, std::nullopt);
  CHECK(attention(1024, softmax).verdict() == "degraded by rule: unfused_attention");
  CHECK(attention(1024, lone(kElementwise, std::nullopt)).verdict() == kFine);
  // The softmax of a router or a loss is not between these products.
  CHECK(attention(4096, softmax).verdict() == kFine);
  CHECK(attention(1024, lone("void softmax_warp_forward<float, float, float, 10, true, false>(float*)",
                             std::nullopt))
            .verdict() == kFine);
  CHECK(Job("a100", {gemm(fp16, 1024, 1024, 64).batched(96), softmax}).verdict() == kFine);
  CHECK(Job("a100", {gemm(fp16, 1024, 512, 768).batched(8), gemm(fp16, 768, 512, 1024).batched(8), softmax})
            .verdict() == kFine);

  const Report odd = attention(1001, softmax).report();
  REQUIRE(odd.findings.size() == 1);
  CHECK(odd.findings[0].cause == Cause::unfused_attention);
}

TEST_CASE("gemm_as_gemv") {
  const auto vectors = [](std::int64_t m, std::int64_t n, std::int64_t stride_a, std::int64_t stride_b) {
    Call call = gemm(bf16, m, n, 512, "TN").batched(4096);
    call.sizes().batch_stride = {stride_a, stride_b, 512, 512};
    return on("h100", call);
  };
  constexpr std::int64_t kMatrix = std::int64_t{512} * 512;
  CHECK(vectors(512, 1, 0, 512) == "missed by rule: gemm_as_gemv");
  CHECK(vectors(1, 512, 512, 0).starts_with("missed by rule: gemm_as_gemv"));
  CHECK(vectors(512, 1, kMatrix, 512) == "not_applicable by rule: gemv");  // an expert for each token
  CHECK(vectors(512, 1, kMatrix, 0) == "not_applicable by rule: gemv");    // only the vector is shared
  CHECK(vectors(512, 1, 0, 0) == "not_applicable by rule: gemv");          // arrays of pointers
}

TEST_CASE("fp64_in_mixed_run") {
  const Op rest = big(bf16).times(16);
  CHECK(Job("rtx4090", {big(fp64), rest}).verdict() == "missed by rule: fp64_in_mixed_run");
  CHECK(Job("h100", {big(fp64), rest}).verdict() == "degraded by rule: fp64_in_mixed_run");
  CHECK(Job("rtx4090", {big(fp64).times(99), rest}).verdict() == "not_applicable by rule: fp64");
  CHECK(Job("rtx4090", {gemm(fp64, 256, 256, 256), rest}).verdict() == "not_applicable by rule: fp64");
}

TEST_CASE("layout_conversion is predicted where no kernel was seen") {
  const auto with = [](DataType type, auto change) {
    Call call = conv(type, 128, 128).library_says(true);
    change(std::get<ConvShape>(call.shape));
    return on("h100", call);
  };
  CHECK(with(bf16, [](ConvShape&) {}) == "degraded by library: layout_conversion");
  CHECK(with(fp32, [](ConvShape&) {}) == "tensor_core by library");
  CHECK(with(bf16, [](ConvShape& s) { s.layout = TensorLayout::nhwc; }) == "tensor_core by library");
  CHECK(with(bf16, [](ConvShape& s) { s.filter = {1, 1}; }) == "tensor_core by library");
  CHECK(with(bf16, [](ConvShape& s) { s.input[0] = s.filter[0] = 1; }) == "tensor_core by library");
}

TEST_CASE("pedantic_mode") {
  CHECK(on("h100", big(bf16).mode("CUBLAS_PEDANTIC_MATH")) == "missed by rule: pedantic_mode");
  CHECK(on("h100", big(bf16).compute("CUBLAS_COMPUTE_32F_PEDANTIC")) == "missed by rule: pedantic_mode");
  CHECK(on("h100", big(bf16)) == kFine);
}

TEST_CASE("fma_math") {
  CHECK(on("a100", conv(fp32, 64, 64).mode("CUDNN_FMA_MATH")) == "missed by rule: fma_math");
  CHECK(on("a100", conv(fp32, 64, 64).mode("CUDNN_DEFAULT_MATH")) == kFine);
  CHECK(on("v100", conv(fp16, 64, 64).mode("CUDNN_DEFAULT_MATH")) == "missed by rule: fma_math");
  CHECK(on("v100", conv(fp16, 64, 64).nhwc().mode("CUDNN_TENSOR_OP_MATH")) == kFine);
}

TEST_CASE("dtype_unsupported") {
  CHECK(on("t4", big(bf16)) == "missed by rule: dtype_unsupported");
  CHECK(on("v100", big(int8)) == "missed by rule: dtype_unsupported");
  CHECK(on("a100", big(bf16)) == kFine);
  CHECK(on("l4", big(fp8_e4m3)) == kFine);
}

TEST_CASE("unaligned_dimension depends on the transposes and the type") {
  const std::string degraded = "degraded by rule: unaligned_dimension";
  for (const char* layout : {"NN", "NT", "TN", "TT"}) {
    CAPTURE(layout);
    CHECK(on("a100", gemm(fp16, 1001, 1024, 1024, layout)) == degraded);
    CHECK(on("a100", gemm(fp16, 1024, 1001, 1024, layout)) == (layout[1] == 'T' ? degraded : kFine));
    CHECK(on("a100", gemm(fp16, 1024, 1024, 1001, layout)) ==
          (layout == std::string("NT") ? kFine : degraded));
  }
  CHECK(on("a100", gemm(fp16, 1004, 1024, 1024)) == degraded);
  CHECK(on("a100", gemm(fp32, 1004, 1024, 1024).tf32()) == kFine);
}

TEST_CASE("a row-major matrix is contiguous the other way") {
  Call op = gemm(fp16, 1001, 1024, 1024, "NN");
  op.sizes().order = {MatrixOrder::row_major, MatrixOrder::row_major, MatrixOrder::row_major,
                      MatrixOrder::row_major};
  op.sizes().leading_dimension = {1024, 1024, 1024, 1024};
  CHECK(on("a100", op) == kFine);
}

TEST_CASE("before cuBLAS 11, misalignment is a miss") {
  const Op odd = gemm(fp16, 1001, 1024, 1024).mode("CUBLAS_TENSOR_OP_MATH");
  CHECK(Job("v100", {odd}).with_cublas("10.2.2").verdict() == "missed by rule: unaligned_dimension");
  CHECK(Job("v100", {odd}).with_cublas("11.0.0").verdict() == "degraded by rule: unaligned_dimension");
}

TEST_CASE("unaligned_leading_dimension") {
  Call op = big(fp16);
  op.sizes().leading_dimension.a = 4104;
  CHECK(on("a100", op) == kFine);
  op.sizes().leading_dimension.a = 4097;
  CHECK(on("a100", op) == "degraded by rule: unaligned_leading_dimension");
}

TEST_CASE("misaligned_pointer") {
  CHECK(on("h100", big(bf16).weight_aligned_to(8)) == "degraded by rule: misaligned_pointer");
  CHECK(on("h100", big(bf16).weight_aligned_to(16)) == kFine);
  CHECK(on("h100", big(bf16).traced().ran(kAlign1)) == "degraded by kernel_name: misaligned_pointer");
}

TEST_CASE("int8_layout") {
  CHECK(on("a100", gemm(int8, 4096, 4096, 4096, "NN")) == "missed by rule: int8_layout");
  CHECK(on("a100", gemm(int8, 4096, 4096, 4096, "TN")) == kFine);
  CHECK(on("a100", gemm(int8, 4096, 4096, 4098)) == "missed by rule: unaligned_dimension");
  CHECK(on("a100", gemm(int8, 4096, 4096, 4100)) == "degraded by rule: unaligned_dimension");
}

TEST_CASE("few_input_channels") {
  CHECK(on("a100", conv(fp16, 3, 64).library_says(false)) == "missed by library: few_input_channels");
  CHECK(on("a100", conv(fp32, 3, 64).library_says(false)) == "missed by library: few_input_channels");
  CHECK(on("a100", conv(fp16, 3, 64).nhwc().library_says(true)) == "tensor_core by library");
  CHECK(on("a100", conv(fp16, 8, 64).library_says(false)) == "missed by library: heuristic_miss");
  CHECK(on("a100", conv(fp16, 67, 64).nhwc().library_says(true)) == "tensor_core by library");
}

TEST_CASE("layout_conversion") {
  const auto transposing = [](double microseconds) {
    return on("a100", conv(fp16, 64, 64)
                          .ran("main", 100)
                          .with_code(true)
                          .ran("void cudnn::ops::nchwToNhwcKernel<__half>()", microseconds));
  };
  CHECK(transposing(30) == "degraded by machine_code: layout_conversion");
  CHECK(transposing(3) == "tensor_core by machine_code");
}

TEST_CASE("attention_math_backend") {
  const auto scores = [] { return gemm(fp32, 512, 512, 64).batched(96); };
  const Op values = gemm(fp32, 64, 512, 512, "NN").batched(96);
  const Op rest = big(bf16).times(9);
  const std::string math = "missed by rule: attention_math_backend fp32_in_mixed_run tf32_off";
  const std::string upcast = "missed by rule: fp32_in_mixed_run tf32_off";
  CHECK(Job("a100", {scores().within("aten::_scaled_dot_product_attention_math"), rest}).verdict() == math);
  CHECK(Job("a100", {scores().within("aten::bmm"), values, rest}).verdict() == upcast);
  // With no operators recorded, the pair of shapes gives it away.
  CHECK(Job("a100", {scores(), values, rest}).verdict() == math);
  CHECK(Job("a100", {scores(), rest}).verdict() == upcast);
  const Op key_gradient = gemm(fp32, 512, 64, 512, "NT").batched(96);
  CHECK(Job("a100", {key_gradient, scores(), values, rest}).verdict() == math);
  CHECK(Job("a100", {key_gradient, scores(), rest}).verdict() == upcast);
}

TEST_CASE("framework_fallback") {
  CHECK(on("h100", big(bf16).within("aten::slow_conv_dilated3d")) == "degraded by rule: framework_fallback");
  CHECK(on("h100",
           gemm(bf16, 1, 1152, 1536, "NN").within("aten::slow_conv_dilated3d").ran("k").with_code(false))
            .starts_with("missed by machine_code: framework_fallback"));
  CHECK(on("h100", big(bf16).within("aten::linear")) == kFine);
}

TEST_CASE("wrong_build_arch") {
  Call op = lone("mul_mat_custom").with_code(true, 86);
  CHECK(on("a10", op) == "tensor_core by machine_code");
  op.kernels[0].code->source_sm = 80;
  CHECK(on("a10", op) == "tensor_core by machine_code");
  op.kernels[0].code->source_sm = 75;
  CHECK(on("a10", op) == "degraded by machine_code: wrong_build_arch");
  // An older instruction alone is no cause.
  CHECK(on("h100", big(bf16).ran(kAligned)) == "tensor_core by kernel_name");
}

TEST_CASE("heuristic_miss") {
  CHECK(on("a100", big(fp16).ran("k").with_code(false)) == "missed by machine_code: heuristic_miss");
  CHECK(on("a100", big(fp32).tf32().ran(kSgemm)) == "missed by kernel_name: heuristic_miss");
}

TEST_CASE("the reasons why CUDA cores are right") {
  CHECK(on("a100", gemm(fp32, 8192, 1, 8192)) == "not_applicable by rule: gemv");
  CHECK(on("a100", gemm(fp32, 8192, 7, 8192)) == "not_applicable by rule: too_small");
  CHECK(on("a100", gemm(fp32, 4, 65536, 32).batched(1024)) == "missed by rule: tf32_off");
  CHECK(on("a100", gemm(fp32, 8192, 8, 8192)) == "missed by rule: tf32_off");
  CHECK(on("a100", gemm(fp32, 128, 120, 128)) == "not_applicable by rule: too_small");
  CHECK(on("a100", gemm(fp32, 128, 128, 128)) == "missed by rule: tf32_off");
  CHECK(on("a100", conv(fp16, 64, 64, 64).library_says(false)) == "not_applicable by library: depthwise");
  CHECK(on("a100", conv(fp16, 64, 64, 8).library_says(false)) == "missed by library: heuristic_miss");
  CHECK(on("l4", big(fp64)) == "not_applicable by rule: fp64");
  CHECK(on("a100", gemm(fp64, 1001, 1001, 1001)) == kFine);
  CHECK(Job(Device{"NVIDIA GeForce GTX 1660 Ti", 75}, {big(fp16)}).verdict() ==
        "not_applicable by rule: no_tensor_cores");
  CHECK(Job(Device{"NVIDIA GeForce RTX 2060", 75}, {big(fp16)}).verdict() == kFine);
}

TEST_CASE("what was observed beats a rule") {
  CHECK(on("a100", big(fp32).ran("k").with_code(true)) == "tensor_core by machine_code");
  CHECK(on("a100", gemm(bf16, 1001, 1024, 1024).ran(kAligned)) == "tensor_core by kernel_name");
  CHECK(on("a100", gemm(bf16, 1001, 1024, 1024).ran("k").with_code(true)) ==
        "degraded by machine_code: unaligned_dimension");
  CHECK(on("a100", gemm(bf16, 8192, 1, 8192).ran(kAligned)) == "tensor_core by kernel_name");
}

TEST_CASE("stronger evidence beats weaker") {
  CHECK(on("a100", big(bf16).library_says(true).ran(kAligned).with_code(false))
            .starts_with("missed by machine_code"));
  CHECK(on("a100", big(bf16).library_says(false).ran(kAligned)).starts_with("missed by library"));
  Call op = big(bf16).ran(kAligned).with_code(true);
  op.kernels[0].tensor_pipe = 0.1;
  CHECK(on("a100", op) == "tensor_core by machine_code");
  op.kernels[0].tensor_pipe = 0;
  CHECK(on("a100", op).starts_with("missed by counters"));
}

TEST_CASE("helpers never count as a miss") {
  const std::string reduce = "void splitKreduce_kernel<32, 16, int, float, __half>(int)";
  CHECK(on("a100", big(bf16).ran(kAligned).ran(reduce).with_code(false)) == "tensor_core by kernel_name");
  CHECK(on("a100", big(bf16).ran(reduce).with_code(false)) == kFine);
}

TEST_CASE("a brief kernel of unknown name does not hide the one that did the work") {
  const auto beside = [](double microseconds) {
    return on("a100", big(fp32).traced().ran(kSgemm, 9000).ran("mystery", microseconds));
  };
  CHECK(beside(100) == "missed by kernel_name: tf32_off");
  CHECK(beside(5000) == "unknown by kernel_name");
}

TEST_CASE("what the evidence does not decide stays unknown") {
  Call failed = big(fp32);
  failed.failed_calls = 1;
  CHECK(on("a100", failed) == "unknown by none");
  CHECK(on("a100", big(bf16).traced().ran("mystery", 5000)) == "unknown by kernel_name");
  CHECK(on("a100", lone("triton_tem_fused_mm_0")) == "unknown by kernel_name");
  CHECK(Job(Device{}, {big(fp32)}).verdict() == "unknown by rule");
  CHECK(on("a100", lone(kElementwise)) == "non_matrix by kernel_name");
}

TEST_CASE("an unlisted or unrecorded GPU still gets verdicts") {
  CHECK(Job(Device{"NVIDIA Z900", 130}, {big(fp32)}).verdict() == "missed by rule: tf32_off");
  CHECK(Job(Device{}, {big(fp32).traced().ran(kSgemm)}).verdict() == "missed by kernel_name: tf32_off");
}

TEST_CASE("a rate beyond the CUDA cores contradicts a miss") {
  // 137 GFLOP take an A100's CUDA cores 7 ms.
  CHECK(Job("a100", {big(fp32).ran(kSgemm, 8000)}).report().warnings.empty());
  const Report named = Job("a100", {big(fp32).ran(kSgemm, 1000)}).report();
  CHECK(named.ops[0].verdict() == Verdict::unknown);
  CHECK(named.warnings.at(0).code == "evidence_conflict");
  const Report coded = Job("a100", {big(fp32).ran(kSgemm, 1000).with_code(false)}).report();
  CHECK(coded.ops[0].verdict() == Verdict::missed);
  CHECK(coded.warnings.at(0).code == "evidence_conflict");
  CHECK(on("a100", big(fp32).traced().ran("mystery", 1000)) == kFine);
}

TEST_CASE("a multiply loop outside any call is a suspect") {
  Call op = lone("my_kernel").with_code(false);
  CHECK(on("a100", op) == "non_matrix by machine_code");
  op.kernels[0].code->multiply_loop = true;
  const Report report = Job("a100", {op}).report();
  CHECK(report.ops[0].verdict() == Verdict::unknown);
  CHECK(report.ops[0].judgement->suspect);
}

}  // namespace
}  // namespace tcwatch::test
