#include "base/format.hpp"
#include "report/causes/advice/snippet.hpp"
#include "report/causes/rule.hpp"
#include "report/model/describe.hpp"

namespace tcwatch::causes {
namespace {

struct NoTensorCores final : Rule {
  constexpr NoTensorCores() : Rule(CauseKind::excuse, Topic::none) {}

  bool applies(const Facts& f) const override { return f.hardware.has_tensor_cores == false; }

  // There is still something to fix where a kernel emulates them.
  std::vector<Fault> faults(const Facts& f) const override {
    const bool emulated = f.op.judgement->causes.size() == 1 && f.seen.name.tensor_core == true;
    return emulated ? one_fault() : std::vector<Fault>();
  }

  std::optional<Route> fixed(Route /*route*/, const Facts& /*f*/, const Fault& /*fault*/) const override {
    return std::nullopt;
  }

  Advice advise(const Situation& s) const override {
    return {formatted("{} has no Tensor Cores, and the library chose a kernel that emulates them.",
                      describe(s.device)),
            "multiplying in FP32",
            {"Multiply in FP32 and cast the result back.",
             pytorch_code(s, Placement::line, "y = (a.float() @ b.float()).to(a.dtype)\n")},
            "It needs more memory, and has been slower for large matrices: time both."};
  }
};

}  // namespace

const Rule& no_tensor_cores = NoTensorCores();

}  // namespace tcwatch::causes
