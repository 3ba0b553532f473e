#include "report/causes/rule.hpp"

namespace tcwatch::causes {
namespace {

struct Fp64 final : Excuse {
  bool applies(const Facts& f) const override {
    if (!is_double_precision(f.seen.input) || fp64_in_mixed_run.applies(f)) return false;
    const bool emulated = f.emulates() && f.seen.tensor_core != false;
    return f.op.kind != OpKind::gemm || !(f.hardware.tensor_cores_take(f.seen.input) || emulated);
  }
};

}  // namespace

const Rule& fp64 = Fp64();

}  // namespace tcwatch::causes
