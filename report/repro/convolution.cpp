#include <algorithm>

#include "base/error.hpp"
#include "report/causes/advice/padding.hpp"
#include "report/model/describe.hpp"
#include "report/repro/rebuild.hpp"
#include "report/repro/tensor.hpp"

namespace tcwatch::repro {
namespace {

constexpr std::int64_t kLargestExtent = std::int64_t{1} << 30;

// PyTorch gives cuDNN a 1-D convolution as a 2-D one, and only that form can have its channels last.
Sizes spatial(const ConvShape& s, const ConvShape::Extents& extents, std::int64_t of_added_dimension) {
  if (s.dimensions == 1) return {of_added_dimension, extents[0]};
  return {extents.begin(), extents.begin() + s.dimensions};
}

Sizes output_extents(const ConvShape& s) {
  ConvShape::Extents output{};
  for (std::size_t i = 0; i < s.dimensions; ++i) {
    if (s.stride[i] <= 0 || s.dilation[i] <= 0) throw Error("its stride and dilation were not recorded");
    const auto [least, most] = std::minmax({s.input[i], s.filter[i], s.padding[i], s.dilation[i]});
    if (least < 0 || most > kLargestExtent) throw Error("its extents are not between 0 and 2^30");
    const std::int64_t room = s.input[i] + 2 * s.padding[i] - s.dilation[i] * (s.filter[i] - 1) - 1;
    if (room < 0) throw Error("its filter is larger than its padded input");
    output[i] = room / s.stride[i] + 1;
  }
  return spatial(s, output, 1);
}

std::string image_code(const Route& route, std::int64_t count, std::int64_t channels, Sizes sizes,
                       int alignment) {
  Sizes strides;
  if (std::get<ConvShape>(route.problem.shape).layout == TensorLayout::nhwc) {
    Sizes stored = sizes;
    stored.insert(stored.begin(), count);
    stored.push_back(channels);
    strides = contiguous_strides(stored);
    std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
  }
  sizes.insert(sizes.begin(), {count, channels});
  return Tensor{sizes, route.problem.input, strides, alignment}.code();
}

Call convolution_call(const Side& side, const Operands<std::uint8_t>& alignment) {
  const Route& route = side.route;
  const auto& s = std::get<ConvShape>(route.problem.shape);
  check_sizes({s.n, s.c, s.k, s.groups, s.dimensions});
  if (s.dimensions > s.input.size() || s.c % s.groups != 0 || s.k % s.groups != 0)
    throw Error("its sizes are not those of a convolution");
  const DataType type = route.problem.input;
  if (!is_half_precision(type) && type != DataType::fp32 && type != DataType::fp64)
    throw Error("PyTorch has no cuDNN convolution in {}", name_of(type));

  const Sizes output = output_extents(s);
  Call call{
      "convolution",
      {formatted("\"{}\"", name_of(s.pass)), image_code(route, s.n, s.c, spatial(s, s.input, 1), alignment.a),
       image_code(route, s.k, s.c / s.groups, spatial(s, s.filter, 1), alignment.b)}};
  if (s.pass != Pass::forward) call.arguments.push_back(image_code(route, s.n, s.k, output, alignment.d));
  call.arguments.push_back(
      formatted("stride={}, padding={}, dilation={}, groups={}", python_tuple(spatial(s, s.stride, 1)),
                python_tuple(spatial(s, s.padding, 0)), python_tuple(spatial(s, s.dilation, 1)), s.groups));
  if (type == DataType::fp32) call.arguments.emplace_back(side.tf32 ? "tf32=True" : "tf32=False");
  return call;
}

// The fix for an odd number of positions does not say which extent to pad.
Route with_padded_positions(const Route& before, Route after) {
  auto& s = std::get<ConvShape>(after.problem.shape);
  if (is_at_fault(before, Dimension::positions) && !is_at_fault(after, Dimension::positions)) {
    std::int64_t& longest = *std::ranges::max_element(s.input);
    longest = causes::rounded_up(longest, 8);
  }
  return after;
}

}  // namespace

Twins rebuild_convolution(const Op& op, const Side& before, const Side& after) {
  const TensorLayout layout = std::get<ConvShape>(before.route.problem.shape).layout;
  const bool is_cast = after.route.problem.input != before.route.problem.input;
  return {convolution_call(before, before.route.pointer_alignment),
          convolution_call({with_padded_positions(before.route, after.route), after.tf32},
                           is_cast ? Operands<std::uint8_t>{} : after.route.pointer_alignment),
          describe(op, Framework::pytorch),
          layout == TensorLayout::nchw || layout == TensorLayout::nhwc ? "" : "Its layout is taken as NCHW."};
}

}  // namespace tcwatch::repro
