// The time model behind a C interface, so that the fit and the scores run the product's own formula.
// model.py declares the same structures.
#include <cstdint>

#include "base/error.hpp"
#include "report/timing/timing.hpp"
#include "report/timing/traffic.hpp"

using namespace tcwatch;
using namespace tcwatch::timing;

namespace {

struct Call {
  std::int64_t batch, m, n, k;
  std::int64_t conv_c, conv_h, conv_w, conv_k, conv_r, conv_s, pad_h, pad_w, stride_h, stride_w;
  std::int64_t conv_pass, input, output, cuda_cores, tf32, alignment, converts_layout, trans_a, trans_b;
};

struct Trial {
  Constants constants;
  Factors all, family, gpu;
};

Shape shape_of(const Call& c) {
  const auto transpose = [](std::int64_t set) { return set != 0 ? Transpose::transpose : Transpose::none; };
  if (c.conv_c == 0) return GemmShape{c.m, c.n, c.k, c.batch, transpose(c.trans_a), transpose(c.trans_b)};
  return ConvShape{.n = c.batch,
                   .c = c.conv_c,
                   .k = c.conv_k,
                   .pass = static_cast<Pass>(c.conv_pass),
                   .dimensions = 2,
                   .input = {c.conv_h, c.conv_w},
                   .filter = {c.conv_r, c.conv_s},
                   .stride = {c.stride_h, c.stride_w},
                   .padding = {c.pad_h, c.pad_w}};
}

Problem problem_of(const Call& c) {
  return {.shape = shape_of(c),
          .input = static_cast<DataType>(c.input),
          .output = static_cast<DataType>(c.output),
          .units = c.cuda_cores != 0 ? Units::cuda_cores
                   : c.tf32 != 0     ? Units::tensor_cores
                                     : Units::tensor_cores_allowed,
          .alignment = static_cast<int>(c.alignment),
          .converts_layout = c.converts_layout != 0};
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

std::size_t trial_bytes() {
  return sizeof(Trial);
}

const char* factor_names() {
  return enumerator_list(Factor{}).data();
}

const char* family_names() {
  return enumerator_list(Family{}).data();
}

const char* type_names() {
  return enumerator_list(DataType{}).data();
}

const char* motion_names() {
  return enumerator_list(Motion{}).data();
}

int motion_of(const char* kernel) {
  return static_cast<int>(parse_kernel_name(kernel).motion);
}

// The time of one launch is linear in the three rates.
void traffic_parts(const char* device, int motion, int row, double bytes, double elements, double* parts) {
  elements = elements_visited(static_cast<Motion>(motion), elements, row);
  const Hardware hardware(Device{.name = device});
  for (const Rates& one : {Rates{1, 0, 0}, Rates{0, 1, 0}, Rates{0, 0, 1}})
    *parts++ = traffic_ns(one, bytes, elements, hardware);
}

// -1 for an id that the catalogue lacks.
int family_of_gpu(const char* id) {
  try {
    return static_cast<int>(family_of(gpus::gpu_named(id).capability));
  } catch (const Error&) {
    return -1;
  }
}

// With `fixed`, the speed-ups from `calls` to those. Without `trial`, by the constants built into the
// product.
void evaluate(const char* id, const Trial* trial, const Call* calls, const Call* fixed, std::size_t count,
              Range* ranges, double* slow_thresholds) {
  const Hardware hardware(Device{.name = std::string(gpus::gpu_named(id).name)});
  const Machine machine =
      trial == nullptr ? Machine(hardware)
                       : Machine(hardware, {&trial->constants, &trial->all, &trial->family, &trial->gpu});
  for (std::size_t i = 0; i < count; ++i) {
    const Problem problem = problem_of(calls[i]);
    const auto range =
        fixed == nullptr ? predict(problem, machine) : speedup(problem, problem_of(fixed[i]), machine);
    ranges[i] = range.value_or(Prediction{});
    if (slow_thresholds != nullptr) slow_thresholds[i] = slow_threshold(problem, machine).value_or(0);
  }
}
}
#pragma GCC visibility pop
