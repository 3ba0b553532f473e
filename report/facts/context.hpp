// What the rest of a process says about one of its operations.
#pragma once

#include <set>
#include <span>
#include <vector>

#include <map>
#include "report/facts/attention.hpp"
#include "report/facts/loops.hpp"
#include "report/facts/neighbours.hpp"
#include "report/facts/observation.hpp"
#include "report/model/hardware.hpp"

namespace tcwatch {

struct Context {
  // `seen` has one entry for each of the run's operations.
  Context(const Run& run, std::span<const Observation> seen);

  std::vector<Hardware> hardware;                     // for each device
  bool tf32_overridden = false, tf32_forced = false;  // by NVIDIA_TF32_OVERRIDE
  bool cublas_before_11 = false;  // when Tensor Cores were opt-in, and needed aligned sizes
  bool emulates_fp32 = false;     // by an environment variable
  bool emulates_fp64 = false;
  bool mostly_half_precision = false;
  DataType usual_type = DataType::unknown;  // the one with most FLOPs, else with most calls
  double fp64_share = 0;                    // of matrix time, measured or predicted
  double loose_transposes = 0;              // their share of the time of convolutions outside any call
  // How many times longer than predicted its usual large call took, if longer: the job may have part of a
  // GPU.
  double usual_slowness = 1;
  bool repeats = false;                  // it was seen for more than one step, or is a dry run
  bool compiled = false;                 // torch.compile generated some of it
  bool prefers_cudnn_attention = false;  // as PyTorch does from 2.9 on, on Hopper and Blackwell
  bool names_layers = false;             // some of it is known to run in a named module
  // Where the mode was not recorded, one library kernel in TF32 shows that the setting was on.
  bool tf32_seen_in_gemm = false;
  bool tf32_seen_in_conv = false;
  // In a table. A TF32 GEMM kernel may be cuDNN's, and one misaligned size hints at others.
  bool tf32_may_be_hidden = false, sizes_may_explain = false;
  std::uint64_t loose_convolutions = 0;  // launches outside any call
  AttentionProducts attention;
  Neighbours neighbours;
  Loops loops;
  std::map<std::pair<DataType, double>, double>
      runs_by_operand;  // of products, by an input's type and elements
  // By the elements of what they store on the way: attention's scores, or a broadcast.
  std::map<double, double> runs_by_scores;
  std::set<std::int64_t> layer_widths;  // the inputs and outputs of linear layers
  // The head sizes of attention, each with a multiple of its number of heads.
  std::map<std::int64_t, std::int64_t> head_sizes;
};

bool is_backward(const Op& op);

// By the call, else by its kernel's name.
bool is_convolution(const Op& op, const Observation& seen);

// Outside any call and not NVIDIA's, so that no library setting governs it.
bool is_own_kernel(const Op& op, const Observation& seen);

}  // namespace tcwatch
