#include "report/import/timeline/op_table.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "report/import/operators/hidden_products.hpp"
#include "report/import/operators/matrix_operators.hpp"
#include "report/names/kernel_name.hpp"

namespace tcwatch {
namespace {

constexpr std::size_t kMaxSites = 64;

// Helpers that finish a convolution, rather than prepare the next.
constexpr std::array kClosingHelpers = std::to_array<std::string_view>(
    {"nhwcToNchw", "foldedNhwcToNhwc", "Output", "_c2r", "split_k", "splitKreduce"});

bool closes_convolution(std::string_view kernel_name) {
  return std::ranges::any_of(kClosingHelpers,
                             [&](std::string_view part) { return contains(kernel_name, part); });
}

bool has_no_tensors(const MatrixOperator& called) {
  const auto* conv = std::get_if<ConvSignature>(&called.signature);
  return conv != nullptr && conv->input == kAbsent;
}

// Older traces and Nsight Systems' record no scalar arguments, but a flash kernel is compiled for its mask.
void note_causal_kernel(Op& op) {
  auto* shape = std::get_if<AttentionShape>(&op.shape);
  if (shape == nullptr) return;
  for (const Kernel& kernel : op.kernels) shape->causal |= parse_kernel_name(kernel.name).causal;
}

}  // namespace

void OpTable::add_call(const MatrixCall& call) {
  const MatrixOperator& called = *timeline_.operator_traits[call.callee->name].matrix;
  const Kernels kernels = call.kernels;
  const bool both_gradients =
      called.pass == Pass::backward && std::holds_alternative<ConvSignature>(called.signature);
  if (const std::size_t split = both_gradients ? start_of_filter_gradient(kernels) : 0; split > 0) {
    add_part(call, Pass::backward_data, kernels.first(split));
    add_part(call, Pass::backward_filter, kernels.subspan(split));
  } else {
    add_part(call, called.pass, kernels);
  }
}

// One operator computes the data gradient and then the filter gradient, each by an algorithm of its own, so
// one can miss Tensor Cores while the other has them. 0 where the kernels do not show the boundary.
std::size_t OpTable::start_of_filter_gradient(Kernels kernels) {
  const auto name_at = [&](std::size_t i) {
    return std::string_view(timeline_.kernel_names[kernels[i]->name]);
  };
  std::vector<std::size_t> products;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    if (multiplies(kernels[i]->name)) products.push_back(i);
  }
  if (products.empty() || contains(name_at(products.front()), "wgrad") ||
      contains(name_at(products.back()), "dgrad"))
    return 0;
  // An algorithm may launch its kernel once for each group.
  const auto differ = [&](std::size_t a, std::size_t b) { return kernels[a]->name != kernels[b]->name; };
  auto last =
      std::ranges::adjacent_find(products, [&](auto, auto next) { return contains(name_at(next), "wgrad"); });
  if (last == products.end()) {
    last = std::ranges::adjacent_find(products, differ);
    if (last == products.end() || std::adjacent_find(last + 1, products.end(), differ) != products.end())
      return 0;
  }
  std::size_t split = *last + 1;
  while (split < last[1] && closes_convolution(name_at(split))) ++split;
  return split;
}

bool OpTable::multiplies(TextId kernel_name) {
  const auto [entry, is_new] = multiplies_.try_emplace(kernel_name);
  if (is_new)
    entry->second = parse_kernel_name(timeline_.kernel_names[kernel_name]).role == KernelRole::matrix;
  return entry->second;
}

// Calls that ran different kernels stay apart, so that one verdict never covers both.
void OpTable::add_part(const MatrixCall& call, Pass pass, Kernels kernels) {
  std::vector<std::uint32_t> key;
  for (const KernelRun* kernel : kernels) key.push_back(kernel->name);
  std::ranges::sort(key);
  key.erase(std::unique(key.begin(), key.end()), key.end());
  key.insert(key.end(), {kNoText, static_cast<std::uint32_t>(kernels.front()->device), call.callee->arguments,
                         call.outer != nullptr ? call.outer->arguments : kNoText,
                         static_cast<std::uint32_t>(pass), static_cast<std::uint32_t>(call.phase),
                         call.math_attention != nullptr ? call.math_attention->arguments : kNoText,
                         call.issuer.trial, call.issuer.by_inductor, call.issuer.start_up});
  key.insert(key.end(), call.scopes.begin(), call.scopes.end());
  Entry*& entry = calls_[std::move(key)];
  if (entry == nullptr) entry = &entries_.emplace_back(Entry{described(call, pass), kernels.front()->device});
  ++entry->op.calls;
  for (const KernelRun* kernel : kernels) count(*entry, *kernel, call.site);
}

