#include "report/gate/slowdown.hpp"

#include <map>
#include <unordered_set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/diff/price.hpp"
#include "report/diff/problem.hpp"
#include "report/model/call_sites.hpp"
#include "report/model/describe.hpp"
#include "report/model/layers.hpp"

namespace tcwatch::gate {
namespace {

constexpr std::size_t kMostChangesNamed = 3, kMostLayersNamed = 6, kMostSitesOfChange = 4;

// How the baseline asked for each problem, and for the work of each layer.
class EarlierRequests {
 public:
  EarlierRequests(const Workload& before, const Hardware& hardware) : hardware_(hardware) {
    for (const Op* op : before.ops()) {
      const auto request = diff::request_of(*op);
      const auto price = diff::price_of(request, hardware);
      if (!price) continue;
      const auto runs = static_cast<double>(op->runs());
      by_problem_[*diff::problem_of(*op)].add(*request, runs, *price);
      for (const std::string& layer : op->layers) by_layer_[{layer, op->kind}].add(*request, runs, *price);
    }
  }

  // With other sizes, as after a change of batch, it is priced in the type that its layer had.
  std::optional<std::pair<timing::Problem, double>> priced(const Op& op, timing::Problem request) const {
    if (const auto same = by_problem_.find(*diff::problem_of(op)); same != by_problem_.end())
      return std::pair(same->second.main, same->second.time / same->second.runs);
    const auto layer = op.layers.empty() ? by_layer_.end() : by_layer_.find({op.layers.front(), op.kind});
    if (layer == by_layer_.end() || layer->second.mixed) return std::nullopt;
    const timing::Problem& then = layer->second.main;
    std::tie(request.input, request.output, request.units) = std::tie(then.input, then.output, then.units);
    const auto price = diff::price_of(request, hardware_);
    return price ? std::optional(std::pair(request, *price)) : std::nullopt;
  }

 private:
  struct Requests {
    timing::Problem main;  // the one that ran most often
    double runs = 0, time = 0, runs_of_main = 0;
    bool mixed = false;

    void add(const timing::Problem& request, double its_runs, double price) {
      mixed |= runs > 0 && (request.input != main.input || request.units != main.units);
      if (its_runs > runs_of_main) std::tie(main, runs_of_main) = std::tie(request, its_runs);
      runs += its_runs;
      time += its_runs * price;
    }
  };

  const Hardware& hardware_;
  std::map<diff::Problem, Requests> by_problem_;
  std::map<std::pair<std::string, OpKind>, Requests> by_layer_;
};

struct Loss {
  double time = 0;
  std::vector<LayerShare> layers;
  Ops ops;
};

void describe_losses(std::map<std::string, Loss>& losses, const Report& report, Slowdown& slowdown) {
  std::vector<std::pair<std::string, Loss>> ranked(losses.begin(), losses.end());
  std::ranges::sort(ranked, std::greater{}, [](const auto& entry) { return entry.second.time; });
  ranked.resize(std::min(ranked.size(), kMostChangesNamed));
  for (auto& [change, loss] : ranked) {
    for (LayerShare& layer : loss.layers) layer.share /= loss.time;
    fold_layers(loss.layers);
    std::vector<std::string> places = layer_names(loss.layers);
    if (places.empty()) places = {describe(*loss.ops.front(), framework_of(report))};
    slowdown.changes += formatted(" {} in {}.", change, layers_text(places, kMostLayersNamed));
    for (const Op* op : loss.ops) add_call_sites(slowdown.sites, *op, kMostSitesOfChange);
  }
}

}  // namespace

Slowdown slowdown_of(const Workload& before, const Workload& now, const Ops& liable) {
  const Hardware hardware = diff::hardware_for_prices(now.report());
  const EarlierRequests earlier(before, hardware);
  const std::unordered_set<const Op*> is_liable(liable.begin(), liable.end());
  double old_time = 0, new_time = 0;
  std::map<std::string, Loss> losses;
  for (const Op* op : now.ops()) {
    const auto request = diff::request_of(*op);
    const auto price = diff::price_of(request, hardware);
    if (!price) continue;
    const auto then = is_liable.contains(op) ? earlier.priced(*op, *request) : std::nullopt;
    const auto runs = static_cast<double>(op->runs());
    new_time += runs * *price;
    old_time += runs * (then ? then->second : *price);
    if (!then || then->second >= *price) continue;
    const std::string from = diff::request_text(then->first), to = diff::request_text(*request);
    Loss& loss = losses[from == to ? "Another arrangement" : formatted("{} -> {}", from, to)];
    loss.time += runs * (*price - then->second);
    add_layers(loss.layers, op->by_layer, runs * (*price - then->second));
    loss.ops.push_back(op);
  }
  Slowdown slowdown{old_time > 0 ? new_time / old_time : 1};
  describe_losses(losses, now.report(), slowdown);
  return slowdown;
}

}  // namespace tcwatch::gate
