#include "report/timing/timing.hpp"

#include <cmath>

#include "tests/support/catch.hpp"

using namespace tcwatch;
using namespace tcwatch::timing;
using enum DataType;

namespace {

Hardware gpu(std::string_view id) {
  return Hardware({std::string(gpus::gpu_named(id).name)});
}

Problem gemm(DataType type, std::int64_t m, std::int64_t n, std::int64_t k, std::int64_t batch = 1) {
  return {GemmShape{.m = m, .n = n, .k = k, .batch = batch}, type};
}

Problem conv(DataType type, std::int64_t c, std::int64_t k, std::int64_t filter, std::int64_t groups = 1) {
  return {ConvShape{.n = 32,
                    .c = c,
                    .k = k,
                    .groups = groups,
                    .dimensions = 2,
                    .input = {56, 56},
                    .filter = {filter, filter},
                    .stride = {1, 1},
                    .padding = {filter / 2, filter / 2}},
          type};
}

Problem attention(std::int64_t length, Pass pass = Pass::forward, bool causal = false) {
  return {AttentionShape{4, 32, length, length, 128, pass, causal}, bf16};
}

template <class Value>
Problem with(Problem problem, Value Problem::* member, std::type_identity_t<Value> value) {
  problem.*member = value;
  return problem;
}

Problem on_cuda_cores(const Problem& problem) {
  return with(problem, &Problem::units, Units::cuda_cores);
}

double width(const Range& range) {
  return range.high / range.low;
}

double gain(const Problem& before, const Problem& after, std::string_view id) {
  return speedup(before, after, gpu(id))->typical;
}

}  // namespace

TEST_CASE("figures from public bug reports, which the fit never saw, lie in the ranges") {
  const Problem square = gemm(fp32, 10240, 10240, 10240);
  CHECK(predict(on_cuda_cores(square), gpu("a100"))->holds(113e6));
  CHECK(predict(square, gpu("a100"))->holds(17e6));
  CHECK(speedup(on_cuda_cores(square), square, gpu("a100"))->holds(113 / 17.0));
  CHECK(predict(gemm(bf16, 72000, 3072, 3072), gpu("h200"))->holds(1.715e6));
  CHECK(predict(gemm(fp32, 8192, 4096, 4096), gpu("gb300"))->holds(0.273e6));
  CHECK(predict(gemm(fp32, 32768, 32768, 32768), gpu("h100"))->holds(2 * std::pow(32768, 3) / 400e3));
  CHECK(predict(on_cuda_cores(gemm(fp32, 2048, 2048, 2048)), gpu("a100"))
            ->holds(2 * std::pow(2048, 3) / 17.62e3));
  CHECK(speedup(gemm(bf16, 4096, 576, 5120), gemm(fp16, 4096, 576, 5120), gpu("rtx2080ti"))
            ->holds(0.251 / 0.052));
}

TEST_CASE("a matrix-vector product gains nothing from Tensor Cores") {
  CHECK(speedup(gemm(bf16, 4096, 1, 5120), gemm(fp16, 4096, 1, 5120), gpu("rtx2080ti"))->holds(1.01));
}

TEST_CASE("misalignment costs what its generation makes it cost") {
  const Problem aligned{GemmShape{14336, 8192, 8192, 1, Transpose::transpose, Transpose::none}, fp16};
  const auto at = [&](int bytes) { return with(aligned, &Problem::alignment, bytes); };
  CHECK(gain(at(2), aligned, "a100") == Approx(3.5).epsilon(0.1));
  CHECK(gain(at(4), aligned, "a100") == Approx(1.6).epsilon(0.1));
  CHECK(gain(at(8), aligned, "v100") == Approx(1.15).epsilon(0.1));
  CHECK(speedup(at(4), aligned, gpu("a100"))->low > 1);

  const Problem reported{GemmShape{3072, 72000, 3072, 1, Transpose::transpose, Transpose::none}, bf16};
  const Prediction hopper = *speedup(with(reported, &Problem::alignment, 2), reported, gpu("h200"));
  // Its kernel is at its slowest with a k of whole tiles, and the reported gain lies just above the range.
  CHECK(14.2 / 1.715 == Approx(hopper.high).epsilon(0.1));
  CHECK(hopper.basis == Basis::family);
  CHECK(width(hopper) > width(*speedup(at(2), aligned, gpu("a100-40gb"))));

  const Problem short_k = with(gemm(fp16, 4099, 4096, 64), &Problem::alignment, 2);
  CHECK(gain(short_k, on_cuda_cores(short_k), "a100") == 1);
  CHECK(gain(short_k, with(short_k, &Problem::units, Units::tensor_cores), "a100") != 1);
}

