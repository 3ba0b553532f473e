// Adds up calls and kernels into distinct operations.
#pragma once

#include <span>

#include "report/import/operators/traffic.hpp"
#include "report/import/timeline/timeline.hpp"

namespace tcwatch {

// Indexes into Timeline::places.
struct Site {
  TextId frame = kNoText;
  TextId range = kNoText;
  bool via_forward = false;
  bool empty() const { return frame == kNoText && range == kNoText; }
  auto operator<=>(const Site&) const = default;
};

// What a launch was made for, if not for the job's eager code.
struct Issuer {
  bool trial = false;
  bool by_inductor = false;
  bool start_up = false;
};

// One call of a matrix operator.
struct MatrixCall {
  const Span* callee = nullptr;
  const Span* outer = nullptr;  // the nearest matrix operator around it
  const Span* math_attention = nullptr;
  Issuer issuer;
  std::vector<TextId> scopes;
  Phase phase = Phase::unknown;
  Site site;
  std::vector<const KernelRun*> kernels;  // in the order of launch, and all on one device
};

class OpTable {
 public:
  explicit OpTable(const Timeline& timeline) : timeline_(timeline) {}

  void add_call(const MatrixCall& call);
  // A kernel launched outside any matrix operator. `launcher` is the operator that launched it, or null.
  void add_kernel(const KernelRun& kernel, const Span* launcher, Site site, Issuer issuer);

  // Each Op::device is that device's index in `devices`.
  std::vector<Op> take_ops(const std::vector<std::int32_t>& devices);

 private:
  using Kernels = std::span<const KernelRun* const>;

  struct Entry {
    Op op;
    std::int32_t device = 0;
    TextId scope = kNoText;
    std::size_t index = 0;
    std::map<TextId, std::size_t> kernel_by_name;
    std::map<Site, Nanoseconds> time_by_site;
  };

  // Of one operator and its arguments.
  struct Launcher {
    const Span* latest = nullptr;
    bool may_hide_product = false;
    double calls = 0;
    std::map<std::pair<std::size_t, TextId>, OperatorCalls::Launches> launches;  // by entry and configuration
  };

  void charge_launchers(std::vector<Op>& ops) const;
  void add_part(const MatrixCall& call, Pass pass, Kernels kernels);
  void count(Entry& entry, const KernelRun& kernel, Site site) const;
  Op described(const MatrixCall& call, Pass pass) const;
  std::size_t start_of_filter_gradient(Kernels kernels);
  bool multiplies(TextId kernel_name);
  std::vector<CallSite> costliest_sites(const Entry& entry) const;

  const Timeline& timeline_;
  std::deque<Entry> entries_;
  std::map<std::vector<std::uint32_t>, Entry*> calls_;
  // By name, device and issuer, and by the launcher where that may hide a product.
  std::map<std::tuple<TextId, std::int32_t, bool, bool, const Launcher*>, Entry*> loose_kernels_;
  std::map<std::pair<TextId, TextId>, Launcher> launchers_;
  std::map<TextId, bool> multiplies_;
};

}  // namespace tcwatch
