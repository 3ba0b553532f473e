// What the three causes of misalignment have in common.
#pragma once

#include "report/causes/rule.hpp"

namespace tcwatch::causes {

// The subject where only a slow kernel shows the fault.
inline constexpr std::string_view kUnrecordedSize = "unrecorded";

class Misaligned : public Rule {
 public:
  // One for each odd value.
  std::vector<Fault> faults(const Facts& f) const override;
  bool stands_on_tensor_cores(const Facts& f) const final;
  bool rules_out_tensor_cores(const Facts& f) const final;

 protected:
  constexpr explicit Misaligned(Cause cause) : Rule(CauseKind::kernel, Topic::shapes), cause_(cause) {}
  ~Misaligned() = default;

  std::vector<Misalignment> numbers_of(const Facts& f) const;

  // The kernel shows that something is misaligned, and no recorded number is.
  static bool has_unexplained_slow_kernel(const Facts& f);
  static Route aligned(Route route, const Facts& f, const Fault& fault);

  static std::string_view consequence(const Situation& s);  // "which forces a slow Tensor Core kernel"
  static std::string values_of(const Situation& s);         // "101, 103, 105, 107 and 46 more"
  static Advice unrecorded_size(const Situation& s);

 private:
  Cause cause_;
};

}  // namespace tcwatch::causes