Op OpTable::described(const MatrixCall& call, Pass pass) const {
  const auto operator_of = [this](const Span* span) { return timeline_.operator_traits[span->name].matrix; };
  const auto arguments_of = [this](const Span* span) {
    return unpacked(timeline_.arguments[span->arguments]);
  };
  const bool borrows = has_no_tensors(*operator_of(call.callee)) && call.outer != nullptr &&
                       std::holds_alternative<ConvSignature>(operator_of(call.outer)->signature);
  const Span* holder = borrows ? call.outer : call.callee;
  Op op;
  op.api = timeline_.operator_names[call.callee->name];
  op.phase = call.phase;
  for (const TextId scope : call.scopes) op.scopes.push_back(valid_utf8(timeline_.operator_names[scope]));
  op.trial = call.issuer.trial;
  op.start_up = call.issuer.start_up;
  op.by_inductor = call.issuer.by_inductor;
  if (call.math_attention != nullptr)
    op.math_attention = math_attention_call(arguments_of(call.math_attention));
  describe(*operator_of(holder), arguments_of(holder), pass, op);
  return op;
}

void OpTable::add_kernel(const KernelRun& kernel, const Span* launcher, Site site, Issuer issuer) {
  const TextId scope = launcher != nullptr ? launcher->name : kNoText;
  Launcher* all = launcher != nullptr && launcher->arguments != kNoText
                      ? &launchers_[{scope, launcher->arguments}]
                      : nullptr;
  if (all != nullptr && all->latest == nullptr && may_hide_product(timeline_.operator_names[scope]))
    all->may_hide_product =
        may_hide_product(timeline_.operator_names[scope], unpacked(timeline_.arguments[launcher->arguments]));
  Entry*& entry = loose_kernels_[{kernel.name, kernel.device, issuer.trial, issuer.start_up,
                                  all != nullptr && all->may_hide_product ? all : nullptr}];
  if (entry == nullptr)
    entry = &entries_.emplace_back(Entry{.device = kernel.device, .scope = scope, .index = entries_.size()});
  entry->op.trial = issuer.trial;
  entry->op.start_up = issuer.start_up;
  entry->op.by_inductor |= issuer.by_inductor;
  if (entry->scope != scope) entry->scope = kNoText;
  count(*entry, kernel, site);
  if (all == nullptr) return;
  all->calls += std::exchange(all->latest, launcher) != launcher ? 1 : 0;
  auto& launches = all->launches[{entry->index, kernel.config}];
  ++launches.count;
  accumulate(launches.time_ns, std::optional(std::max<Nanoseconds>(kernel.time.end - kernel.time.start, 0)));
}

void OpTable::charge_launchers(std::vector<Op>& ops) const {
  std::vector<OperatorCalls> operators;
  for (const auto& [key, launcher] : launchers_) {
    OperatorCalls calls{valid_utf8(timeline_.operator_names[key.first]),
                        unpacked(timeline_.arguments[key.second]),
                        {},
                        launcher.calls};
    for (const auto& [place, launches] : launcher.launches)
      calls.launches.push_back(
          {&ops[place.first], timeline_.config(place.second), launches.count, launches.time_ns});
    charge_traffic(operators.emplace_back(std::move(calls)));
  }
  reveal_products(operators);
}

void OpTable::count(Entry& entry, const KernelRun& kernel, Site site) const {
  const auto [index, is_new] = entry.kernel_by_name.try_emplace(kernel.name, entry.op.kernels.size());
  if (is_new) {
    entry.op.kernels.push_back(
        {.name = valid_utf8(timeline_.kernel_names[kernel.name]), .launch = timeline_.config(kernel.config)});
  }
  Kernel& total = entry.op.kernels[index->second];
  const Nanoseconds duration = kernel.time.end - kernel.time.start;
  ++total.launches;
  if (duration >= 0) {
    ++total.timed_launches;
    total.time_ns = total.time_ns.value_or(0) + duration;
    accumulate(entry.op.overlapped_ns, std::optional(kernel.overlaps ? duration : 0));
  }
  if (!site.empty()) entry.time_by_site[site] += std::max<Nanoseconds>(duration, 0);
}

std::vector<CallSite> OpTable::costliest_sites(const Entry& entry) const {
  std::vector<std::pair<Site, Nanoseconds>> ranked(entry.time_by_site.begin(), entry.time_by_site.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& timed) { return timed.second; });
  ranked.resize(std::min(ranked.size(), kMaxSites));
  std::vector<CallSite> sites;
  for (const auto& [site, time] : ranked) {
    CallSite& added = sites.emplace_back(timeline_.places[site.frame]);
    added.range = timeline_.places[site.range].range;
    added.via_forward = site.via_forward;
  }
  return sites;
}

std::vector<Op> OpTable::take_ops(const std::vector<std::int32_t>& devices) {
  std::vector<Op> ops;
  ops.reserve(entries_.size());
  for (; !entries_.empty(); entries_.pop_front()) {
    Entry& entry = entries_.front();
    entry.op.device = std::ranges::lower_bound(devices, entry.device) - devices.begin();
    entry.op.call_sites = costliest_sites(entry);
    if (entry.scope != kNoText) entry.op.scopes = {valid_utf8(timeline_.operator_names[entry.scope])};
    note_causal_kernel(entry.op);
    ops.push_back(std::move(entry.op));
  }
  parse_kernel_names(ops);
  charge_launchers(ops);
  return ops;
}

}  // namespace tcwatch
