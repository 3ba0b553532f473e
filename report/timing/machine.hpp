// A GPU together with the fitted constants that apply to it. bench/timing/fit.py makes the constants.
#pragma once

#include <string_view>

#include "report/model/hardware.hpp"

namespace tcwatch::timing {

// What a prediction rests on, best first: measurements of this route on this GPU, measurements of it on
// others of the family, the GPU's peaks, or peaks that are themselves estimated.
TCWATCH_ENUM(Basis, measured, family, peaks, estimated_gpu)

// GPUs that run the same kernels. `volta` includes Turing, `hopper` the data-centre Blackwell chips, and
// `graphics` the GeForce, workstation and inference chips from Ampere on.
TCWATCH_ENUM(Family, volta, ampere, hopper, graphics)

// What the fit can speed up or slow down for a family or a GPU. The first three apply to all work. Each of
// the others is a route, and those after `tensor` multiply `cuda` (FP32) or `tensor` (FP16 and BF16).
TCWATCH_ENUM(Factor, launch, memory, power, cuda, tensor, cuda_fp64, cuda_narrow, cuda_conv, tf32, fp8, int8,
             fp4, tensor_fp64, tensor_conv, align2, align4, unmeasured)

// Speeds relative to the level above: all GPUs, a family, one GPU. 0 where nothing was measured.
using Factors = EnumArray<Factor, double>;

struct UnitConstants {
  double efficiency;      // share of the peak that the largest tile reaches, given all the power it wants
  double knee;            // the load for each watt of the power limit at which clocks begin to drop
  double power_exponent;  // past the knee, the rate grows with this power of the power limit
  double small_tile;      // the cost of a tile's loads, in multiply-adds for each element
  double prologue;        // filling a tile's pipeline and storing its result, as a length of k
  double last_wave;       // how much of a partly filled wave is wasted
  double split_k;         // the length of k at which splitting it wins back half of that waste
  double memory_cost;     // of a byte, in copied bytes
  double conv_launches;   // what a convolution costs whatever its size, in launches
  double strided_dgrad;   // the power of the stride by which a data gradient does needless work
  double wgrad;           // the cost of a filter gradient, in forward passes
};

struct Constants {
  UnitConstants cuda, tensor;
  double wide_sm_efficiency;  // SMs of 128 FP32 lanes cannot keep them all busy
  double launch_ns;
  double throttling_ns;        // the length of a kernel at which half of the drop in clocks has set in
  double align2_bytes;         // loaded by an SM in a cycle, two at a time
  double align4_bytes;         // four or eight at a time
  double align2_tn;            // the cost of a two-byte load in the TN layout, whose tiles are smaller
  double fused_winograd;       // the cost of its products, relative to a GEMM's
  double winograd_transforms;  // the cost of a byte that they move, in copied bytes
};

struct Calibration {
  const Constants* constants;
  const Factors* all;
  const Factors* family;
  const Factors* gpu;
};

Family family_of(int capability);

// Cheap to make, so a Hardware can be passed wherever one is asked for. It must not outlive the Hardware.
class Machine {
 public:
  Machine(const Hardware& device);
  Machine(const Hardware& device, const Calibration& calibration)
      : hardware(device), constants(*calibration.constants), calibration_(calibration) {}

  double speed(Factor factor) const;
  Basis basis(Factor factor) const;

  const Hardware& hardware;
  const Constants& constants;

 private:
  Calibration calibration_;
};

}  // namespace tcwatch::timing
