#include "report/import/operators/traffic.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "report/import/operators/matrix_operators.hpp"

namespace tcwatch {
namespace {

// PyTorch's element-wise kernels give each thread two to sixteen.
constexpr double kElementsOfThread = 5, kLargestMismatch = 3.5;
constexpr std::string_view kDeviceCopy = "Memcpy DtoD";  // a dry run counts a large one as a kernel
constexpr double kFewestCut = 1 << 29;
constexpr double kBlocksOfHelper = 16, kBytesOfHelperThread = 64;

struct Tensor {
  double elements = 0;
  double distinct = 0;  // fewer where it is expanded
  double element_bytes = 0;
  std::int64_t row = 0;
  DataType type{};

  double bytes() const { return distinct * element_bytes; }
  Tensor resized(double count) const { return {count, count, element_bytes, row, type}; }
};
using Tensors = std::vector<Tensor>;

// A trace gives no type for a list, and the oldest give none at all.
double element_bytes_in(std::string_view kernel) {
  const auto has = [&](std::string_view part) { return contains(kernel, part); };
  return has("Half") || has("BFloat16") || has("OpaqueType<2") ? 2 : has("OpaqueType<8") ? 8 : 4;
}

Tensors tensors_in(const ArgumentList& arguments, double usual_bytes) {
  Tensors tensors;
  for (const Argument& one : arguments) {
    if (one.sizes.empty()) continue;
    Tensor tensor{1, 1, one.element_bytes > 0 ? one.element_bytes : usual_bytes, one.sizes.back(), one.type};
    for (std::size_t i = 0; i < one.sizes.size(); ++i) {
      tensor.elements *= static_cast<double>(one.sizes[i]);
      if (one.strides.empty() || one.strides[i] != 0) tensor.distinct *= static_cast<double>(one.sizes[i]);
    }
    tensors.push_back(tensor);
  }
  return tensors;
}

Tensor largest(std::span<const Tensor> tensors) {
  return tensors.empty() ? Tensor{} : std::ranges::max(tensors, {}, &Tensor::elements);
}

// Each counts for at most `most` elements.
double bytes_of(std::span<const Tensor> tensors, double most = HUGE_VAL) {
  double bytes = 0;
  for (const Tensor& tensor : tensors) bytes += std::min(tensor.distinct, most) * tensor.element_bytes;
  return bytes;
}

double broadcast_elements(const ArgumentList& arguments) {
  Integers sizes;
  for (const Argument& one : arguments) {
    sizes.resize(std::max(sizes.size(), one.sizes.size()), 1);
    std::transform(one.sizes.rbegin(), one.sizes.rend(), sizes.begin(), sizes.begin(), std::ranges::max);
  }
  double elements = 1;
  for (const std::int64_t size : sizes) elements *= static_cast<double>(size);
  return elements;
}

class Sizer {
 public:
  Sizer(const OperatorCalls& calls, const OperatorCalls::Launches& launches)
      : calls_(calls),
        kernel_(launches.op->kernels.front()),
        motion_(kernel_.parsed.motion),
        read_(tensors_in(calls.arguments, element_bytes_in(kernel_.name))),
        written_(tensors_in(calls.results, element_bytes_in(kernel_.name))) {
    if (const auto& config = launches.config) {
      blocks_ = 1.0 * config->grid[0] * config->grid[1] * config->grid[2];
      threads_ = blocks_ * config->block[0] * config->block[1] * config->block[2];
    }
    double all = 0;
    for (const auto& other : calls.launches) {
      all += static_cast<double>(other.count);
      if (other.op == launches.op) repeats_ += static_cast<double>(other.count) / calls.calls;
    }
    // PyTorch cuts a tensor that 32 bits cannot index into equal parts.
    const bool is_cut = calls.launches.size() == 1 && all >= 2 * calls.calls &&
                        broadcast_elements(calls.arguments) >= kFewestCut;
    is_one_of_several_ = (all > calls.calls && !is_cut) || find_matrix_operator(calls.name) != nullptr;
  }

  std::optional<Traffic> traffic() {
    const bool walks_elements = contains(kernel_.name, "elementwise_kernel") && motion_ != Motion::gather &&
                                motion_ != Motion::scatter;
    if (is_one_of_several_ && walks_elements && threads_ > 0) return piece();
    if (motion_ == Motion::generated) return generated();
    if (kernel_.name == kDeviceCopy) return over(largest(read_), 2 * largest(read_).bytes());
    if (calls_.results.last() < 0 && !infer_results()) return std::nullopt;
    Traffic whole = of_whole_operator();
    for (double* amount : {&whole.bytes, &whole.elements}) *amount /= std::max(repeats_, 1.0);
    if (is_one_of_several_ && blocks_ > 0 && blocks_ <= kBlocksOfHelper && !is_placeholder())
      return over(largest(read_).resized(threads_), std::min(whole.bytes, threads_ * kBytesOfHelperThread));
    return whole;
  }

 private:
  // In a dry run, a library's call stands as one launch of one thread.
  bool is_placeholder() const { return threads_ == 1 && kernel_.name.starts_with("cu"); }
  bool is_pytorchs() const { return calls_.name.starts_with("aten::"); }

  Traffic over(const Tensor& main, double bytes) const {
    const Tensor source = read_.empty() ? main : calls_.name == "aten::copy_" ? read_.back() : read_.front();
    return {calls_.name,
            0,
            bytes,
            main.elements,
            main.row,
            source.type,
            written_.empty() ? main.type : written_.front().type};
  }

