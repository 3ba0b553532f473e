#include "base/format.hpp"
#include "base/units.hpp"
#include "report/causes/advice/misalignment.hpp"
#include "report/causes/advice/snippet.hpp"
#include "report/causes/rule.hpp"

namespace tcwatch::causes {
namespace {

struct MisalignedPointer final : Misaligned {
  constexpr MisalignedPointer() : Misaligned(Cause::misaligned_pointer) {}

  // Traces record no addresses, so there it is what remains.
  bool applies(const Facts& f) const override {
    return !numbers_of(f).empty() ||
           (has_unexplained_slow_kernel(f) && f.gemm() != nullptr && f.op.pointer_alignment.a == 0);
  }

  // One flat buffer shifts every tensor in it, so they are all one finding.
  std::vector<Fault> faults(const Facts& f) const override { return {Fault{.numbers = numbers_of(f)}}; }

  std::optional<Route> fixed(Route route, const Facts& f, const Fault& fault) const override {
    route.pointer_alignment = {kFullAlignment, kFullAlignment, kFullAlignment, kFullAlignment};
    return aligned(route, f, fault);
  }

  Advice advise(const Situation& s) const override {
    // `.contiguous()` would return the same memory.
    const std::string_view views = s.under(Framework::pytorch) ? " Copy a view with `.clone()`." : "";
    return {
        message_of(s),
        "aligning a tensor's address",
        {formatted("Start each tensor of a shared or flattened buffer at a multiple of 16 bytes: pad small "
                   "parameters, or move them to the end.{}",
                   views),
         s.under(Framework::none)
             ? library_code(s, "offset = (offset + 15) / 16 * 16;  // in bytes\n")
             : pytorch_code(s, Placement::line,
                            "a, b = (t.clone() if t.data_ptr() % 16 else t for t in (a, b))\n")},
        "None to results. Optimizer checkpoints that store the flat buffer may no longer resume."};
  }

  static std::string message_of(const Situation& s) {
    const auto& numbers = s.root.symptoms.front().fault.numbers;
    if (numbers.empty()) {
      return "The library used its slow kernels for misaligned data although the sizes are aligned, so an "
             "operand's "
             "address or stride is not. Traces record no addresses.";
    }
    const Dimension name = numbers.front().name;
    // A framework's x @ w reaches cuBLAS with the operands swapped.
    const bool swapped = !s.under(Framework::none) && s.facts.op.kind == OpKind::gemm;
    const std::string operand = !swapped               ? formatted("operand {}", name_of(name))
                                : name == Dimension::A ? "the right operand (a layer's weight)"
                                : name == Dimension::B ? "the left operand"
                                                       : "the output";
    return formatted("The address of {} is aligned to only {}, not 16, {}.", operand,
                     counted(numbers.front().value, "byte"), consequence(s));
  }
};

}  // namespace

const Rule& misaligned_pointer = MisalignedPointer();

}  // namespace tcwatch::causes
