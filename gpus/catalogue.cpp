#include "gpus/catalogue.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tcwatch::gpus {
namespace {

// GeForce FP16 and FP8 peaks are those with FP32 accumulation, which is what frameworks ask for.
// clang-format off
constexpr std::array kGpus = std::to_array<Gpu>({
  // id           name                               words              cc  SMs  GiB  GB/s   FP64 tensor   FP32   TF32   FP16   FP8  INT8
  {"v100",        "Tesla V100-SXM2-32GB",            "v100",            70,  80,  32,  900, { 7.8,     0,  15.7,     0,   125,    0,    0}},
  {"v100-pcie",   "Tesla V100-PCIE-32GB",            "v100 pcie",       70,  80,  32,  900, {   7,     0,    14,     0,   112,    0,    0}},
  {"t4",          "Tesla T4",                        "t4",              75,  40,  16,  300, {0.25,     0,   8.1,     0,    65,    0,  130}},
  {"rtx2080ti",   "NVIDIA GeForce RTX 2080 Ti",      "rtx 2080 ti",     75,  68,  11,  616, {0.42,     0,  13.4,     0,  53.8,    0,  215}},
  {"a100",        "NVIDIA A100-SXM4-80GB",           "a100",            80, 108,  80, 2039, { 9.7,  19.5,  19.5,   156,   312,    0,  624}},
  {"a100-40gb",   "NVIDIA A100-SXM4-40GB",           "a100 40gb",       80, 108,  40, 1555, { 9.7,  19.5,  19.5,   156,   312,    0,  624}},
  {"a100-pcie",   "NVIDIA A100 80GB PCIe",           "a100 80gb pcie",  80, 108,  80, 1935, { 9.7,  19.5,  19.5,   156,   312,    0,  624}},
  {"a30",         "NVIDIA A30",                      "a30",             80,  56,  24,  933, { 5.2,  10.3,  10.3,    82,   165,    0,  330}},
  {"a10",         "NVIDIA A10",                      "a10",             86,  72,  24,  600, { 0.5,     0,  31.2,  62.5,   125,    0,  250}},
  {"a40",         "NVIDIA A40",                      "a40",             86,  84,  48,  696, {0.58,     0,  37.4,  74.8, 149.7,    0,  299}},
  {"a6000",       "NVIDIA RTX A6000",                "a6000",           86,  84,  48,  768, { 0.6,     0,  38.7,  77.4, 154.8,    0,  310}},
  {"rtx3080",     "NVIDIA GeForce RTX 3080",         "rtx 3080",        86,  68,  10,  760, {0.47,     0,  29.8,  29.8,  59.5,    0,  238}},
  {"rtx3090",     "NVIDIA GeForce RTX 3090",         "rtx 3090",        86,  82,  24,  936, {0.56,     0,  35.6,  35.6,    71,    0,  284}},
  {"l4",          "NVIDIA L4",                       "l4",              89,  58,  24,  300, { 0.5,     0,  30.3,    60,   121,  242,  242}},
  {"l40s",        "NVIDIA L40S",                     "l40s",            89, 142,  48,  864, { 1.4,     0,  91.6,   183,   362,  733,  733}},
  {"rtx4090",     "NVIDIA GeForce RTX 4090",         "rtx 4090",        89, 128,  24, 1008, { 1.3,     0,  82.6,  82.6, 165.2,  330,  661}},
  {"h100",        "NVIDIA H100 80GB HBM3",           "h100",            90, 132,  80, 3350, {33.5,    67,  66.9, 494.7, 989.4, 1979, 1979}},
  {"h100-pcie",   "NVIDIA H100 PCIe",                "h100 pcie",       90, 114,  80, 2000, {25.6,    51,  51.2,   378,   756, 1513, 1513}},
  {"h200",        "NVIDIA H200",                     "h200",            90, 132, 141, 4800, {  34,    67,    67, 494.5,   989, 1979, 1979}},
  {"b200",        "NVIDIA B200",                     "b200",           100, 148, 180, 8000, {  37,    37,    75,  1125,  2250, 4500, 4500}},
  {"rtx5090",     "NVIDIA GeForce RTX 5090",         "rtx 5090",       120, 170,  32, 1792, { 1.6,     0, 104.8, 104.8, 209.5,  419,  838}},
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
  {110, 1536, 24, 228 * kKiB, 227 * kKiB, kKiB},
  {120, 1536, 24, 100 * kKiB,  99 * kKiB, kKiB},
  {121, 1536, 24, 100 * kKiB,  99 * kKiB, kKiB},
});
// clang-format on

// Turing's TU116 and TU117 chips report 7.5 and emulate the matrix instructions.
constexpr std::array kWithoutTensorCores = std::to_array<std::string_view>(
    {"gtx", "mx450", "mx550", "t400", "t500", "t550", "t600", "t1000", "t1200", "t2000", "tu116", "tu117"});

// A word that makes a name another product, or a slice of one, with other peaks.
constexpr std::array kVariantWords =
    std::to_array<std::string_view>({"ti", "super", "laptop", "mobile", "nvl", "mig", "d"});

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
  const auto words = words_of(device_name);
  const Gpu* best = nullptr;
  std::size_t best_count = 0;
  for (const Gpu& gpu : kGpus) {
    const auto required = split(gpu.words, ' ');
    const auto present = [&](std::string_view word) { return holds(words, word); };
    const auto foreign = [&](std::string_view word) { return present(word) && !holds(required, word); };
    if (required.size() > best_count && std::ranges::all_of(required, present) &&
        std::ranges::none_of(kVariantWords, foreign)) {
      best = &gpu;
      best_count = required.size();
    }
  }
  return best;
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

std::optional<int> parse_capability(std::string_view text) {
  const auto parts = split(trim(text), '.');
  if (parts.size() != 2) return std::nullopt;
  const auto major = parse_integer(parts[0]);
  const auto minor = parse_integer(parts[1]);
  if (!major || !minor || *major < 1 || *major > 99 || *minor < 0 || *minor > 9) return std::nullopt;
  return static_cast<int>(*major * 10 + *minor);
}

}  // namespace tcwatch::gpus
