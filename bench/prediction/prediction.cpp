// How often the GEMM rules of a dry run predict what really ran. Each GEMM with a shape in the given traces
// is judged twice: by its kernels, and without them.
#include <algorithm>
#include <cstdio>
#include <map>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/units.hpp"
#include "report/analysis/judge.hpp"
#include "report/import/inputs/inputs.hpp"

namespace tcwatch {
namespace {

TCWATCH_ENUM(Route, unknown, cuda_cores, slow_tensor_cores, tensor_cores)

struct Score {
  double total = 0, same_units = 0, same_route = 0;

  void add(Route predicted, Route real, double weight) {
    const bool units_agree = (predicted == Route::cuda_cores) == (real == Route::cuda_cores);
    total += weight;
    same_units += units_agree && predicted != Route::unknown ? weight : 0;
    same_route += predicted == real ? weight : 0;
  }
};

struct Mistake {
  double time_ns = 0;
  double costliest_ns = 0;
  std::string costliest;
};

struct Scores {
  std::map<std::string, Score> by_trace;
  Score all, tensor_cores_allowed, by_shape;
  std::map<std::string, Mistake> mistakes;
};

Route route_of(const Op& op) {
  if (op.verdict() == Verdict::unknown) return Route::unknown;
  if (op.verdict() == Verdict::missed || op.verdict() == Verdict::not_applicable) return Route::cuda_cores;
  const bool misaligned = op.has(Cause::unaligned_dimension) || op.has(Cause::unaligned_leading_dimension) ||
                          op.has(Cause::misaligned_pointer);
  return misaligned ? Route::slow_tensor_cores : Route::tensor_cores;
}

bool can_be_scored(const Op& op) {
  return op.kind == OpKind::gemm && op.flops_per_call() && op.dtype.a != DataType::unknown &&
         op.judgement->evidence == Evidence::kernel_name && route_of(op) != Route::unknown;
}

// What a dry run would have recorded. A trace has no math mode, so TF32 counts as allowed if any FP32 GEMM in
// it used Tensor Cores. Nor has it addresses, which count as aligned.
Run as_dry_run(const Run& real) {
  const bool tf32 = std::ranges::any_of(real.ops, [](const Op& op) {
    return op.dtype.a == DataType::fp32 && route_of(op) != Route::cuda_cores;
  });
  Run dry{.sources = {{.kind = SourceKind::dry_run, .framework = Framework::pytorch}},
          .devices = real.devices,
          .ops = real.ops};
  for (Op& op : dry.ops) {
    op.kernels.clear();
    op.judgement.reset();
    op.compute_type = ComputeType::named("CUBLAS_COMPUTE_32F");
    op.math_mode = MathMode::named(tf32 ? "CUBLAS_TF32_TENSOR_OP_MATH" : "CUBLAS_DEFAULT_MATH");
    op.pointer_alignment = {kFullAlignment, kFullAlignment, kFullAlignment, kFullAlignment};
  }
  return dry;
}

void note_mistake(const Op& predicted, const Op& real, double time, Scores& tally) {
  const auto& causes = predicted.judgement->causes;
  Mistake& mistake = tally.mistakes[formatted("predicted {} ({}), ran on {}", name_of(route_of(predicted)),
                                              causes.empty() ? "no cause" : name_of(causes.front()),
                                              name_of(route_of(real)))];
  mistake.time_ns += time;
  if (time <= mistake.costliest_ns) return;
  const auto& shape = std::get<GemmShape>(real.shape);
  mistake.costliest_ns = time;
  mistake.costliest =
      formatted("{} m={} n={} k={} batch={}", name_of(real.dtype.a), shape.m, shape.n, shape.k, shape.batch);
}

void score(Run real, Scores& tally) {
  judge(real);
  std::erase_if(real.ops, [](const Op& op) { return !can_be_scored(op); });
  Run dry = as_dry_run(real);
  judge(dry);
  const std::string& path = real.sources.front().path;
  for (std::size_t i = 0; i < real.ops.size(); ++i) {
    const Op& op = dry.ops[i];
    const Route predicted = route_of(op);
    const Route ran = route_of(real.ops[i]);
    const auto time = static_cast<double>(real.ops[i].gpu_time_ns().value_or(0));
    tally.by_trace[std::string(base_name(path))].add(predicted, ran, time);
    tally.all.add(predicted, ran, time);
    if (op.dtype.a != DataType::fp32 || op.math_mode.permission(op.dtype.a) == Permission::tf32) {
      tally.tensor_cores_allowed.add(predicted, ran, time);
      tally.by_shape.add(predicted, ran, 1);
    }
    if (predicted != ran) note_mistake(op, real.ops[i], time, tally);
  }
}

void print_row(std::string_view label, const std::string& amount, const Score& score) {
  const auto percent = [&](double part) { return formatted("{:.1f}%", 100 * part / score.total); };
  std::puts(
      formatted("{:<56}{:>10}{:>8}{:>8}", label, amount, percent(score.same_units), percent(score.same_route))
          .c_str());
}

void print(const Scores& tally) {
  std::puts(formatted("{:<56}{:>10}{:>8}{:>8}", "", "GEMM time", "units", "route").c_str());
  for (const auto& [trace, score] : tally.by_trace) print_row(trace, duration_text(score.total), score);
  print_row("All", duration_text(tally.all.total), tally.all);
  print_row("Narrow types, or TF32 on", duration_text(tally.tensor_cores_allowed.total),
            tally.tensor_cores_allowed);
  print_row("The same, by distinct GEMM", formatted("{}", tally.by_shape.total), tally.by_shape);
  std::puts("\nErrors, each with its costliest GEMM:");
  for (const auto& [kind, mistake] : tally.mistakes) {
    std::puts(formatted("{:>10}  {}: {}", duration_text(mistake.time_ns), kind, mistake.costliest).c_str());
  }
}

}  // namespace
}  // namespace tcwatch

int main(int count, char** words) try {
  if (count < 3) throw tcwatch::Error("usage: prediction_bench GPU_WHERE_NOT_RECORDED TRACE...");
  tcwatch::Scores tally;
  for (tcwatch::Run& run : tcwatch::read_inputs({words + 2, words + count}, {.gpu = words[1]}).runs) {
    tcwatch::score(std::move(run), tally);
  }
  tcwatch::print(tally);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
