#include "report/timing/cost.hpp"

#include <algorithm>
#include <cmath>

#include "report/timing/product.hpp"

namespace tcwatch::timing {
namespace {

constexpr double kShortK = 72;      // up to here, a misaligned GEMM leaves Tensor Cores
constexpr double kFewRows = 8;      // up to here, a product should run at the speed of memory
constexpr double kFewColumns = 16;  // up to here, cuBLAS has narrow kernels for CUDA cores
constexpr double kFewInGroup = 4;   // channels

// Not fitted, as the measurements have none of these routes. docs/internals/time-model.md has the reasons.
constexpr double kCopyEfficiency = 0.85;  // of the bandwidth
constexpr double kMostOfBandwidth = 0.98;
constexpr double kCacheSpeed = 3;           // of L2, in memory bandwidths
constexpr double kTransposeCost = 1.3;      // of a byte, in copied bytes
constexpr double kDepthwiseMemoryCost = 2;  // likewise
constexpr double kDepthwiseMathCost = 4;    // of a multiply-add, in those of a GEMM
constexpr double kAttentionMathCost = 1.35;
constexpr double kEfficientForwardCost = 1.6, kEfficientBackwardCost = 2.2, kEarlyCudnnCost = 1.2;
constexpr double kKeysOfSplit = 512;  // with too few heads to fill the GPU, the kernels divide the keys

// In TF32 products. PyTorch's kernel makes three of each, and on an H100 takes twice as long as they should.
constexpr double kProductsForFp32Attention = 6;

double real(std::int64_t size) {
  return static_cast<double>(size);
}

double rounded_up(double size, double step) {
  return std::ceil(size / step) * step;
}

Cost operator+(const Cost& main, const Cost& other) {
  return {main.launch + other.launch, main.memory + other.memory, main.math + other.math, main.route};
}

Cost operator*(const Cost& cost, double times) {
  return {cost.launch * times, cost.memory * times, cost.math * times, cost.route};
}

// Math and memory traffic overlap, but not perfectly: the time is the 3-norm of the two, shared between them
// by how much it depends on each.
Cost overlapped(double math_ns, const Cost& pass, Factor route) {
  const double math_cubed = math_ns * math_ns * math_ns;
  const double both_cubed = math_cubed + pass.memory * pass.memory * pass.memory;
  const double time = std::cbrt(both_cubed);
  const double math = time * math_cubed / both_cubed;
  return {pass.launch, time - math, math, route};
}

class Pricing {
 public:
  Pricing(const Problem& problem, const Machine& machine, const Work& work)
      : problem_(problem),
        machine_(machine),
        work_(work),
        units_(units_used(problem, machine.hardware)),
        multiplier_(problem, units_, machine),
        input_bytes_(element_bytes(problem.input)),
        output_bytes_(problem.output_bytes()) {}

  Cost operator()(std::monostate /*no shape*/) const { return {}; }

  Cost operator()(const GemmShape& given) const {
    const GemmShape s = evenly_grouped(given);
    const double m = real(s.m), n = real(s.n), k = real(s.k);
    const double batch = work_.multiply_adds / (m * n * k);  // of a grouped call, in its largest problems
    const bool strided = s.batch_stride.c != 0 || s.batch_stride.d != 0;
    const double read = reads(m * k, batch, strided && s.batch_stride.a == 0) +
                        reads(k * n, batch, strided && s.batch_stride.b == 0);
    return kernel(multiplier_.time({batch, m, n, k, narrowest_tile(batch, m, n)}), read, batch * m * n,
                  multiplier_.route);
  }

  Cost operator()(const ConvShape& s) const {
    Cost cost = s.pass == Pass::backward ? conv(s, Pass::backward_data) + conv(s, Pass::backward_filter)
                                         : conv(s, s.pass);
    if (!problem_.converts_layout) return cost;
    for (const double elements : {work_.a, work_.b, work_.d}) {
      cost = cost + memory_pass_cost(2 * elements * input_bytes_ * kTransposeCost, machine_) *
                        (s.pass == Pass::backward ? 2 : 1);
    }
    return cost;
  }

  Cost operator()(const AttentionShape& s) const {
    const double heads = real(s.batch) * real(s.heads);
    const double queries = real(s.seq_q), keys = real(s.seq_kv), width = real(s.head_dim);
    const double passes = s.pass == Pass::forward ? 1 : 2;
    if (problem_.unfused) {
      // Between the two products, the scores are scaled or masked, and then pass through the softmax.
      const Cost scores = memory_pass_cost(2 * heads * queries * keys * input_bytes_, machine_);
      return (gemm(heads, keys, queries, width) + gemm(heads, width, queries, keys)) * passes +
             scores * (passes + 1);
    }
    // The kernels work on whole blocks of queries, keys and features.
    const auto padding = [](double size, double block) { return rounded_up(size, block) / size; };
    const double padded = work_.multiply_adds * padding(queries, 64) * padding(keys, 64) *
                          std::max(padding(width, head_step(width)), 64 / width);
    const bool split = units_ == Units::tensor_cores && is_single_precision(problem_.input);
    const double blocks = heads * std::ceil(queries / 128) * std::ceil(keys / kKeysOfSplit);
    const double math =
        multiplier_.time(padded * (split ? kProductsForFp32Attention : attention_cost(s.pass))) *
        kAttentionMathCost * std::max(1.0, machine_.hardware.gpu->sm_count / blocks);
    return kernel(math, (work_.a + work_.b) * passes, s.pass == Pass::forward ? work_.d : work_.a + work_.b,
                  Factor::unmeasured);
  }

