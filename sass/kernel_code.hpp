// What a kernel's machine code says about it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/named_enum.hpp"

namespace tcwatch::sass {

// Families of matrix instructions, as nvdisasm spells them.
TCWATCH_ENUM(Family, HMMA, IMMA, BMMA, DMMA, QMMA, OMMA, HGMMA, IGMMA, BGMMA, QGMMA, UTCHMMA, UTCQMMA,
             UTCIMMA, UTCOMMA)

struct Architecture {
  std::uint16_t sm = 0;  // 90 for sm_90
  char suffix = '\0';    // 'a' or 'f' for architecture- and family-specific code
  auto operator<=>(const Architecture&) const = default;
};

// Exists only for code that was read whole, on an architecture whose opcodes are known.
struct KernelCode {
  Architecture architecture;
  std::uint32_t families = 0;  // one bit for each Family, called device functions included
  std::uint32_t instructions = 0;
  // Dense runs of scalar multiply-adds fed from shared memory, as in a tiled CUDA-core GEMM. A hint only.
  bool multiply_loop = false;
  std::uint16_t source_sm = 0;  // the target of the PTX that it was assembled from; 0 if not recorded

  bool tensor_core() const { return families != 0; }
  bool has(Family family) const { return (families >> static_cast<unsigned>(family) & 1) != 0; }
  void add(Family family) { families |= 1U << static_cast<unsigned>(family); }
  bool operator==(const KernelCode&) const = default;
};

std::string architecture_name(Architecture architecture);  // "sm_90a"
std::optional<Architecture> parse_architecture(std::string_view name);
std::vector<std::string> family_names(const KernelCode& code);

}  // namespace tcwatch::sass
