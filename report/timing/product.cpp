#include "report/timing/product.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace tcwatch::timing {
namespace {

// Reasoned, not fitted; a measured route's factor corrects them. See docs/internals/time-model.md.
constexpr double kOlderKernelFlopsPerCycle = 2500;  // FP16 on one SM, by Ampere's instruction
constexpr double kNarrowOnCudaCores = 0.8;          // of the FP32 rate; such kernels widen each element
constexpr double kNarrowOnTensorCores = 0.88;       // 8 bits or fewer, relative to FP16's share of its peak
constexpr double kFp64Efficiency = 0.9;
constexpr double kEnergyOfAmpereGraphics =
    1.5;  // relative to the rest of their family, made on a newer process
constexpr double kProductsForFp32 = 9;
constexpr double kProductsForFp64 = 36;
constexpr double kMostOfPeak = 0.98;

struct Tile {
  double longer, shorter;
  constexpr double loads_for_each_multiply_add() const { return 1 / longer + 1 / shorter; }
};
constexpr auto kTiles = std::to_array<Tile>(
    {{256, 128}, {128, 128}, {128, 64}, {64, 64}, {128, 32}, {32, 32}, {128, 8}, {128, 1}});

struct Peak {
  double flops;
  Factor route;
};

Peak cuda_peak(DataType type, const gpus::Gpu& gpu) {
  if (is_double_precision(type)) return {gpu.peaks.fp64 * 1e12, Factor::cuda_fp64};
  if (is_single_precision(type)) return {gpu.peaks.fp32 * 1e12, Factor::cuda};
  const double packing = type == DataType::int8 || type == DataType::uint8 ? 4 : 1;
  return {gpu.peaks.fp32 * 1e12 * packing * kNarrowOnCudaCores, Factor::cuda_narrow};
}

Factor tensor_route(DataType type) {
  using enum DataType;
  if (is_half_precision(type)) return Factor::tensor;
  if (is_single_precision(type)) return Factor::tf32;
  if (is_double_precision(type)) return Factor::tensor_fp64;
  if (type == fp8_e4m3 || type == fp8_e5m2) return Factor::fp8;
  if (type == fp4_e2m1) return Factor::fp4;
  return type == int8 || type == uint8 ? Factor::int8 : Factor::unmeasured;
}

Peak peak_of(DataType type, Units units, const gpus::Gpu& gpu) {
  if (units == Units::cuda_cores) return cuda_peak(type, gpu);
  if (units != Units::emulated) return {tensor_core_flops(gpu, type), tensor_route(type)};
  return {is_double_precision(type) ? tensor_core_flops(gpu, DataType::int8) / kProductsForFp64
                                    : tensor_core_flops(gpu, DataType::bf16) / kProductsForFp32,
          Factor::unmeasured};
}

// Tensor Cores multiply FP64 no faster than CUDA cores do FP32, so small tiles and a short k cost as little.
bool at_cuda_core_rates(const Problem& problem, Units units) {
  return units == Units::cuda_cores || (units != Units::emulated && is_double_precision(problem.input));
}

bool is_tn(const Shape& shape) {
  const auto* s = std::get_if<GemmShape>(&shape);
  return s != nullptr && s->trans_a == Transpose::transpose && s->trans_b == Transpose::none;
}

// The load is FLOP/s for Tensor Cores, and cycles for CUDA cores.
double throttling(bool tensor, const UnitConstants& unit, const Machine& machine) {
  const gpus::Gpu& gpu = *machine.hardware.gpu;
  const double load = (tensor ? gpu.peaks.fp16 * 1e12 : gpus::sm_cycles_per_second(gpu)) *
                      (gpu.capability == 86 ? kEnergyOfAmpereGraphics : 1);
  const double excess = load / gpu.watts / (unit.knee * machine.speed(Factor::power));
  return std::pow(1 + excess * excess * excess * excess, unit.power_exponent / 4);
}

// The share of the peak that the largest tile reaches at full clocks.
double efficiency(bool tensor, Factor route, const UnitConstants& unit, const Machine& machine) {
  if (route == Factor::cuda_fp64 || route == Factor::tensor_fp64)
    return kFp64Efficiency * machine.speed(route);
  const Factor main = tensor ? Factor::tensor : Factor::cuda;
  const bool wide_sm = !tensor && machine.hardware.capability > 80;
  return unit.efficiency * machine.speed(main) * (route == main ? 1 : machine.speed(route)) *
         (wide_sm ? machine.constants.wide_sm_efficiency : 1);
}

}  // namespace

