#include "gpus/catalogue.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <tuple>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tcwatch::gpus {
namespace {

// GeForce FP16 and FP8 peaks are those with FP32 accumulation, which is what frameworks ask for.
// An unlisted GPU is estimated from the first entry of its capability.
// clang-format off
constexpr std::array kGpus = std::to_array<Gpu>({
  // id                 name                               words              cc  SMs  GiB  GB/s     W   FP64 tensor   FP32   TF32   FP16   FP8  INT8    FP4
  {"v100",              "Tesla V100-SXM2-32GB",            "v100",            70,  80,  32,  900,  300, { 7.8,     0,  15.7,     0,   125,    0,    0,     0}},
  {"v100-pcie",         "Tesla V100-PCIE-32GB",            "v100 pcie",       70,  80,  32,  900,  250, {   7,     0,    14,     0,   112,    0,    0,     0}},
  {"t4",                "Tesla T4",                        "t4",              75,  40,  16,  300,   70, {0.25,     0,   8.1,     0,    65,    0,  130,     0}},
  {"rtx2080ti",         "NVIDIA GeForce RTX 2080 Ti",      "rtx 2080 ti",     75,  68,  11,  616,  250, {0.42,     0,  13.4,     0,  53.8,    0,  215,     0}},
  {"a100",              "NVIDIA A100-SXM4-80GB",           "a100",            80, 108,  80, 2039,  400, { 9.7,  19.5,  19.5,   156,   312,    0,  624,     0}},
  {"a100-40gb",         "NVIDIA A100-SXM4-40GB",           "a100 40gb",       80, 108,  40, 1555,  400, { 9.7,  19.5,  19.5,   156,   312,    0,  624,     0}},
  {"a100-pcie",         "NVIDIA A100 80GB PCIe",           "a100 80gb pcie",  80, 108,  80, 1935,  300, { 9.7,  19.5,  19.5,   156,   312,    0,  624,     0}},
  {"a800",              "NVIDIA A800-SXM4-80GB",           "a800",            80, 108,  80, 2039,  400, { 9.7,  19.5,  19.5,   156,   312,    0,  624,     0}},
  {"a800-40gb",         "NVIDIA A800-SXM4-40GB",           "a800 40gb",       80, 108,  40, 1555,  400, { 9.7,  19.5,  19.5,   156,   312,    0,  624,     0}},
  {"a800-pcie",         "NVIDIA A800 80GB PCIe",           "a800 80gb pcie",  80, 108,  80, 1935,  300, { 9.7,  19.5,  19.5,   156,   312,    0,  624,     0}},
  {"a30",               "NVIDIA A30",                      "a30",             80,  56,  24,  933,  165, { 5.2,  10.3,  10.3,    82,   165,    0,  330,     0}},
  {"a10",               "NVIDIA A10",                      "a10",             86,  72,  24,  600,  150, { 0.5,     0,  31.2,  62.5,   125,    0,  250,     0}},
  {"a10g",              "NVIDIA A10G",                     "a10g",            86,  80,  24,  600,  300, {0.55,     0,    35,    35,    70,    0,  140,     0}},
  {"a40",               "NVIDIA A40",                      "a40",             86,  84,  48,  696,  300, {0.58,     0,  37.4,  74.8, 149.7,    0,  299,     0}},
  {"a5000",             "NVIDIA RTX A5000",                "a5000",           86,  64,  24,  768,  230, {0.43,     0,  27.8,  55.6, 111.1,    0,  222,     0}},
  {"a6000",             "NVIDIA RTX A6000",                "a6000",           86,  84,  48,  768,  300, { 0.6,     0,  38.7,  77.4, 154.8,    0,  310,     0}},
  {"rtx3080",           "NVIDIA GeForce RTX 3080",         "rtx 3080",        86,  68,  10,  760,  320, {0.47,     0,  29.8,  29.8,  59.5,    0,  238,     0}},
  {"rtx3090",           "NVIDIA GeForce RTX 3090",         "rtx 3090",        86,  82,  24,  936,  350, {0.56,     0,  35.6,  35.6,    71,    0,  284,     0}},
  {"orin",              "Orin",                            "orin",            87,  16,  64,  205,   60, {0.08,     0,   5.3,  21.3,  42.6,    0,   85,     0}},
  {"l40s",              "NVIDIA L40S",                     "l40s",            89, 142,  48,  864,  350, { 1.4,     0,  91.6,   183,   362,  733,  733,     0}},
  {"l40",               "NVIDIA L40",                      "l40",             89, 142,  48,  864,  300, { 1.4,     0,  90.5,  90.5,   181,  362,  362,     0}},
  {"l20",               "NVIDIA L20",                      "l20",             89,  92,  48,  864,  350, {0.93,     0,  59.8,  59.8, 119.5,  239,  239,     0}},
  {"l4",                "NVIDIA L4",                       "l4",              89,  58,  24,  300,   72, { 0.5,     0,  30.3,    60,   121,  242,  242,     0}},
  {"rtx6000ada",        "NVIDIA RTX 6000 Ada Generation",  "rtx 6000 ada",    89, 142,  48,  960,  300, { 1.4,     0,  91.1,   182,   364,  728,  728,     0}},
  {"rtx4090",           "NVIDIA GeForce RTX 4090",         "rtx 4090",        89, 128,  24, 1008,  450, { 1.3,     0,  82.6,  82.6, 165.2,  330,  661,     0}},
  {"h100",              "NVIDIA H100 80GB HBM3",           "h100",            90, 132,  80, 3350,  700, {33.5,    67,  66.9, 494.7, 989.4, 1979, 1979,     0}},
  {"h100-pcie",         "NVIDIA H100 PCIe",                "h100 pcie",       90, 114,  80, 2000,  350, {25.6,    51,  51.2,   378,   756, 1513, 1513,     0}},
  {"h100-nvl",          "NVIDIA H100 NVL",                 "h100 nvl",        90, 132,  94, 3900,  400, {  30,    60,    60, 417.5, 835.5, 1671, 1671,     0}},
  {"h200",              "NVIDIA H200",                     "h200",            90, 132, 141, 4800,  700, {  34,    67,    67, 494.5,   989, 1979, 1979,     0}},
  {"h200-nvl",          "NVIDIA H200 NVL",                 "h200 nvl",        90, 132, 141, 4800,  600, {  30,    60,    60, 417.5, 835.5, 1671, 1671,     0}},
  {"gh200",             "NVIDIA GH200 480GB",              "gh200",           90, 132,  96, 4000,  700, {  34,    67,    67, 494.5,   989, 1979, 1979,     0}},
  {"gh200-144gb",       "NVIDIA GH200 144G HBM3e",         "gh200 hbm3e",     90, 132, 144, 4900,  700, {  34,    67,    67, 494.5,   989, 1979, 1979,     0}},
  {"h800",              "NVIDIA H800",                     "h800",            90, 132,  80, 3350,  700, {   1,     0,  66.9, 494.7, 989.4, 1979, 1979,     0}},
  {"h800-pcie",         "NVIDIA H800 PCIe",                "h800 pcie",       90, 114,  80, 2000,  350, { 0.8,     0,  51.2,   378,   756, 1513, 1513,     0}},
  {"h20",               "NVIDIA H20",                      "h20",             90,  78,  96, 4000,  500, {   1,     0,    40,    74,   148,  296,  296,     0}},
  {"h20-3e",            "NVIDIA H20-3e",                   "h20 3e",          90,  78, 141, 4800,  500, {   1,     0,    40,    74,   148,  296,  296,     0}},
  {"b200",              "NVIDIA B200",                     "b200",           100, 148, 180, 8000, 1000, {  37,    37,    75,  1125,  2250, 4500, 4500,  9000}},
  {"gb200",             "NVIDIA GB200",                    "gb200",          100, 152, 184, 8000, 1200, {  40,    40,    80,  1250,  2500, 5000, 5000, 10000}},
  {"b300",              "NVIDIA B300 SXM6 AC",             "b300",           103, 148, 268, 8000, 1100, { 1.2,     0,    75,  1125,  2250, 4500,  150, 13500}},
  {"gb300",             "NVIDIA GB300",                    "gb300",          103, 152, 278, 8000, 1400, { 1.3,     0,    80,  1250,  2500, 5000,  165, 15000}},
  {"thor",              "NVIDIA Thor",                     "thor",           110,  20, 128,  273,  130, {0.13,     0,   8.1,   129,   258,  517,  517,  1035}},
  {"rtxpro6000",        "NVIDIA RTX PRO 6000 Blackwell Workstation Edition", "rtx pro 6000",
                                                                             120, 188,  96, 1792,  600, {   2,     0,   126, 251.9, 503.8, 1008, 1008,  2015}},
  {"rtxpro6000-server", "NVIDIA RTX PRO 6000 Blackwell Server Edition", "rtx pro 6000 server",
                                                                             120, 188,  96, 1597,  600, { 1.9,     0,   120,   240,   480,  960,  960,  1920}},
  {"rtxpro6000-maxq",   "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", "rtx pro 6000 max q",
                                                                             120, 188,  96, 1792,  300, { 1.7,     0, 109.7, 219.5, 438.9,  878,  878,  1756}},
  {"rtx5090",           "NVIDIA GeForce RTX 5090",         "rtx 5090",       120, 170,  32, 1792,  575, { 1.6,     0, 104.8, 104.8, 209.5,  419,  838,  1676}},
  {"gb10",              "NVIDIA GB10",                     "gb10",           121,  48, 128,  273,  140, {0.48,     0,    31,  62.5,   125,  250,  250,   500}},
});

constexpr int kKiB = 1024;
constexpr std::array kLimits = std::to_array<Limits>({
  // cc threads blocks  per SM    per block  reserved
  { 60, 2048, 32,  64 * kKiB,  48 * kKiB,    0},
  { 61, 2048, 32,  96 * kKiB,  48 * kKiB,    0},
  { 70, 2048, 32,  96 * kKiB,  96 * kKiB,    0},
  { 72, 2048, 32,  96 * kKiB,  96 * kKiB,    0},
  { 75, 1024, 16,  64 * kKiB,  64 * kKiB,    0},
  { 80, 2048, 32, 164 * kKiB, 163 * kKiB, kKiB},
  { 86, 1536, 16, 100 * kKiB,  99 * kKiB, kKiB},
  { 87, 1536, 16, 164 * kKiB, 163 * kKiB, kKiB},
  { 89, 1536, 24, 100 * kKiB,  99 * kKiB, kKiB},
  { 90, 2048, 32, 228 * kKiB, 227 * kKiB, kKiB},
  {100, 2048, 32, 228 * kKiB, 227 * kKiB, kKiB},
  {103, 2048, 32, 228 * kKiB, 227 * kKiB, kKiB},
  {107, 1024, 16, 228 * kKiB, 227 * kKiB, kKiB},
  {110, 1536, 24, 228 * kKiB, 227 * kKiB, kKiB},
  {120, 1536, 24, 100 * kKiB,  99 * kKiB, kKiB},
  {121, 1536, 24, 100 * kKiB,  99 * kKiB, kKiB},
});
// clang-format on

// Turing's TU116 and TU117 chips report 7.5 and emulate the matrix instructions.
constexpr std::array kWithoutTensorCores = std::to_array<std::string_view>(
    {"gtx", "mx450", "mx550", "t400", "t500", "t550", "t600", "t1000", "t1200", "t2000", "tu116", "tu117"});

// A word that makes a name another product, with other peaks.
constexpr std::array kVariantWords =
    std::to_array<std::string_view>({"ti", "super", "laptop", "mobile", "embedded", "nvl", "d"});

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  for (const char letter : to_lower(name)) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

bool holds(const auto& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

// A MIG instance is named after its GPU and its memory: "NVIDIA A100-SXM4-80GB MIG 3g.40gb".
struct SplitName {
  std::vector<std::string> product;
  double instance_gib = 0;
};

SplitName split_name(std::string_view device_name) {
  SplitName name{words_of(device_name)};
  const auto mig = std::ranges::find(name.product, "mig");
  for (const std::string_view word : std::span(mig, name.product.end())) {
    if (!word.ends_with("gb")) continue;
    name.instance_gib = static_cast<double>(parse_integer(word.substr(0, word.size() - 2)).value_or(0));
  }
  name.product.erase(mig, name.product.end());
  return name;
}

const Gpu* best_match(const std::vector<std::string>& words) {
  static const auto kRequired = [] {
    std::array<std::vector<std::string>, kGpus.size()> lists;
    std::ranges::transform(kGpus, lists.begin(), words_of, &Gpu::words);
    return lists;
  }();
  const Gpu* best = nullptr;
  std::size_t best_count = 0;
  for (std::size_t i = 0; i < kGpus.size(); ++i) {
    const auto& required = kRequired[i];
    const auto present = [&](std::string_view word) { return holds(words, word); };
    const auto foreign = [&](std::string_view word) { return present(word) && !holds(required, word); };
    if (required.size() > best_count && std::ranges::all_of(required, present) &&
        std::ranges::none_of(kVariantWords, foreign)) {
      best = &kGpus[i];
      best_count = required.size();
    }
  }
  return best;
}

// GeForce cards accumulate in FP32 at half the rate of other cards with the same chip.
const Gpu& most_alike(bool geforce, int capability) {
  return *std::ranges::min_element(kGpus, {}, [&](const Gpu& gpu) {
    return std::tuple(gpu.capability / 10 != capability / 10, std::abs(gpu.capability - capability),
                      contains(gpu.name, "GeForce") != geforce);
  });
}

Gpu with_sm_count(Gpu gpu, int sm_count, double memory_share) {
  const double share = static_cast<double>(sm_count) / gpu.sm_count;
  auto& [fp64, fp64_tensor, fp32, tf32, fp16, fp8, int8, fp4] = gpu.peaks;
  for (double* figure : {&fp64, &fp64_tensor, &fp32, &tf32, &fp16, &fp8, &int8, &fp4, &gpu.watts}) {
    *figure *= share;
  }
  gpu.sm_count = sm_count;
  gpu.bandwidth_gb_s *= memory_share;
  return gpu;
}

}  // namespace

std::span<const Gpu> catalogue() {
  return kGpus;
}

const Gpu& gpu_named(std::string_view id) {
  const std::string wanted = join(words_of(id), "");
  std::vector<std::string> known;
  for (const Gpu& gpu : kGpus) {
    if (wanted == join(words_of(gpu.id), "") || wanted == join(words_of(gpu.name), "")) return gpu;
    known.emplace_back(gpu.id);
  }
  throw Error("unknown GPU '{}'. Known GPUs: {}", printable(id), join(known, ", "));
}

const Gpu* identify(std::string_view device_name) {
  return best_match(split_name(device_name).product);
}

std::optional<Gpu> describe(std::string_view device_name, int capability, int sm_count) {
  const SplitName name = split_name(device_name);
  const Gpu* listed = best_match(name.product);
  if (listed != nullptr && name.instance_gib > 0) {
    const double memory_share = std::min(1.0, name.instance_gib / listed->memory_gib);
    if (sm_count <= 0) sm_count = static_cast<int>(std::ceil(memory_share * listed->sm_count));
    return with_sm_count(*listed, sm_count, memory_share);
  }
  if (listed != nullptr && (sm_count <= 0 || sm_count == listed->sm_count)) return *listed;
  if (listed == nullptr && capability < kGpus.front().capability) return std::nullopt;

  Gpu gpu = listed != nullptr ? *listed : most_alike(holds(name.product, "geforce"), capability);
  gpu.id = {};
  gpu.figures = sm_count > 0 ? Figures::estimated : Figures::proportions;
  if (sm_count <= 0) return gpu;
  // Smaller cards of a generation have more bandwidth for each SM.
  return with_sm_count(gpu, sm_count, std::pow(static_cast<double>(sm_count) / gpu.sm_count, 0.75));
}

double sm_cycles_per_second(const Gpu& gpu) {
  const int lanes_per_sm = gpu.capability <= 80 ? 64 : 128;
  return gpu.peaks.fp32 * 1e12 / (2 * lanes_per_sm);
}

int l2_bytes(const Gpu& gpu) {
  if (gpu.capability < 89) return (gpu.capability == 80 ? 40 : 6) << 20;
  return (gpu.capability == 90 ? 50 : 96) << 20;
}

const Limits* limits_of(int capability) {
  const auto* found = std::ranges::find(kLimits, capability, &Limits::capability);
  return found == kLimits.end() ? nullptr : found;
}

std::optional<bool> has_tensor_cores(std::string_view device_name, int capability) {
  const auto words = words_of(device_name);
  if (std::ranges::any_of(kWithoutTensorCores, [&](auto word) { return holds(words, word); })) return false;
  if (capability != 0) return capability >= 70;
  if (identify(device_name) != nullptr) return true;
  return std::nullopt;
}

std::string capability_text(int capability) {
  return formatted("{}.{}", capability / 10, capability % 10);
}

int capability_of(std::int64_t major, std::int64_t minor) {
  return major > 0 && major < 100 && minor >= 0 && minor < 10 ? static_cast<int>(major * 10 + minor) : 0;
}

int checked_capability(std::int64_t number) {
  return capability_of(number / 10, number % 10);
}

std::optional<int> parse_capability(std::string_view text) {
  const auto parts = split(trim(text), '.');
  if (parts.size() != 2) return std::nullopt;
  const int capability =
      capability_of(parse_integer(parts[0]).value_or(0), parse_integer(parts[1]).value_or(-1));
  return capability == 0 ? std::nullopt : std::optional(capability);
}

}  // namespace tcwatch::gpus