  // Each layer multiplies all its inputs at once, and then its state step by step.
  Cost operator()(const RnnShape& s) const {
    const double hidden = real(s.hidden_size), batch = real(s.batch), steps = real(s.seq_len);
    const double gates = hidden * gates_of(s.cell);
    const double layers = real(s.layers) * real(s.directions);
    const Cost step =
        gemm(1, gates, batch, hidden) + memory_pass_cost(2 * gates * batch * input_bytes_, machine_);
    const double mean_input = std::max(1.0, work_.b / (layers * gates) - hidden);
    Cost cost = (gemm(1, gates, batch * steps, mean_input) + step * steps) * layers;
    cost.route = Factor::unmeasured;
    return cost * (s.pass == Pass::backward ? 2 : 1);
  }

 private:
  // The head sizes that a kernel is compiled for are this far apart.
  double head_step(double width) const {
    using enum AttentionKernel;
    const bool is_fine =
        problem_.attention_kernel == usual || (problem_.attention_kernel == flash2 && width <= 128);
    return is_fine ? 32 : 64;
  }

  // Of a multiply-add, in those of the best kernel written for the same instructions.
  double attention_cost(Pass pass) const {
    if (problem_.attention_kernel == AttentionKernel::memory_efficient)
      return pass == Pass::forward ? kEfficientForwardCost : kEfficientBackwardCost;
    const bool before_hopper = family_of(machine_.hardware.capability) != Family::hopper;
    return problem_.attention_kernel == AttentionKernel::cudnn && before_hopper ? kEarlyCudnnCost : 1;
  }

  Cost kernel(double math_ns, double elements_read, double elements_written, Factor route) const {
    const double bytes = elements_read * input_bytes_ + elements_written * output_bytes_;
    // A matrix-vector product streams its matrix at the same speed on either kind of core.
    const auto* s = std::get_if<GemmShape>(&problem_.shape);
    const bool vector = s != nullptr && std::min(s->m, s->n) == 1;
    const double each = (vector ? machine_.constants.tensor : multiplier_.constants).memory_cost;
    return overlapped(math_ns, memory_pass_cost(bytes * each, machine_), route);
  }

  Cost gemm(double batch, double m, double n, double k) const {
    return kernel(multiplier_.time({batch, m, n, k, narrowest_tile(batch, m, n)}), batch * k * (m + n),
                  batch * m * n, Factor::unmeasured);
  }

  // Every product of the batch reads a shared operand again, from the cache if it fits there.
  double reads(double elements, double batch, bool shared) const {
    const bool cached = shared && elements * input_bytes_ <= gpus::l2_bytes(*machine_.hardware.gpu);
    return elements * (cached ? 1 + (batch - 1) / kCacheSpeed : batch);
  }

  // On CUDA cores cuBLAS has few tiles for a batch, and on Ampere and the graphics chips only one.
  double narrowest_tile(double batch, double m, double n) const {
    if (std::min(m, n) == 1) return 1;
    if (units_ != Units::cuda_cores || m <= kFewRows || n <= kFewColumns) return kFewRows;
    if (batch <= 1) return 32;
    const Family family = family_of(machine_.hardware.capability);
    return family == Family::ampere || family == Family::graphics ? 128 : 64;
  }

  Cost conv(const ConvShape& s, Pass pass) const {
    const double written = pass == Pass::forward ? work_.d : pass == Pass::backward_data ? work_.a : work_.b;
    const double read = work_.a + work_.b + work_.d - written;
    const double positions = work_.d / real(s.k);
    if (s.groups > 1 && s.groups == s.c) {
      const double math = multiplier_.time(positions * work_.b) * kDepthwiseMathCost;
      return kernel(math, read * kDepthwiseMemoryCost, written * kDepthwiseMemoryCost, Factor::unmeasured);
    }
    const bool tensor = units_ != Units::cuda_cores;
    const Factor route = tensor ? Factor::tensor_conv : Factor::cuda_conv;
    double math = implicit_gemm(s, pass);
    // cuDNN's heuristics seldom choose it on Hopper.
    const bool winograd =
        !tensor && suits_winograd(s) && family_of(machine_.hardware.capability) != Family::hopper;
    if (winograd && pass != Pass::backward_filter) math = std::min(math, fused_winograd(s));
    Cost cost = kernel(math, read, written, route);
    cost.launch *= multiplier_.constants.conv_launches;
    return winograd ? std::ranges::min(cost, unfused_winograd(s, pass), {}, &Cost::total) : cost;
  }