double peak_flops(DataType type, Units units, const gpus::Gpu& gpu) {
  return peak_of(type, units, gpu).flops;
}

Multiplier::Multiplier(const Problem& problem, Units units, const Machine& machine)
    : constants(at_cuda_core_rates(problem, units) ? machine.constants.cuda : machine.constants.tensor),
      sm_count_(machine.hardware.gpu->sm_count),
      prologue_(constants.prologue * problem.output_bytes() / element_bytes(problem.input)),
      throttling_ns_(machine.constants.throttling_ns) {
  const gpus::Gpu& gpu = *machine.hardware.gpu;
  const bool tensor = units != Units::cuda_cores;
  const double bytes = element_bytes(problem.input);
  const double cycles = gpus::sm_cycles_per_second(gpu);
  Peak peak = peak_of(problem.input, units, gpu);
  route = peak.route;
  throttling_ = is_double_precision(problem.input) ? 1 : throttling(tensor, constants, machine);
  double share = efficiency(tensor, route, constants, machine);
  if (tensor && bytes < 2) share *= kNarrowOnTensorCores;
  if (std::holds_alternative<ConvShape>(problem.shape)) {
    share *= machine.speed(tensor ? Factor::tensor_conv : Factor::cuda_conv);
  }

  // Only kernels of earlier generations take misaligned or complex data, and they cannot use the newest
  // instructions.
  const bool misaligned = tensor && problem.alignment < kFullAlignment && bytes < 8;
  const bool older = tensor && (misaligned || problem.input == DataType::complex64 || problem.older_kernel) &&
                     family_of(gpu.capability) == Family::hopper;
  if (older) {
    peak.flops = std::min(peak.flops, cycles * kOlderKernelFlopsPerCycle * 2 / bytes);
    route = Factor::unmeasured;
  }
  if (misaligned || peak.route == Factor::tf32) narrowest_tile_ = 64;
  if (misaligned) {
    route = problem.alignment < 4 ? Factor::align2 : Factor::align4;
    const double each_cycle = route == Factor::align4
                                  ? machine.constants.align4_bytes
                                  : machine.constants.align2_bytes * std::max(problem.alignment, 1) / 2;
    load_ns_ = 1e9 * bytes * sm_count_ / (cycles * each_cycle * machine.speed(route));
    if (route == Factor::align2 && is_tn(problem.shape)) load_ns_ *= machine.constants.align2_tn;
  }
  const double at_peak_ns = 1e9 * flops_of_multiply_add(problem.input) * sm_count_ / peak.flops;
  multiply_add_ns_ = at_peak_ns / share;
  fastest_multiply_add_ns_ = at_peak_ns / kMostOfPeak;
}

// Clocks drop half as far for a short kernel as for a long one.
double Multiplier::multiply_add_ns(double multiply_adds) const {
  const double length_ns = multiply_adds * multiply_add_ns_ / sm_count_;
  const double slowdown = 1 + (throttling_ - 1) * (1 + length_ns / (length_ns + throttling_ns_)) / 2;
  return std::max(multiply_add_ns_ * slowdown, fastest_multiply_add_ns_);
}

double Multiplier::time(const Product& p) const {
  const double each_ns = multiply_add_ns(p.batch * p.m * p.n * p.k);
  const auto [shorter, longer] = std::minmax(p.m, p.n);
  // A matrix-vector product has kernels of its own, whatever its type.
  const double narrowest = p.narrowest_tile == 1 ? 1 : std::max(p.narrowest_tile, narrowest_tile_);
  double best = std::numeric_limits<double>::infinity();
  for (const Tile& tile : kTiles) {
    if (tile.shorter < narrowest) break;
    const double waves =
        p.batch * std::ceil(longer / tile.longer) * std::ceil(shorter / tile.shorter) / sm_count_;
    const double extra_loads = tile.loads_for_each_multiply_add() - kTiles[0].loads_for_each_multiply_add();
    const double math = tile.longer * tile.shorter * each_ns * (1 + constants.small_tile * extra_loads);
    const double loads = (tile.longer + tile.shorter) * load_ns_;
    const double each_k = std::sqrt(math * math + loads * loads);
    // Splitting k pays by how long a tile takes, and misaligned loads make that longer.
    const double wasted =
        constants.last_wave / (p.splits_k ? 1 + p.k * each_k / math / constants.split_k : 1);
    best = std::min(best, (waves + (std::ceil(waves) - waves) * wasted) * each_k);
  }
  return best * (p.k + prologue_);
}

}  // namespace tcwatch::timing
