#include "report/signals/quantities.hpp"

#include "base/format.hpp"
#include "base/units.hpp"

namespace tcwatch {
namespace {

struct Meaning {
  std::string_view label;
  std::string_view unit;
  std::string_view definition;
};

// In the order of Quantity.
constexpr EnumArray<Quantity, Meaning> kMeanings{{{
    {"GPU activity", "fraction",
     "The share of the window in which at least one kernel ran, however little of the GPU it used."},
    {"SM activity", "fraction",
     "The share of cycles in which an SM held at least one warp, even a waiting one, averaged over the SMs."},
    {"Tensor activity", "fraction",
     "The share of cycles in which the tensor pipe was active, averaged over the SMs."},
    {"DRAM activity", "fraction",
     "The share of cycles in which device memory was sending or receiving data."},
    {"Power", "watts", "The power that the whole board drew."},
    {"Theoretical occupancy", "fraction",
     "The share of an SM's warp slots that the kernel's block size, registers and shared memory let it fill. "
     "A ceiling, not a measurement."},
    {"Achieved occupancy", "fraction",
     "The measured share of an SM's warp slots that held a warp, working or waiting."},
    {"Eligible warps", "warps",
     "The warps that were ready to issue an instruction, for each scheduler and active cycle."},
    {"Issue-slot use", "fraction",
     "The share of a scheduler's active cycles in which it issued an instruction."},
}}};

}  // namespace

Signal make_signal(Quantity quantity, SignalScope scope, std::string source) {
  const Meaning& meaning = kMeanings[quantity];
  return {.name = std::string(name_of(quantity)),
          .unit = std::string(meaning.unit),
          .source = std::move(source),
          .scope = scope,
          .definition = std::string(meaning.definition)};
}

std::string signal_label(const Signal& signal) {
  const auto quantity = parse_enum<Quantity>(signal.name);
  return quantity ? std::string(kMeanings[*quantity].label) : signal.name;
}

std::string signal_value_text(const Signal& signal) {
  if (!signal.value) return "not measured";
  if (signal.unit == "fraction") return percent_text(*signal.value);
  if (signal.unit == "watts") return formatted("{:.0f} W", *signal.value);
  return formatted("{:.2f} {}", *signal.value, signal.unit);
}

}  // namespace tcwatch
