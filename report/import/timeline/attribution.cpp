#include "report/import/timeline/attribution.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <unordered_map>
#include "report/import/operators/matrix_operators.hpp"

namespace tcwatch {
namespace {

// Python stops at 1,000 frames. The limit keeps a hostile file from taking quadratic time.
constexpr std::size_t kMaxOpenSpans = 1024;
constexpr std::size_t kMaxScopes = 16;

// The spans that are open at a moment that only moves forward, outermost first.
class OpenSpans {
 public:
  void open(const Span& span) {
    while (!spans_.empty() && spans_.back()->time.end < span.time.start) spans_.pop_back();
    if (spans_.size() == kMaxOpenSpans) spans_.erase(spans_.begin(), spans_.begin() + kMaxOpenSpans / 2);
    spans_.push_back(&span);
  }

  // Times in whole microseconds make neighbours touch, so the stack may hold ended spans at any depth.
  void close_before(Nanoseconds time) {
    std::erase_if(spans_, [&](const Span* span) { return span->time.end < time; });
  }

  auto innermost_first() const { return std::ranges::subrange(spans_.rbegin(), spans_.rend()); }

 private:
  std::vector<const Span*> spans_;
};

// Whether any of some intervals, which may overlap, holds a moment that only moves forward.
class Periods {
 public:
  explicit Periods(std::vector<Interval> intervals) : intervals_(std::move(intervals)) {
    std::ranges::sort(intervals_, std::greater(), &Interval::start);
  }

  bool hold(Nanoseconds time) {
    while (!intervals_.empty() && intervals_.back().end < time) intervals_.pop_back();
    return !intervals_.empty() && intervals_.back().start <= time;
  }

 private:
  std::vector<Interval> intervals_;  // the earliest last
};

class Attribution {
 public:
  Attribution(Timeline& timeline, OpTable& ops)
      : timeline_(timeline), ops_(ops), claimed_(timeline.kernels.size()) {}

  bool run() {
    std::ranges::sort(timeline_.kernels, {}, [](const KernelRun& kernel) {
      return std::tuple(kernel.process, kernel.correlation, kernel.time.start);
    });
    for (HostThread& thread : timeline_.threads) put_in_order(thread);
    if (timeline_.places.size() > 1) {
      for (const HostThread& thread : timeline_.threads) note_forward_sites(thread);
    }
    for (const HostThread& thread : timeline_.threads) follow_launches(thread);
    // Those that were launched before the recording began belong to an earlier step.
    const auto first = static_cast<std::size_t>(std::ranges::find(claimed_, true) - claimed_.begin());
    const bool has_leftovers = !timeline_.profiler_steps.empty() && 2 * first < claimed_.size();
    for (std::size_t i = 0; i < claimed_.size(); ++i) {
      if (!claimed_[i])
        ops_.add_kernel(timeline_.kernels[i], nullptr, {}, {.start_up = has_leftovers && i < first});
    }
    return saw_graph_;
  }

 private:
  struct ForwardSite {
    Site site;
    const HostThread* thread = nullptr;
  };

  // Of two spans with the same times, the file lists the outer one first.
  static void put_in_order(HostThread& thread) {
    const auto outer_first = [](const Span& a, const Span& b) {
      return a.time.start != b.time.start ? a.time.start < b.time.start : a.time.end > b.time.end;
    };
    if (!std::ranges::is_sorted(thread.spans, outer_first))
      std::ranges::stable_sort(thread.spans, outer_first);
    std::ranges::sort(thread.launches, {}, &Launch::time);
  }

  static std::uint64_t sequence_key(const HostThread& thread, const Span& span) {
    return std::uint64_t{thread.process} << 32 | static_cast<std::uint32_t>(span.sequence);
  }

  const OperatorTraits& traits(const Span* span) const { return timeline_.operator_traits[span->name]; }

  void fill_site(Site& site, const Span& span) const {
    TextId& part = timeline_.places[span.place].range.empty() ? site.frame : site.range;
    if (part == kNoText) part = span.place;
  }

  // Operators carry the number that autograd will give to its next node, so the last to carry one made it.
  void note_forward_sites(const HostThread& thread) {
    OpenSpans open;
    for (const Span& span : thread.spans) {
      open.open(span);
      if (span.sequence == kNoSequence) continue;
      open.close_before(std::midpoint(span.time.start, span.time.end));
      if (in_backward(open)) continue;
      Site site{.via_forward = true};
      for (const Span* around : open.innermost_first()) fill_site(site, *around);
      note_forward_site(thread, sequence_key(thread, span), site);
    }
  }

  void note_forward_site(const HostThread& thread, std::uint64_t key, Site site) {
    const auto known = forward_sites_.find(key);
    if (known == forward_sites_.end()) {
      if (!site.empty()) forward_sites_[key] = {site, &thread};
    } else if (known->second.thread == &thread) {
      known->second.site = site;
    } else if (!site.empty() && site != known->second.site) {
      // Each thread counts for itself, and a backward operator does not say which of two it means.
      known->second = {};
    }
  }

