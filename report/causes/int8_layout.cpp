#include "report/causes/advice/snippet.hpp"
#include "report/causes/rule.hpp"

namespace tcwatch::causes {
namespace {

struct Int8Layout final : Rule {
  constexpr Int8Layout() : Rule(CauseKind::kernel, Topic::shapes) {}

  bool applies(const Facts& f) const override {
    return f.gemm() != nullptr && f.seen.input == DataType::int8 && has_int8_layout(*f.gemm()) == false;
  }

  std::vector<Fault> faults(const Facts& /*f*/) const override { return one_fault(); }

  bool rules_out_tensor_cores(const Facts& /*f*/) const override { return true; }

  // The time model has no route for the slow Tensor Core kernels of other layouts.
  std::optional<Route> fixed(Route route, const Facts& f, const Fault& /*fault*/) const override {
    if (f.op.on_tensor_cores()) return std::nullopt;
    route.allow_tensor_cores();
    return route;
  }

  Advice advise(const Situation& s) const override {
    return {"The fast INT8 kernels need both operands contiguous along the dimension that is summed over.",
            "transposing an INT8 operand",
            s.under(Framework::none)
                ? Fix{"Store the operands so that the call is `CUBLAS_OP_T` for A and `CUBLAS_OP_N` for B.",
                      library_code(s, "transa = CUBLAS_OP_T;\ntransb = CUBLAS_OP_N;\nlda = ldb = k;\n")}
                : Fix{"Keep the left operand row-major, and store the right one column-major, once.",
                      pytorch_code(s, Placement::line, "a, b = a.contiguous(), b.t().contiguous().t()\n")},
            "None to results. Transposing on every call would cost more than it saves."};
  }
};

}  // namespace

const Rule& int8_layout = Int8Layout();

}  // namespace tcwatch::causes
