// The one catalogue of GPUs: the judge's peaks, the null device's properties and the occupancy limits.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tcwatch::gpus {

// Dense peaks in TFLOP/s (TOP/s for INT8). 0 where the GPU has no such unit.
struct Peaks {
  double fp64, fp64_tensor, fp32, tf32, fp16, fp8, int8, fp4;
};

enum class Figures {
  listed,       // the product's own, or a MIG instance's share of them
  estimated,    // scaled by SM count from the most similar product
  proportions,  // of some product of the generation: only the ratios between them mean anything
};

struct Gpu {
  std::string_view id;    // what users type: "h100-pcie"
  std::string_view name;  // what the driver reports
  // Words that a reported name must hold to be this GPU. The entry that matches most words wins.
  std::string_view words;
  int capability;  // 90 for 9.0
  int sm_count;
  int memory_gib;
  double bandwidth_gb_s;
  double watts;  // the power limit
  Peaks peaks;
  Figures figures = Figures::listed;
};

// What every GPU of one compute capability has in common. Sizes are in bytes.
struct Limits {
  int capability;
  int max_threads_per_sm;
  int max_blocks_per_sm;
  int shared_per_sm;
  int shared_per_block_optin;
  int reserved_shared_per_block;
  int registers_per_sm = 65536;
  int max_threads_per_block = 1024;
  int shared_per_block = 49152;
};

std::span<const Gpu> catalogue();

// By the name that users type, in any letter case. Throws an Error that lists the known names.
const Gpu& gpu_named(std::string_view id);

// By the name that the driver reports. Null for an unlisted GPU; for a MIG instance, its whole GPU.
const Gpu* identify(std::string_view device_name);

// The figures of a recorded device, listed or not. A capability or SM count of 0 means "not known". Empty for
// an unlisted GPU that is older than Volta or has no known capability.
std::optional<Gpu> describe(std::string_view device_name, int capability, int sm_count);

// The catalogue has no clocks or cache sizes. These follow from the peaks, or are those of the architecture's
// largest chip.
double sm_cycles_per_second(const Gpu& gpu);  // of all SMs together
int l2_bytes(const Gpu& gpu);

// Null for an unlisted capability.
const Limits* limits_of(int capability);

// Knows the products that lack Tensor Cores despite their capability. Empty if neither argument decides.
std::optional<bool> has_tensor_cores(std::string_view device_name, int capability);

// 90 for 9.0, and 0 for numbers that are no compute capability.
int capability_of(std::int64_t major, std::int64_t minor);
int checked_capability(std::int64_t number);

std::string capability_text(int capability);  // "9.0"
std::optional<int> parse_capability(std::string_view text);

}  // namespace tcwatch::gpus