  bool in_backward(const OpenSpans& open) const {
    return std::ranges::any_of(open.innermost_first(),
                               [this](const Span* span) { return traits(span).backward; });
  }

  // A backward operator with no Python code of its own takes the site of its forward operator.
  Site site_of(const HostThread& thread, const OpenSpans& open) const {
    Site site;
    if (timeline_.places.size() == 1) return site;
    for (const Span* span : open.innermost_first()) {
      if (site.frame == kNoText && traits(span).backward) {
        const auto forward = forward_sites_.find(sequence_key(thread, *span));
        if (forward != forward_sites_.end() && !forward->second.site.empty()) return forward->second.site;
      }
      fill_site(site, *span);
    }
    return site;
  }

  MatrixCall call_of(const Span* callee, const OpenSpans& open, Site site) const {
    MatrixCall call{
        .callee = callee, .phase = in_backward(open) ? Phase::backward : Phase::forward, .site = site};
    for (const Span* span : open.innermost_first()) {
      if (timeline_.places[span->place].range.starts_with("Optimizer.step")) call.phase = Phase::unknown;
      if (span->name == kNoText) continue;
      if (span != callee && call.outer == nullptr && traits(span).matrix != nullptr) call.outer = span;
      if (timeline_.operator_names[span->name] == kMathAttention) call.math_attention = span;
      // Autocast, and old profilers, record an operator twice.
      if (call.scopes.empty() || (call.scopes.back() != span->name && call.scopes.size() < kMaxScopes)) {
        call.scopes.push_back(span->name);
      }
    }
    return call;
  }

  // The kernels of a launch. Where the runtime and the driver both record one launch, the first takes them.
  std::span<const KernelRun* const> claim(const HostThread& thread, const Launch& launch) {
    const auto id_of = [](const KernelRun& kernel) { return std::pair(kernel.process, kernel.correlation); };
    const std::pair wanted(thread.process, launch.correlation);
    const auto& kernels = timeline_.kernels;
    launched_.clear();
    std::size_t i = std::ranges::lower_bound(kernels, wanted, {}, id_of) - kernels.begin();
    for (; i < kernels.size() && !claimed_[i] && id_of(kernels[i]) == wanted; ++i) {
      claimed_[i] = true;
      launched_.push_back(&kernels[i]);
    }
    return launched_;
  }

  void finish(MatrixCall& call) {
    if (!call.kernels.empty()) ops_.add_call(call);
    call = {};
  }

  void follow_launches(const HostThread& thread) {
    OpenSpans open;
    MatrixCall call;
    Periods trials(thread.trials), compiled(thread.compiled);
    auto next_span = thread.spans.begin();
    for (const Launch& launch : thread.launches) {
      const auto kernels = claim(thread, launch);
      if (kernels.empty()) continue;
      saw_graph_ = saw_graph_ || kernels.size() > 1;
      for (; next_span != thread.spans.end() && next_span->time.start <= launch.time; ++next_span)
        open.open(*next_span);
      open.close_before(launch.time);
      Issuer issuer{trials.hold(launch.time), compiled.hold(launch.time)};
      issuer.start_up = !issuer.trial && !timeline_.profiler_steps.empty() &&
                        launch.time < timeline_.profiler_steps.front().start;
      add_launch(kernels, open, site_of(thread, open), issuer, call);
    }
    finish(call);
  }

  // What a matrix operator launches through another operator, such as a copy or the sum for a bias, lies
  // outside the library's call, as it does in a live run.
  void add_launch(std::span<const KernelRun* const> kernels, const OpenSpans& open, Site site, Issuer issuer,
                  MatrixCall& call) {
    const auto spans = open.innermost_first();
    const auto found = std::ranges::find_if(spans, [](const Span* span) { return span->name != kNoText; });
    const Span* launcher = found != spans.end() ? *found : nullptr;
    for (const KernelRun* kernel : kernels) {
      if (launcher == nullptr || traits(launcher).matrix == nullptr) {
        ops_.add_kernel(*kernel, launcher, site, issuer);
        continue;
      }
      if (call.callee != launcher || call.kernels.front()->device != kernel->device) {
        finish(call);
        call = call_of(launcher, open, site);
        call.issuer = issuer;
      }
      call.kernels.push_back(kernel);
    }
  }

  Timeline& timeline_;
  OpTable& ops_;
  std::vector<bool> claimed_;
  std::vector<const KernelRun*> launched_;
  std::unordered_map<std::uint64_t, ForwardSite> forward_sites_;
  bool saw_graph_ = false;
};

}  // namespace

bool attribute_kernels(Timeline& timeline, OpTable& ops) {
  return Attribution(timeline, ops).run();
}

}  // namespace tcwatch