  double implicit_gemm(const ConvShape& s, Pass pass) const {
    const bool tensor = units_ != Units::cuda_cores;
    const double positions = work_.d / real(s.k), taps = work_.b / (real(s.k) * real(s.c) / real(s.groups));
    // For Tensor Cores, narrow groups are joined into one of 32 channels whose filter is mostly zeros.
    const double groups = tensor ? std::min(real(s.groups), std::ceil(real(s.c) / 32)) : real(s.groups);
    const double c = real(s.c) / groups, k = real(s.k) / groups;
    // Tensor Core kernels take the channels of each filter tap in whole steps.
    const double step = !tensor ? 1 : family_of(machine_.hardware.capability) == Family::volta ? 32 : 16;
    const double tile = tensor && s.groups == 1 ? 64 : 32;
    if (pass == Pass::forward)
      return multiplier_.time({groups, k, positions, rounded_up(c, step) * taps, tile, false});
    if (pass == Pass::backward_filter) {
      return multiplier_.time({groups, k, rounded_up(c, step) * taps, positions, tile}) *
             multiplier_.constants.wgrad;
    }
    const double inputs_for_each_output = std::max(1.0, work_.a / real(s.c) / positions);
    return multiplier_.time({groups, c, positions, rounded_up(k, step) * taps, tile, false}) *
           std::pow(inputs_for_each_output, multiplier_.constants.strided_dgrad);
  }

  static bool suits_winograd(const ConvShape& s) {
    return s.dimensions == 2 && s.groups == 1 && s.filter[0] == 3 && s.filter[1] == 3 && s.stride[0] == 1 &&
           s.stride[1] == 1 && s.dilation[0] <= 1 && s.dilation[1] <= 1;
  }

  // F(2x2, 3x3) in one kernel: 16 products, over blocks of 8 x 16 outputs.
  double fused_winograd(const ConvShape& s) const {
    const double tiles = real(s.n) * rounded_up(real(s.input[0]), 8) * rounded_up(real(s.input[1]), 16) / 4;
    return multiplier_.time({16, real(s.k), tiles, real(s.c), 32, false}) * machine_.constants.fused_winograd;
  }

  // F(4x4, 3x3): a kernel for each of the three tensors transforms it, and a batch of 36 products joins them.
  Cost unfused_winograd(const ConvShape& s, Pass pass) const {
    const double tiles = real(s.n) * std::ceil(real(s.input[0]) / 4) * std::ceil(real(s.input[1]) / 4);
    const double c = real(s.c), k = real(s.k);
    const double moved = work_.a + work_.b + work_.d + 36 * (tiles * (c + k) + c * k);
    Cost cost = pass == Pass::backward_filter ? gemm(36, k, c, tiles) : gemm(36, k, tiles, c);
    cost.route = Factor::cuda_conv;
    return cost +
           memory_pass_cost(moved * input_bytes_ * machine_.constants.winograd_transforms / 3, machine_) * 3;
  }

  const Problem& problem_;
  const Machine& machine_;
  const Work& work_;
  Units units_;
  Multiplier multiplier_;
  double input_bytes_, output_bytes_;
};

bool library_keeps_to_cuda_cores(const Problem& problem) {
  if (const auto* s = std::get_if<GemmShape>(&problem.shape)) {
    return problem.alignment < kFullAlignment && real(s->k) <= kShortK;
  }
  const auto* s = std::get_if<ConvShape>(&problem.shape);
  return s != nullptr && real(s->c) <= kFewInGroup * real(s->groups);
}

}  // namespace

Units units_used(const Problem& problem, const Hardware& hardware) {
  if (problem.units == Units::emulated) {
    const DataType narrow = is_double_precision(problem.input) ? DataType::int8 : DataType::bf16;
    return hardware.tensor_cores_take(narrow) ? Units::emulated : Units::cuda_cores;
  }
  const bool tensor = problem.units != Units::cuda_cores && hardware.tensor_cores_take(problem.input) &&
                      tensor_core_flops(*hardware.gpu, problem.input) > 0 &&
                      (problem.units == Units::tensor_cores || !library_keeps_to_cuda_cores(problem));
  return tensor ? Units::tensor_cores : Units::cuda_cores;
}

Cost memory_pass_cost(double bytes, const Machine& machine) {
  const double share = std::min(kMostOfBandwidth, kCopyEfficiency * machine.speed(Factor::memory));
  return {.launch = machine.constants.launch_ns / machine.speed(Factor::launch),
          .memory = bytes / (machine.hardware.gpu->bandwidth_gb_s * share)};
}

std::optional<Cost> cost_of(const Problem& problem, const Machine& machine) {
  const Work work = work_of(problem.shape);
  if (std::min({work.multiply_adds, work.a, work.b, work.d}) <= 0 || element_bytes(problem.input) == 0)
    return std::nullopt;
  const Cost cost = std::visit(Pricing(problem, machine, work), problem.shape);
  return std::isfinite(cost.total()) && cost.total() > 0 ? std::optional(cost) : std::nullopt;
}

}  // namespace tcwatch::timing
