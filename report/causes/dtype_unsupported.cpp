#include "base/format.hpp"
#include "report/causes/advice/precision.hpp"
#include "report/causes/rule.hpp"
#include "report/model/describe.hpp"

namespace tcwatch::causes {
namespace {

struct DtypeUnsupported final : Rule {
  constexpr DtypeUnsupported() : Rule(CauseKind::precision, Topic::precision) {}

  bool applies(const Facts& f) const override {
    const DataType type = f.seen.input;
    return type != DataType::unknown && !is_single_precision(type) && !is_double_precision(type) &&
           f.hardware.has_tensor_cores == true && !f.hardware.tensor_cores_take(type);
  }

  std::vector<Fault> faults(const Facts& f) const override { return one_fault(name_of(f.seen.input)); }

  std::optional<Route> fixed(Route route, const Facts& f, const Fault& /*fault*/) const override {
    route.narrow_to(is_complex(f) ? DataType::complex64 : half_type(f));
    return route;
  }

  Advice advise(const Situation& s) const override {
    const std::string message =
        formatted("The Tensor Cores of {} do not take {}.", describe(s.device), s.root.subject);
    if (is_complex(s.facts)) {
      return {message,
              "moving to complex64",
              {"Use complex64 with TF32, or multiply the real and imaginary parts as real matrices."},
              "Rounding changes."};
    }
    const std::string_view type = half_type(s.facts) == DataType::bf16 ? "BF16" : "FP16";
    // Autocast leaves integers alone, and PyTorch's loss scaling raises on BF16 gradients.
    const bool from_bf16 = s.facts.seen.input == DataType::bf16;
    Fix fix = from_bf16 ? use_half_precision(s) : Fix{"Convert its operands where they are made."};
    fix.text = formatted("Use {} instead. {}", type, fix.text);
    if (from_bf16 && !s.under(Framework::none)) fix.text += " To train, keep the weights in FP32.";
    return {message, formatted("moving to {}", type), fix, half_precision_risk(s)};
  }

  static bool is_complex(const Facts& f) { return flops_of_multiply_add(f.seen.input) > 2; }
};

}  // namespace

const Rule& dtype_unsupported = DtypeUnsupported();

}  // namespace tcwatch::causes
