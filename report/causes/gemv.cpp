#include "report/causes/rule.hpp"

namespace tcwatch::causes {
namespace {

struct Gemv final : Excuse {
  bool applies(const Facts& f) const override {
    return f.is_matrix_vector() && !gemm_as_gemv.applies(f) && !framework_fallback.applies(f);
  }

  bool depends_on_form() const override { return true; }

  std::string_view real_limit() const override {
    return "matrix-vector work, as in decoding at batch 1: memory bounds it, and batching is the lever";
  }
};

}  // namespace

const Rule& gemv = Gemv();

}  // namespace tcwatch::causes
