#include "report/model/op.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace tcwatch {
namespace {

double product(auto... factors) {
  return (static_cast<double>(factors) * ...);
}

Work count_work(std::monostate /*no shape*/) {
  return {};
}

Work count_work(const GemmShape& given) {
  const GemmShape s = evenly_grouped(given);
  const bool strided = s.batch_stride.c != 0 || s.batch_stride.d != 0;
  const auto copies = [&](std::int64_t stride) { return strided && stride == 0 ? 1 : s.batch; };
  return {s.groups > 0 ? s.multiply_adds_of_all_groups : product(s.batch, s.m, s.n, s.k),
          product(copies(s.batch_stride.a), s.m, s.k), product(copies(s.batch_stride.b), s.k, s.n),
          product(s.batch, s.m, s.n)};
}

Work count_work(const ConvShape& s) {
  if (s.dimensions == 0 || s.groups <= 0) return {};
  Work work{0, product(s.n, s.c), product(s.k, s.c / s.groups), product(s.n, s.k)};
  double positions = 1;
  for (std::size_t i = 0; i < std::min<std::size_t>(s.dimensions, s.input.size()); ++i) {
    if (s.stride[i] <= 0) return {};
    const double reach = product(std::max<std::int64_t>(s.dilation[i], 1), product(s.filter[i]) - 1) + 1;
    const double span = product(s.input[i]) + product(2, s.padding[i]) - reach;
    positions *= std::max(0.0, std::floor(span / product(s.stride[i])) + 1);
    work.a *= product(s.input[i]);
    work.b *= product(s.filter[i]);
  }
  work.d *= positions;
  work.multiply_adds = product(s.n, positions, work.b, s.pass == Pass::backward ? 2 : 1);
  return work;
}

// Two products forward, and five backward, where the scores are computed again. A causal mask hides a
// triangle.
Work count_work(const AttentionShape& s) {
  const double rows = product(s.batch, s.heads, s.seq_q);
  const double keys = product(s.seq_kv) - (s.causal ? product(std::min(s.seq_q, s.seq_kv)) / 2 : 0);
  const double head = product(s.head_dim), values = s.value_dim > 0 ? product(s.value_dim) : head;
  return {rows * keys * (s.pass == Pass::forward ? head + values : 3 * head + 2 * values), rows * head,
          product(s.batch, s.heads, s.seq_kv, head + values), rows * values};
}

Work count_work(const RnnShape& s) {
  const double inputs = product(s.input_size) + product(product(s.layers) - 1, s.directions, s.hidden_size);
  const double weights =
      product(gates_of(s.cell), s.directions, s.hidden_size, inputs + product(s.layers, s.hidden_size));
  const double steps = product(s.batch, s.seq_len);
  return {product(steps, weights, s.pass == Pass::backward ? 2 : 1), product(steps, s.input_size), weights,
          product(steps, s.directions, s.hidden_size)};
}

std::uint64_t watched_runs(const Op& op) {
  return op.runs() - std::min(op.runs(), op.unwatched_calls);
}

std::optional<Nanoseconds> time_of_launches(const Op& op) {
  if (op.stated_time_ns) return op.stated_time_ns;
  std::optional<Nanoseconds> total;
  for (const Kernel& kernel : op.kernels) accumulate(total, kernel.estimated_time_ns());
  return total;
}

}  // namespace

GemmShape evenly_grouped(GemmShape shape) {
  const auto stride = shape.batch_stride;
  if (shape.groups <= 1 || shape.batch != 1 || stride == Operands<std::int64_t>{}) return shape;
  std::int64_t& divided = stride.a != 0 ? shape.n : stride.b != 0 ? shape.m : shape.k;
  shape.batch = std::clamp<std::int64_t>(divided, 1, shape.groups);
  divided /= shape.batch;
  shape.batch_stride = {};
  return shape;
}

void add_traffic(std::vector<Traffic>& all, Traffic more) {
  constexpr std::size_t kMostKept = 256;
  const auto key = [](const Traffic& t) {
    return std::tie(t.bytes, t.elements, t.row, t.from, t.to, t.name);
  };
  auto same = std::ranges::find(all, key(more), key);
  if (same == all.end() && all.size() < kMostKept) return all.push_back(std::move(more));
  if (same == all.end()) {
    same = all.end() - 1;
    const double share = product(more.launches) / std::max(product(same->launches + more.launches), 1.0);
    *same = {"",
             same->launches,
             std::lerp(same->bytes, more.bytes, share),
             std::lerp(same->elements, more.elements, share),
             0,
             {},
             {},
             same->time_ns};
  }
  same->launches += more.launches;
  accumulate(same->time_ns, more.time_ns);
}

Work work_of(const Shape& shape) {
  return std::visit([](const auto& sizes) { return count_work(sizes); }, shape);
}