TEST_CASE("a fix that leaves the limit in place gains nothing") {
  const Problem decode = gemm(fp32, 16384, 1, 4096);
  CHECK(speedup(on_cuda_cores(decode), decode, gpu("a100"))->holds(1));
  CHECK(gain(decode, gemm(bf16, 16384, 1, 4096), "a100") == Approx(2).epsilon(0.1));
  const Problem tiny = gemm(fp32, 32, 32, 32);
  CHECK(speedup(on_cuda_cores(tiny), tiny, gpu("h100"))->low < 1);
  CHECK(speedup(conv(fp32, 3, 64, 7), conv(fp16, 3, 64, 7), gpu("v100"))->low < 1);
  CHECK(speedup(conv(fp32, 256, 256, 1), conv(fp16, 256, 256, 1), gpu("v100"))->low > 2);
  CHECK(static_cast<Range>(*speedup(tiny, tiny, gpu("h100"))) == Range{1, 1, 1});
}

TEST_CASE("a speed-up is surer than the two times") {
  const Hardware a10 = gpu("a10");
  const Problem before = gemm(fp32, 8192, 8, 8192), after = gemm(bf16, 8192, 8, 8192);
  CHECK(width(*speedup(before, after, a10)) < width(*predict(after, a10)));
}

TEST_CASE("the less was measured, the wider the range") {
  const Problem large = gemm(bf16, 4096, 4096, 4096);
  const Hardware unlisted({.name = "NVIDIA Z900", .capability = 90, .sm_count = 132});
  const std::array predictions = {*predict(large, gpu("h100")), *predict(large, gpu("h100-nvl")),
                                  *predict(with(large, &Problem::input, fp8_e4m3), gpu("l40s")),
                                  *predict(large, unlisted)};
  for (std::size_t i = 0; i < predictions.size(); ++i) {
    CHECK(predictions[i].basis == kEnumValues<Basis>[i]);
    if (i > 0) CHECK(width(predictions[i]) > width(predictions[i - 1]));
  }
  CHECK(width(predictions[1]) < 2);
  CHECK(!lower_bound(large, unlisted));
}

TEST_CASE("what cannot be told is empty") {
  const Problem large = gemm(fp32, 4096, 4096, 4096);
  CHECK(!predict(large, Hardware(Device{})));
  CHECK(!predict({{}, fp16}, gpu("a100")));
  CHECK(!predict(gemm(unknown, 64, 64, 64), gpu("a100")));
  CHECK(!predict(gemm(fp16, 64, 0, 64), gpu("a100")));
  CHECK(!predict(gemm(fp16, -64, -64, 64), gpu("a100")));

  const Hardware some_ampere({.capability = 80});
  CHECK(!predict(large, some_ampere));
  CHECK(!slow_threshold(large, some_ampere));
  CHECK(!memory_pass(Motion::copy, 1e9, 1e8, some_ampere));
  CHECK(speedup(on_cuda_cores(large), large, some_ampere)->low > 2);
}