  // It copies, fills or adds to one of the operator's tensors, and its grid tells which.
  Traffic piece() const {
    const double elements = threads_ * kElementsOfThread;
    Tensors all = written_;
    all.insert(all.end(), read_.begin(), read_.end());
    all.push_back(Tensor{0, 0, element_bytes_in(kernel_.name)}.resized(elements * kLargestMismatch));
    Tensor match = std::ranges::min(
        all, {}, [&](const Tensor& one) { return std::abs(std::log(one.elements / elements)); });
    if (match.row == 0) match = match.resized(elements);
    return over(match, match.elements * match.element_bytes * (motion_ == Motion::fill ? 1 : 2));
  }

  // Inductor passes whole buffers, and ends with the sizes of its loops.
  Traffic generated() const {
    double most = 1;
    for (const Argument& one : calls_.arguments)
      most *= one.sizes.empty() && one.value.size() == 1 ? static_cast<double>(one.value[0]) : 1;
    if (most <= 1) most = HUGE_VAL;
    const Tensor main = largest(read_);
    return over(main.resized(std::min(main.elements, most)), bytes_of(read_, most));
  }

  bool infer_results() {
    if (read_.empty()) return false;
    const Tensor first = read_.front(), main = largest(read_);
    if (calls_.name.ends_with('_') || motion_ == Motion::fill || motion_ == Motion::scatter) {
      written_ = {first};
    } else if (motion_ == Motion::gather) {
      written_ = {first.resized(gathered_elements())};
    } else if (motion_ == Motion::elementwise || motion_ == Motion::strided) {
      written_ = {main.resized(broadcast_elements(calls_.arguments))};
      // An `out=` tensor comes last, after the scalars.
      const int last = calls_.arguments.last();
      if (read_.size() > 1 && !calls_.arguments[last].sizes.empty() &&
          calls_.arguments[last - 1].sizes.empty())
        read_.pop_back();
    } else if (motion_ != Motion::reduction && motion_ != Motion::sort) {
      // Nothing says which part of its tensors an extension reads: one may be a whole cache.
      written_ = {is_pytorchs() ? main : first};
    }
    return true;
  }

  double gathered_elements() const {
    const Integers& sizes = calls_.arguments[0].sizes;
    if (calls_.name != "aten::index_select" || sizes.empty())
      return read_.size() > 1 ? read_.back().elements : threads_ * 4;
    const Integers& axis = calls_.arguments[1].value;
    const std::int64_t size = sizes[axis.size() == 1 && axis[0] < std::ssize(sizes) ? axis[0] : 0];
    return read_.front().elements / static_cast<double>(size) * read_.back().elements;
  }

  Traffic of_whole_operator() const {
    const Tensor result = largest(written_);
    std::span<const Tensor> read = read_;
    const bool overwrites = calls_.name == "aten::copy_" || motion_ == Motion::fill;
    if (overwrites && !read.empty()) read = read.subspan(1);
    if (motion_ == Motion::gather)
      return over(result, 2 * result.bytes() + bytes_of(read.subspan(read.empty() ? 0 : 1), result.elements));
    if (motion_ == Motion::scatter) {
      if (read.size() > 1 && read.front().elements == result.elements) read = read.subspan(1);
      return over(largest(read), 3 * largest(read).bytes());
    }
    if (motion_ == Motion::sort && !contains(calls_.name, "sort") && !contains(calls_.name, "topk") &&
        !read.empty()) {
      const Tensor keys =
          std::ranges::max(read, {}, &Tensor::element_bytes);  // the indices, before a scatter
      return over(keys, 4 * keys.bytes());
    }
    if (is_one_of_several_ && motion_ == Motion::reduction) return over(largest(read), largest(read).bytes());
    if (find_matrix_operator(calls_.name) != nullptr && !read.empty())
      return over(read.front(), read.front().bytes());
    // Batch norm's gradient is a pass that sums and one that writes: in one kernel for NCHW, and two for
    // NHWC.
    if (contains(kernel_.name, "batch_norm_backward_reduce")) return over(largest(read), bytes_of(read));
    if (contains(kernel_.name, "batch_norm_backward_kernel"))
      return over(largest(read), 2 * bytes_of(read) + bytes_of(written_));
    const Tensor main = largest(read).elements > result.elements && is_pytorchs() ? largest(read) : result;
    return over(main, bytes_of(read, is_pytorchs() || written_.empty() ? HUGE_VAL : 4 * result.elements) +
                          bytes_of(written_));
  }

  const OperatorCalls& calls_;
  const Kernel& kernel_;
  Motion motion_;
  Tensors read_, written_;
  double blocks_ = 0, threads_ = 0;
  double repeats_ = 0;  // of this kernel in a call
  bool is_one_of_several_;
};

}  // namespace

void charge_traffic(const OperatorCalls& calls) {
  for (const auto& launches : calls.launches) {
    const KernelName& name = launches.op->kernels.front().parsed;
    const bool solves = name.work == KernelWork::solver ||
                        (contains(calls.name, "linalg") && name.origin != KernelOrigin::pytorch);
    if (name.role == KernelRole::matrix || name.work == KernelWork::collective || solves || calls.calls <= 0)
      continue;
    auto traffic = Sizer(calls, launches).traffic();
    if (!traffic || !std::isfinite(traffic->bytes)) continue;
    traffic->launches = launches.count;
    traffic->time_ns = launches.time_ns;
    add_traffic(launches.op->traffic, std::move(*traffic));
  }
}

}  // namespace tcwatch
