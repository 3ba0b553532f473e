#include "report/import/operators/arguments.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/text.hpp"
#include "report/model/op.hpp"

namespace tcwatch {
namespace {

constexpr std::int64_t kMaxElements = std::int64_t{1} << 48;

struct TorchType {
  std::string_view name;
  int number;  // in c10::ScalarType
  DataType type;
};

constexpr std::array kTypes = std::to_array<TorchType>({
    {"unsigned char", 0, DataType::uint8},
    {"signed char", 1, DataType::int8},
    {"int", 3, DataType::int32},
    {"c10::Half", 5, DataType::fp16},
    {"float", 6, DataType::fp32},
    {"double", 7, DataType::fp64},
    {"c10::complex<c10::Half>", 8, DataType::complex32},
    {"c10::complex<float>", 9, DataType::complex64},
    {"c10::complex<double>", 10, DataType::complex128},
    {"c10::BFloat16", 15, DataType::bf16},
    {"c10::Float8_e5m2", 23, DataType::fp8_e5m2},
    {"c10::Float8_e4m3fn", 24, DataType::fp8_e4m3},
    {"c10::Float4_e2m1fn_x2", 45, DataType::fp4_e2m1},
});

// "7", "[2, 2]" or "[True, False]".
Integers integers_in(std::string_view text, std::int64_t least = 0) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  Integers numbers;
  for (std::string_view word : split(text, ',')) {
    word = trim(word);
    if (word == "True" || word == "False") word = word == "True" ? "1" : "0";
    // Tools that rewrite JSON turn 7 into "7" or 7.0.
    if (word.size() > 2 && word.starts_with('"') && word.ends_with('"'))
      word = word.substr(1, word.size() - 2);
    if (word.ends_with(".0")) word.remove_suffix(2);
    const auto number = word.empty() ? std::nullopt : parse_integer(word);
    if (!number || *number < least || *number > kMaxElements) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

Integers sizes_in(std::string_view text) {
  if (std::ranges::count(text, '[') > 1) {
    std::int64_t total = 0, row = 1;
    for (const std::string_view part : split(text.substr(1), '[')) {
      const Integers one = sizes_in(part.substr(0, part.find(']')));
      if (one.empty()) continue;
      total = std::min(total + std::reduce(one.begin(), one.end(), std::int64_t{1}, std::multiplies()),
                       kMaxElements);
      row = one.back();
    }
    return total > 0 ? Integers{total / row, row} : Integers();
  }
  Integers sizes = integers_in(text);
  double elements = 1;
  for (const std::int64_t size : sizes) elements *= static_cast<double>(size);
  return elements >= 1 && elements <= kMaxElements ? sizes : Integers();
}

DataType type_called(std::string_view name) {
  const auto* found = std::ranges::find(kTypes, name, &TorchType::name);
  return found == kTypes.end() ? DataType::unknown : found->type;
}

double bytes_of(std::string_view type) {
  if (const DataType known = type_called(type); known != DataType::unknown)
    return std::max(element_bytes(known), 1.0);
  return type == "bool" ? 1 : type.starts_with("long") ? 8 : type.starts_with("short") ? 2 : 0;
}

}  // namespace

ArgumentList described_arguments(std::string_view description) {
  const auto lines = split(description, '\n');
  ArgumentList arguments;
  for (std::size_t i = 1; i < std::min(lines.size(), kMaxArguments); ++i) {
    auto parts = split(lines[i], ';');
    parts.resize(4);
    arguments.add({.sizes = parts[0], .type = parts[1], .strides = parts[3], .value = parts[2]});
  }
  return arguments;
}

void ArgumentList::add(const ArgumentText& text) {
  Argument& argument = list_.emplace_back(
      Argument{sizes_in(text.sizes), integers_in(text.strides), type_called(text.type), bytes_of(text.type),
               integers_in(text.value), integers_in(text.value, -kMaxElements)});
  if (argument.strides.size() != argument.sizes.size()) argument.strides.clear();
}

const Argument& ArgumentList::operator[](int position) const {
  static const Argument absent;
  return position >= 0 && position <= last() ? list_[position] : absent;
}

DataType named_type(const Argument& argument) {
  if (argument.value.size() != 1) return DataType::unknown;
  const auto* found = std::ranges::find(kTypes, argument.value.front(), &TorchType::number);
  return found == kTypes.end() ? DataType::unknown : found->type;
}

}  // namespace tcwatch