TEST_CASE("on every GPU, no type or route beats the peaks or falls absurdly short of them") {
  const std::array shapes = {gemm(fp16, 8192, 8192, 8192).shape,
                             gemm(fp16, 32768, 1, 8192).shape,
                             gemm(fp16, 512, 512, 64, 512).shape,
                             conv(fp16, 256, 256, 1).shape,
                             conv(fp16, 256, 256, 5, 256).shape,
                             attention(4096).shape,
                             Shape(RnnShape{256, 100, 1024, 1024, 2, 2, RnnCell::lstm})};
  for (const gpus::Gpu& listed : gpus::catalogue()) {
    const Hardware hardware = gpu(listed.id);
    for (const DataType type : {fp64, fp32, bf16, fp8_e4m3, fp4_e2m1, int8, complex64}) {
      for (const Units units : {Units::tensor_cores_allowed, Units::cuda_cores, Units::emulated}) {
        for (std::size_t i = 0; i < shapes.size(); ++i) {
          const Problem problem{.shape = shapes[i], .input = type, .units = units};
          if (type == complex64 && std::holds_alternative<AttentionShape>(shapes[i]))
            continue;  // no kernel takes it
          const double ratio = predict(problem, hardware)->typical / lower_bound(problem, hardware)->ns;
          if (ratio < 1 || ratio > 100) {
            FAIL_CHECK(listed.id << " " << name_of(type) << ", shape " << i << ": " << ratio
                                 << " times the bound");
          }
        }
      }
    }
  }
  CHECK(!lower_bound({shapes[0], fp16}, gpu("h100"))->by_memory);
  CHECK(lower_bound({shapes[1], fp16}, gpu("h100"))->by_memory);
}

TEST_CASE("a batched product with 4 rows, 7 times slower than its memory traffic, is slow") {
  const Problem narrow = on_cuda_cores(gemm(fp32, 4, 65536, 32, 1024));
  for (const char* id : {"a100", "a100-40gb", "a30", "h100"}) {
    const Bound bound = *lower_bound(narrow, gpu(id));
    CHECK(bound.by_memory);
    CHECK(*slow_threshold(narrow, gpu(id)) < 6 * bound.ns);
    CHECK(*slow_threshold(narrow, gpu(id)) > 3 * bound.ns);
  }
}

TEST_CASE("a batch of GEMVs on one matrix is slower than the GEMM, and faster than on many matrices") {
  const Problem separate = gemm(fp16, 2048, 1, 2048, 256);
  Problem shared = separate;
  std::get<GemmShape>(shared.shape).batch_stride = {.b = 2048, .c = 2048};
  CHECK(gain(separate, shared, "a100") > 2);
  CHECK(gain(shared, gemm(fp16, 2048, 256, 2048), "a100") > 10);
}

TEST_CASE("a grouped call costs all its groups") {
  Problem grouped = gemm(bf16, 4096, 1024, 4096);
  std::get<GemmShape>(grouped.shape).groups = 16;
  std::get<GemmShape>(grouped.shape).multiply_adds_of_all_groups = 8.0 * 4096 * 1024 * 4096;
  CHECK(gain(grouped, gemm(bf16, 4096, 1024, 4096, 8), "h100") == 1);
}

TEST_CASE("attention") {
  const Problem fused = attention(4096);
  CHECK(gain(fused, attention(4096, Pass::forward, true), "a100") == Approx(2).epsilon(0.1));
  CHECK(gain(attention(4096, Pass::backward), fused, "a100") == Approx(2.5).epsilon(0.1));
  CHECK(speedup(with(fused, &Problem::unfused, true), fused, gpu("a100"))->low > 1.2);
  const Problem older = with(fused, &Problem::older_kernel, true);
  CHECK(gain(older, fused, "a100") == 1);
  CHECK(gain(older, fused, "b200") > gain(older, fused, "h100"));
  CHECK(gain(older, fused, "h100") > 1.3);
}

TEST_CASE("a layout conversion costs a pass over each tensor") {
  const Hardware h100 = gpu("h100");
  const Problem direct = conv(fp16, 256, 256, 3);
  const double added =
      predict(with(direct, &Problem::converts_layout, true), h100)->typical - predict(direct, h100)->typical;
  const double copies = 2 * memory_pass(Motion::elementwise, 2.0 * 32 * 256 * 56 * 56 * 2, 0, h100)->typical;
  CHECK(added > copies);
  CHECK(added < 2 * copies);
}
