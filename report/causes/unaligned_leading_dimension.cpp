#include "base/format.hpp"
#include "report/causes/advice/misalignment.hpp"
#include "report/causes/advice/padding.hpp"
#include "report/causes/advice/snippet.hpp"
#include "report/causes/rule.hpp"

namespace tcwatch::causes {
namespace {

struct UnalignedLeadingDimension final : Misaligned {
  constexpr UnalignedLeadingDimension() : Misaligned(Cause::unaligned_leading_dimension) {}

  bool applies(const Facts& f) const override { return !numbers_of(f).empty(); }

  std::optional<Route> fixed(Route route, const Facts& f, const Fault& fault) const override {
    return aligned(route, f, fault);
  }

  Advice advise(const Situation& s) const override {
    const auto& numbers = s.root.symptoms.front().fault.numbers;
    if (numbers.empty()) return unrecorded_size(s);
    const Misalignment& number = numbers.front();
    const auto changes = changes_for(number.value, s.facts);
    const std::int64_t next = changes.front().to;
    const bool framework = !s.under(Framework::none);
    const bool is_output = number.name == Dimension::ldc || number.name == Dimension::stride_c;
    return {
        formatted("A stride of {} elements ({}) is not a multiple of 16 bytes, {}.{}", values_of(s),
                  name_of(number.name), consequence(s),
                  framework ? " The operand is a slice of a wider tensor." : ""),
        "aligning a stride",
        framework
            ? Fix{formatted("Pad the wider tensor {} -> {}, or copy the slice{}.", number.value, next,
                            s.under(Framework::pytorch) ? " with `.contiguous()`" : ""),
                  is_output ? std::nullopt
                            : pytorch_code(
                                  s, Placement::line,
                                  "a, b = (t if t.mT.is_contiguous() else t.contiguous() for t in (a, b))\n")}
            : Fix{formatted("Allocate the matrix with {} {} -> {}.", name_of(number.name), number.value,
                            next),
                  padded_numbers_code(s)},
        "None to results. A copy on every call has a cost of its own.",
        s.root.subject == kVaryingSizes ? std::vector<SizeChange>() : changes};
  }
};

}  // namespace

const Rule& unaligned_leading_dimension = UnalignedLeadingDimension();

}  // namespace tcwatch::causes
