#include "report/causes/rule.hpp"

namespace tcwatch::causes {
namespace {

struct Depthwise final : Excuse {
  bool applies(const Facts& f) const override { return f.is_depthwise() && !framework_fallback.applies(f); }

  std::string_view real_limit() const override {
    return "depthwise convolution: memory bounds it, and Tensor Cores cannot help";
  }
};

}  // namespace

const Rule& depthwise = Depthwise();

}  // namespace tcwatch::causes
