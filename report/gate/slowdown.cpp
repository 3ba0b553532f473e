#include "report/gate/slowdown.hpp"

#include <cmath>
#include <map>
#include <unordered_set>

#include "base/format.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "report/diff/price.hpp"
#include "report/diff/problem.hpp"
#include "report/model/call_sites.hpp"
#include "report/model/describe.hpp"
#include "report/model/layers.hpp"

namespace tcwatch::gate {
namespace {

constexpr std::size_t kMostChangesNamed = 3, kMostLayersNamed = 6, kMostSitesOfChange = 4;

struct Request {
  timing::Problem problem;
  double runs = 0, price = 0;
};

// Its layers, or else the functions that called it: their lines move with every edit.
std::vector<std::string> places_of(const Op& op) {
  std::vector<std::string> places = op.layers;
  if (!places.empty()) return places;
  for (const CallSite& site : op.call_sites)
    places.push_back(formatted("{} {}", base_name(site.file), site.function));
  return places;
}

bool is_same_request(const timing::Problem& a, const timing::Problem& b) {
  return a.input == b.input && a.units == b.units;
}

// How the baseline asked for each problem, and for the work of each place.
class EarlierRequests {
 public:
  EarlierRequests(const Workload& before, const Hardware& hardware) : hardware_(hardware) {
    for (const Op* op : before.ops()) {
      const auto request = diff::request_of(*op);
      const auto price = diff::price_of(request, hardware);
      if (!price) continue;
      const Request asked{*request, static_cast<double>(op->runs()), *price};
      by_problem_[{"", *diff::problem_of(*op)}].push_back(asked);
      for (const std::string& place : places_of(*op)) {
        by_problem_[{place, *diff::problem_of(*op)}].push_back(asked);
        by_place_[{place, op->kind}].push_back(asked);
      }
    }
  }

  // With other sizes, as after a change of batch, it is priced in the type that its place had.
  std::optional<Request> priced(const Op& op, Request now) const {
    const auto places = places_of(op);
    const std::string place = places.empty() ? "" : places.front();
    for (const std::string& where : {place, std::string()}) {
      if (const auto same = by_problem_.find({where, *diff::problem_of(op)}); same != by_problem_.end())
        return usual_of(same->second, now);
    }
    const auto there = by_place_.find({place, op.kind});
    if (there == by_place_.end()) return std::nullopt;
    const timing::Problem& then = there->second.front().problem;
    if (!std::ranges::all_of(there->second,
                             [&](const auto& one) { return is_same_request(one.problem, then); }))
      return std::nullopt;
    timing::Problem& request = now.problem;
    std::tie(request.input, request.output, request.units) = std::tie(then.input, then.output, then.units);
    const auto price = diff::price_of(request, hardware_);
    return price ? std::optional(Request{request, now.runs, *price}) : std::nullopt;
  }

 private:
  // As many runs as were as slow before keep their price, so that another mix of them is no slowdown.
  static Request usual_of(const std::vector<Request>& earlier, const Request& now) {
    double runs = 0, time = 0, as_slow = 0;
    for (const Request& one : earlier) {
      runs += one.runs;
      time += one.runs * one.price;
      as_slow += one.price >= now.price ? one.runs : 0;
    }
    const double mean = time / runs, kept = mean < now.price ? std::min(as_slow / now.runs, 1.0) : 0;
    return {std::ranges::max(earlier, {}, &Request::runs).problem, now.runs,
            std::lerp(mean, now.price, kept)};
  }

  const Hardware& hardware_;
  std::map<std::pair<std::string, diff::Problem>, std::vector<Request>> by_problem_;  // "" is any place
  std::map<std::pair<std::string, OpKind>, std::vector<Request>> by_place_;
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
  double old_time = 0, new_time = 0, unpriced = 0;
  std::map<std::string, Loss> losses;
  for (const Op* op : now.ops()) {
    const auto request = diff::request_of(*op);
    const auto price = diff::price_of(request, hardware);
    unpriced += price ? 0 : now.share(*op);
    if (!price) continue;
    const auto runs = static_cast<double>(op->runs());
    const auto then = is_liable.contains(op) ? earlier.priced(*op, {*request, runs, *price}) : std::nullopt;
    new_time += runs * *price;
    old_time += runs * (then ? then->price : *price);
    if (!then || then->price >= *price) continue;
    const std::string from = diff::request_text(then->problem), to = diff::request_text(*request);
    Loss& loss = losses[from == to ? "Another arrangement" : formatted("{} -> {}", from, to)];
    loss.time += runs * (*price - then->price);
    add_layers(loss.layers, op->by_layer, runs * (*price - then->price));
    loss.ops.push_back(op);
  }
  Slowdown slowdown{old_time > 0 ? new_time / old_time : 1, unpriced};
  describe_losses(losses, now.report(), slowdown);
  return slowdown;
}

}  // namespace tcwatch::gate
