// Builds the facts of a small job, as a reader would.
#pragma once

#include "base/format.hpp"
#include "base/text.hpp"
#include "gpus/catalogue.hpp"
#include "report/analysis/analyse.hpp"
#include "report/analysis/judge.hpp"
#include "tests/support/catch.hpp"

namespace tcwatch::test {

using enum DataType;

// One operation's facts, changed by chained calls.
struct Call : Op {
  Call() = default;
  Call(Recorded record) : Op{std::move(record)} { calls = 1; }

  Call& mode(std::string_view name) { return set(math_mode, MathMode::named(name)); }
  Call& compute(std::string_view name) { return set(compute_type, ComputeType::named(name)); }
  Call& tf32() { return mode("CUBLAS_TF32_TENSOR_OP_MATH"); }
  Call& times(std::uint64_t count) { return set(calls, count); }
  Call& batched(std::int64_t count) { return set(sizes().batch, count); }
  Call& weight_aligned_to(int bytes) { return set(pointer_alignment.a, bytes); }
  Call& library_says(bool tensor_core) { return set(library_tensor_core, tensor_core); }
  Call& within(std::string scope) { return set(scopes.emplace_back(), std::move(scope)); }
  Call& backward() { return set(phase, Phase::backward); }
  Call& at(int line) { return set(call_sites.emplace_back(), CallSite{"model.py", line, "forward"}); }
  Call& nhwc() { return set(std::get<ConvShape>(shape).layout, TensorLayout::nhwc); }
  GemmShape& sizes() { return std::get<GemmShape>(shape); }

  // As a trace has it: no modes and no addresses.
  Call& traced() {
    compute_type = {};
    math_mode = {};
    return set(pointer_alignment, Operands<std::uint8_t>{});
  }
  Call& ran(std::string name, std::optional<double> microseconds = {}) {
    Kernel& kernel =
        kernels.emplace_back(Kernel{{.launches = std::max<std::uint64_t>(calls, 1)}, std::move(name)});
    if (!microseconds) return *this;
    kernel.timed_launches = kernel.launches;
    return set(kernel.time_ns, static_cast<Nanoseconds>(*microseconds * 1000));
  }
  Call& with_code(bool tensor_core, std::uint16_t sm = 80) {
    return set(kernels.back().code,
               sass::KernelCode{.architecture = {sm}, .families = tensor_core, .instructions = 900});
  }

  Call& set(auto& member, auto value) {
    member = std::move(value);
    return *this;
  }
};

// `layout` is the two transposes, as in "TN".
inline Call gemm(DataType type, std::int64_t m, std::int64_t n, std::int64_t k,
                 std::string_view layout = "TN") {
  const bool ta = layout[0] == 'T';
  const bool tb = layout[1] == 'T';
  return Recorded{.kind = OpKind::gemm,
                  .api = "cublasGemmEx",
                  .shape = GemmShape{m,
                                     n,
                                     k,
                                     1,
                                     ta ? Transpose::transpose : Transpose::none,
                                     tb ? Transpose::transpose : Transpose::none,
                                     {},
                                     {ta ? k : m, tb ? n : k, m, m}},
                  .dtype = {type, type, type, type},
                  .pointer_alignment = {16, 16, 16, 16},
                  .compute_type = ComputeType::named("CUBLAS_COMPUTE_32F"),
                  .math_mode = MathMode::named("CUBLAS_DEFAULT_MATH")};
}

inline Call big(DataType type) {
  return gemm(type, 4096, 4096, 4096);
}

// 3x3 over 32 images of 56 x 56, through cuDNN's back end.
inline Call conv(DataType type, std::int64_t c, std::int64_t k, std::int64_t groups = 1) {
  return Recorded{.kind = OpKind::conv,
                  .api = "cudnnBackendExecute",
                  .shape = ConvShape{32,
                                     c,
                                     k,
                                     groups,
                                     Pass::forward,
                                     TensorLayout::nchw,
                                     2,
                                     {56, 56},
                                     {3, 3},
                                     {1, 1},
                                     {1, 1},
                                     {1, 1}},
                  .dtype = {type, type, type, type}};
}

inline Call lone(std::string name, std::optional<double> microseconds = 500) {
  return Call{}.ran(std::move(name), microseconds);
}

struct Job : Run {
  Job(Device device, std::initializer_list<Op> operations)
      : Run{{Source{}}, {std::move(device)}, operations} {}
  Job(std::string_view gpu, std::initializer_list<Op> operations)
      : Job(Device{std::string(gpus::gpu_named(gpu).name), gpus::gpu_named(gpu).capability}, operations) {}

  Job& under(Framework framework, std::string version = {}) {
    sources[0].framework = framework;
    sources[0].framework_version = std::move(version);
    return *this;
  }
  Job& with(const std::string& variable, const std::string& value) {
    sources[0].environment[variable] = value;
    return *this;
  }
  Job& with_cublas(const std::string& version) {
    sources[0].libraries["cublas"] = version;
    return *this;
  }
  Report report() const { return analyse({*this}); }

  // Of the first operation: "missed by rule: tf32_off unaligned_dimension".
  std::string verdict() const {
    Run run = *this;
    judge(run);
    const Judgement& judgement = *run.ops.front().judgement;
    std::string text = formatted("{} by {}", name_of(judgement.verdict), name_of(judgement.evidence));
    if (!judgement.causes.empty()) text += ':';
    for (const Cause cause : judgement.causes) text.append(" ").append(name_of(cause));
    return text;
  }
};

inline constexpr const char* kSgemm = "ampere_sgemm_128x64_tn";
inline constexpr const char* kAligned = "cutlass_80_tensorop_bf16_s16816gemm_bf16_256x128_32x3_tn_align8";
inline constexpr const char* kAlign1 = "cutlass_75_tensorop_bf16_s1688gemm_bf16_128x64_tn_align1";
// Of rows of 513 to 1,024 elements.
inline constexpr const char* kSoftmax =
    "void softmax_warp_forward<c10::Half, c10::Half, float, 10, false, false>(c10::Half*)";
inline constexpr const char* kElementwise =
    "void at::native::vectorized_elementwise_kernel<4, Add>(int, Add)";

}  // namespace tcwatch::test
