#include "report/import/operators/hidden_products.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "base/text.hpp"
#include "report/model/identity.hpp"

namespace tcwatch {
namespace {

constexpr std::string_view kDistances = "aten::_cdist_forward";
// A smaller product gains nothing from a GEMM.
constexpr std::int64_t kShortestSide = 8;
constexpr double kFewestMultiplyAdds = 1 << 22;

// What else a product, or its gradient, may do to the broadcast.
constexpr std::array kLinearSteps{"aten::mul",         "aten::sub",     "aten::div",   "aten::add",
                                  "aten::neg",         "aten::copy",    "aten::clone", "aten::_to_copy",
                                  "aten::masked_fill", "aten::mse_loss"};

// What an axis of a broadcast is to the product.
enum class Axis : std::uint8_t { shared, left, right };

struct Broadcast {
  Integers sizes;
  std::vector<Axis> axes;
};

// Whether a tensor has different values along the axis so far from the end.
bool varies(const Argument& tensor, std::size_t back) {
  const std::size_t rank = tensor.sizes.size();
  return back <= rank && tensor.sizes[rank - back] > 1 &&
         (tensor.strides.empty() || tensor.strides[rank - back] != 0);
}

Broadcast broadcast_of(std::string_view name, Argument left, Argument right) {
  if (name == kDistances && std::min(left.sizes.size(), right.sizes.size()) >= 2) {
    left.sizes.insert(left.sizes.end() - 1, 1);
    right.sizes.insert(right.sizes.end() - 2, 1);
    left.strides = right.strides = {};
  }
  // cosine_similarity expands both sides, and divides each by norms that vary with both.
  const bool divides = name == "aten::div";
  if (divides && std::ranges::count(left.strides, 0) == 0) return {};
  Broadcast result;
  for (std::size_t back = std::max(left.sizes.size(), right.sizes.size()); back > 0; --back) {
    const auto size_of = [&](const Argument& one) {
      return back <= one.sizes.size() ? one.sizes[one.sizes.size() - back] : 1;
    };
    const bool in_left = varies(left, back), in_right = varies(right, back);
    result.sizes.push_back(std::max(size_of(left), size_of(right)));
    result.axes.push_back(!in_left ? Axis::right : in_right != divides ? Axis::shared : Axis::left);
  }
  // The other of its two divisions belongs to the same product.
  const auto first =
      std::ranges::mismatch(result.sizes, Integers(result.sizes.size(), 1)).in1 - result.sizes.begin();
  const bool is_second = divides && first < std::ssize(result.axes) && result.axes[first] == Axis::right;
  return is_second ? Broadcast{} : result;
}

// Empty unless only shared axes are summed, and it is large enough.
std::optional<GemmShape> product_of(const Broadcast& broadcast, const Integers& summed) {
  const auto rank = std::ssize(broadcast.sizes);
  double elements = 1;
  for (const std::int64_t size : broadcast.sizes) elements *= static_cast<double>(size);
  if (elements < kFewestMultiplyAdds || elements > 1e18) return std::nullopt;
  GemmShape shape{1, 1, 1};
  for (std::int64_t i = 0; i < rank; ++i) {
    const bool sums = std::ranges::count(summed, i) + std::ranges::count(summed, i - rank) > 0;
    const Axis axis = broadcast.axes[i];
    if (sums && axis != Axis::shared && broadcast.sizes[i] > 1) return std::nullopt;
    (sums                   ? shape.k
     : axis == Axis::shared ? shape.batch
     : axis == Axis::left   ? shape.n
                            : shape.m) *= broadcast.sizes[i];
  }
  return std::min({shape.m, shape.n, shape.k}) >= kShortestSide ? std::optional(shape) : std::nullopt;
}

// What a process does to its tensors of one size.
struct Uses {
  std::set<Integers> sums;  // their axes
  bool squared = false;
  bool has_power = false;
  bool transformed = false;  // by what no product does

  void add(const OperatorCalls& calls) {
    const std::string_view name = calls.name;
    const bool is_norm = name == "aten::linalg_vector_norm" || name == "aten::norm";
    const bool is_sum = is_norm || name == "aten::sum" || name == "aten::mean";
    const Integers& power = calls.arguments[1].value;
    if (is_sum) sums.insert(calls.arguments[is_norm ? 2 : 1].axes);
    if (is_norm || name.starts_with("aten::pow")) {
      // A square's gradient is a first power.
      squared = has_power = true;
      transformed |= !power.empty() && power != Integers{2} && (is_norm || power != Integers{1});
    } else if (!is_sum) {
      squared |= name == "aten::mul" && calls.arguments[0].sizes == calls.arguments[1].sizes;
      transformed |= std::ranges::none_of(kLinearSteps, [&](auto step) { return name.starts_with(step); });
    }
  }

  bool fit(std::string_view start) const {
    return !transformed && (start == "aten::sub" ? squared : start != "aten::mul" || !has_power);
  }
};

void reveal(const OperatorCalls& calls, const GemmShape& shape) {
  const auto main = std::ranges::max_element(calls.launches, {}, &OperatorCalls::Launches::count);
  if (main == calls.launches.end()) return;
  Op& op = *main->op;
  if (op.traffic.empty() || op.kind != OpKind::kernel ||
      (calls.name == kDistances && !op.kernels.front().parsed.measures_distances))
    return;
  op.former_ids = {id_of(op)};
  op.kind = OpKind::gemm;
  op.api = calls.name;
  op.shape = shape;
  const DataType type = calls.arguments[0].type;
  op.dtype = {type, type, type, type};
  const double launches_of_call = std::max(static_cast<double>(main->count) / calls.calls, 1.0);
  const auto calls_in = [&](std::uint64_t launches) {
    return static_cast<std::uint64_t>(std::ceil(static_cast<double>(launches) / launches_of_call));
  };
  op.calls = calls_in(op.launches());
  for (RegionShare& region : op.by_region) region.calls = calls_in(region.launches);
  // That kernel reads both rows again for each pair, mostly from the cache.
  if (calls.name == kDistances)
    op.traffic.front().bytes = work_of(op.shape).multiply_adds * element_bytes(type);
}

}  // namespace

bool may_hide_product(std::string_view name) {
  return name == "aten::mul" || name == "aten::sub" || name == "aten::div" || name == "aten::mse_loss" ||
         name == kDistances;
}

bool may_hide_product(std::string_view name, const ArgumentList& arguments) {
  if (!may_hide_product(name)) return false;
  const Broadcast broadcast = broadcast_of(name, arguments[0], arguments[1]);
  Integers shared;
  for (std::size_t i = 0; i < broadcast.axes.size(); ++i) {
    if (broadcast.axes[i] == Axis::shared) shared.push_back(static_cast<std::int64_t>(i));
  }
  return product_of(broadcast, shared).has_value();
}

void reveal_products(std::span<const OperatorCalls> operators) {
  std::map<Integers, Uses> by_sizes;
  for (const OperatorCalls& calls : operators) by_sizes[calls.arguments[0].sizes].add(calls);
  for (const OperatorCalls& calls : operators) {
    if (!may_hide_product(calls.name, calls.arguments) || element_bytes(calls.arguments[0].type) < 2)
      continue;
    const Broadcast broadcast = broadcast_of(calls.name, calls.arguments[0], calls.arguments[1]);
    const Uses uses = calls.name == kDistances ? Uses{{{-1}}} : by_sizes[broadcast.sizes];
    if (!uses.fit(calls.name)) continue;
    for (const Integers& summed : uses.sums) {
      if (const auto shape = product_of(broadcast, summed)) reveal(calls, *shape);
    }
  }
}

}  // namespace tcwatch