int gates_of(RnnCell cell) {
  return cell == RnnCell::lstm ? 4 : cell == RnnCell::gru ? 3 : 1;
}

int flops_of_multiply_add(DataType type) {
  using enum DataType;
  return type == complex_int8 || type == complex32 || type == complex64 || type == complex128 ? 8 : 2;
}

double element_bytes(DataType type) {
  using enum DataType;
  // clang-format off
  switch (type) {
    case complex128: return 16;
    case fp64: case complex64: return 8;
    case fp32: case int32: case complex32: return 4;
    case fp16: case bf16: case complex_int8: return 2;
    case fp8_e4m3: case fp8_e5m2: case int8: case uint8: return 1;
    case fp6_e2m3: case fp6_e3m2: return 0.75;
    case fp4_e2m1: case int4: return 0.5;
    case int1: return 0.125;
    case unknown: break;
  }
  // clang-format on
  return 0;
}

CallInterface Op::interface() const {
  using enum CallInterface;
  if (api.starts_with("cudnn")) return api.starts_with("cudnnConvolution") ? cudnn_convolution : cudnn;
  if (api.starts_with("cublasLt")) return cublas_lt;
  if (api.starts_with("cublas")) return contains(api, "Ex") ? cublas_ex : cublas;
  return api.starts_with("triton::") ? triton : framework;
}

Tally Op::tally() const {
  Tally total{Calls(*this)};
  for (const Kernel& kernel : kernels) total += kernel;
  total.time_ns = gpu_time_ns();
  total.set_estimate(estimated_time_ns());
  return total;
}

std::uint64_t Op::launches() const {
  std::uint64_t total = 0;
  for (const Kernel& kernel : kernels) total += kernel.launches;
  return total;
}

std::uint64_t Op::runs() const {
  if (kind == OpKind::kernel) return launches();
  return calls - std::min(calls, failed_calls + captured_calls) + replayed_calls;
}

std::optional<Nanoseconds> Op::kernel_time_ns() const {
  std::optional<Nanoseconds> total;
  for (const Kernel& kernel : kernels) accumulate(total, kernel.time_ns);
  return total;
}

std::optional<Nanoseconds> Op::gpu_time_ns() const {
  return stated_time_ns ? stated_time_ns : kernel_time_ns();
}

std::optional<Nanoseconds> Op::estimated_time_ns() const {
  const auto time = time_of_launches(*this);
  return time ? std::optional(scaled(*time, runs(), watched_runs(*this))) : std::nullopt;
}

std::optional<double> Op::time_per_run_ns() const {
  const auto time = time_of_launches(*this);
  // A trace can end between a call and its kernels, and each run that it holds launched at least one.
  const std::uint64_t seen = std::min(watched_runs(*this), kernels.empty() ? runs() : launches());
  return time > 0 && seen > 0 ? std::optional(product(*time) / product(seen)) : std::nullopt;
}

std::optional<double> Op::flops_per_call() const {
  const double multiply_adds = pooled_multiply_adds ? *pooled_multiply_adds : work_of(shape).multiply_adds;
  if (multiply_adds <= 0) return std::nullopt;
  return multiply_adds * flops_of_multiply_add(dtype.a);
}

std::optional<double> Op::flops() const {
  if (!counts()) return std::nullopt;
  const auto each = flops_per_call();
  if (!each) return std::nullopt;
  return product(*each, runs());
}

std::optional<double> Op::bytes_per_call() const {
  const Work work = work_of(shape);
  const auto bytes = [this](DataType type) {
    return element_bytes(type == DataType::unknown ? dtype.a : type);
  };
  const double total = work.a * bytes(dtype.a) + work.b * bytes(dtype.b) + work.d * bytes(dtype.d);
  return work.multiply_adds > 0 && total > 0 ? std::optional(total) : std::nullopt;
}

std::optional<double> Op::flops_per_second() const {
  const auto time = time_per_run_ns();
  const auto work = flops_per_call();
  return work && time ? std::optional(*work / *time * 1e9) : std::nullopt;
}

bool Op::has(Cause cause) const {
  return judgement && std::ranges::find(judgement->causes, cause) != judgement->causes.end();
}

const Kernel* Op::main_kernel() const {
  const auto weight = [](const Kernel& k) { return std::pair(k.role == KernelRole::matrix, k.time_ns); };
  return kernels.empty() ? nullptr : &*std::ranges::max_element(kernels, {}, weight);
}

// Thousands of operations share a few long names.
void parse_kernel_names(std::vector<Op>& ops) {
  std::unordered_map<std::string_view, const KernelName*> parsed;
  for (Op& op : ops) {
    for (Kernel& kernel : op.kernels) {
      const auto [known, is_new] = parsed.try_emplace(kernel.name, &kernel.parsed);
      kernel.parsed = is_new ? parse_kernel_name(kernel.name) : *known->second;
    }
  }
}

}  // namespace tcwatch
