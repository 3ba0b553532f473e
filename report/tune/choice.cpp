// All the fixes start together, and each is then left out in turn, the least promising first. So two that
// gain only together are kept, and of two that do the same, one.
#include "report/tune/choice.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "base/error.hpp"

namespace tcwatch::tune {
namespace {

using FixCalls = std::vector<std::string>;

// Two starts of a job differ by more than the steps of each would suggest.
constexpr double kLeastTunedGain = 0.01, kLeastGainBetweenStarts = 0.03;
constexpr int kRounds = 2;
// Twice the standard error of a median, for each median absolute deviation over the root of the count.
constexpr double kNoisePerSpread = 2 * 1.253 * 1.483;
// Sums in another order differ by a few roundings of a 16-bit result, and by many of a wider one.
constexpr double kRoundings = 4, kLeastTolerance = 1e-4;

double median_of(std::vector<double> values) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

struct Gain {
  double speedup = 1;
  double noise = 0;  // as a share of it
  Pace without, with;
};

struct FailedWith : std::exception {
  FailedWith(FixCalls its_fixes, Measurement seen)
      : fixes(std::move(its_fixes)), measurement(std::move(seen)) {}
  FixCalls fixes;
  Measurement measurement;
};

class Chooser {
 public:
  Chooser(std::vector<Candidate> candidates, const Measurement& original, Method method,
          const std::function<Measurement(const Trial&)>& run)
      : choice_{std::move(candidates)}, original_(original), method_(method), run_(run) {
    // A real job's first start is slowed by being watched.
    if (method.predicted) known_[{}] = original;
    // PyTorch goes on using the engines that it has chosen, whether or not it still searches.
    method_.restarts |= std::ranges::count(kept(), "hold(search_cudnn_engines)") > 0;
  }

  Choice choose() && {
    while (true) {
      try {
        screen();
        leave_out_each();
        conclude();
        return std::move(choice_);
      } catch (const FailedWith& failed) {
        blame(failed);
      }
    }
  }

 private:
  FixCalls kept() const { return kept_calls(choice_.candidates); }

  void drop(const std::string& call, std::string reason) {
    Candidate& one =
        *std::ranges::find(choice_.candidates, call, [](const Candidate& each) { return each.remedy.call; });
    one.status = Status::dropped;
    one.reason = std::move(reason);
  }

  Measurement attempt(const Trial& trial) {
    Measurement seen = run_(trial);
    const auto is_finite = [](double loss) { return std::isfinite(loss); };
    if (seen.failure.empty() && !trial.fixes.empty() && std::ranges::all_of(original_.losses, is_finite) &&
        !std::ranges::all_of(seen.losses, is_finite))
      seen.failure = "got a loss that is not finite";
    return seen;
  }

  Measurement measure(const Trial& trial) {
    Measurement seen = attempt(trial);
    const auto raised = [](const auto& fix) { return !fix.second.failure.empty(); };
    if (!seen.failure.empty() || std::ranges::any_of(seen.fixes, raised))
      throw FailedWith(trial.fixes, std::move(seen));
    return seen;
  }

  const Measurement& measure_once(const Trial& trial) {
    const auto known = known_.find(trial.fixes);
    return known != known_.end() ? known->second : known_.emplace(trial.fixes, measure(trial)).first->second;
  }

  // Drops the fixes that match nothing, or change more than they may.
  void screen() {
    if (kept().empty()) return;
    const Measurement& seen = measure_once({kept(), true});
    for (Candidate& one : choice_.candidates) {
      const auto found = seen.fixes.find(one.remedy.call);
      if (one.status != Status::kept || found == seen.fixes.end()) continue;
      const SeenOfFix& fix = found->second;
      one.error = fix.error ? fix.error : one.error;
      if (!fix.matched) {
        drop(one.remedy.call,
             "it matched no call: the work is compiled, quantised, sharded or inside PyTorch");
      } else if (one.remedy.precision == Precision::same &&
                 fix.error > std::max(kRoundings * fix.rounding, kLeastTolerance)) {
        drop(one.remedy.call,
             formatted("its results differ by {:.1e}, which is more than rounding", *fix.error));
      }
    }
  }

  Gain compare(const FixCalls& without, const FixCalls& with) {
    std::array<std::vector<double>, 2> seconds;
    std::vector<double> gains;
    const bool once = method_.predicted || method_.restarts;
    for (int round = 0; round < (once ? 1 : kRounds); ++round) {
      // The order changes, so that a machine which is warming up favours neither.
      std::array<std::vector<double>, 2> pair;
      for (const int side : {round % 2, 1 - round % 2}) {
        const Trial trial{side == 0 ? without : with, method_.restarts};
        pair[side] = (once ? measure_once(trial) : measure(trial)).seconds;
        std::ranges::copy(pair[side], std::back_inserter(seconds[side]));
      }
      for (std::size_t step = 0; step < std::min(pair[0].size(), pair[1].size()); ++step)
        gains.push_back(std::log(pair[0][step] / pair[1][step]));
    }
    const Pace gain = pace_of(gains);
    const double noise =
        method_.predicted ? 0 : kNoisePerSpread * gain.spread / std::sqrt(static_cast<double>(gains.size()));
    return {std::exp(gain.seconds), noise, pace_of(seconds[0]), pace_of(seconds[1])};
  }

  double least_gain() const {
    return method_.restarts && !method_.predicted ? kLeastGainBetweenStarts : kLeastTunedGain;
  }
  bool is_real(const Gain& gain) const { return std::log(gain.speedup) > std::max(gain.noise, least_gain()); }

  std::string no_gain(const Gain& gain) const {
    if (std::abs(std::log(gain.speedup)) <= gain.noise)
      return formatted("within the noise of {:.1f}%", 100 * gain.noise);
    return gain.speedup < 1 - kLeastTunedGain / 2 ? "it is slower"
                                                  : formatted("it gains under {:.0f}%", 100 * least_gain());
  }

  void leave_out_each() {
    for (Candidate& one : choice_.candidates | std::views::reverse) {
      if (one.status != Status::kept) continue;
      FixCalls others = kept();
      std::erase(others, one.remedy.call);
      last_ = compare(others, kept());
      one.speedup = last_.speedup;
      last_was_alone_ = others.empty();
      if (!is_real(last_)) drop(one.remedy.call, no_gain(last_));
    }
  }

  void conclude() {
    if (kept().empty()) return;
    const Gain gain = last_was_alone_ ? last_ : compare({}, kept());
    if (!is_real(gain)) {
      for (const std::string& call : kept()) drop(call, "against the original, " + no_gain(gain));
      return;
    }
    // The file of fixes is applied from the start, so that is how they must have run once.
    const std::vector<double> losses =
        method_.predicted ? original_.losses : measure_once({kept(), true}).losses;
    choice_.speedup = gain.speedup;
    choice_.before = gain.without;
    choice_.after = gain.with;
    if (const std::size_t steps = std::min(losses.size(), original_.losses.size()); steps > 0) {
      choice_.before.loss = original_.losses[steps - 1];
      choice_.after.loss = losses[steps - 1];
    }
  }

  // Drops at least one fix, or throws.
  void blame(const FailedWith& failed) {
    const Measurement& seen = failed.measurement;
    if (!seen.failure.empty() && seen.steps >= survived_) {
      const Measurement bare =
          failed.fixes.empty() && seen.steps == 0 ? seen : run_({{}, true, seen.steps + 1});
      if (!bare.failure.empty()) throw Error("the job fails without any fix: it {}", bare.failure);
      survived_ = seen.steps + 1;
    }
    const std::size_t before = kept().size();
    for (const auto& [call, fix] : seen.fixes) {
      if (!fix.failure.empty()) drop(call, "it raised " + fix.failure);
    }
    if (kept().size() < before) return;
    // With none, the job may have failed for what the fixes before left behind.
    const FixCalls suspects = failed.fixes.empty() ? kept() : failed.fixes;
    for (const std::string& call : suspects | std::views::reverse) {
      const std::string failure =
          suspects.size() == 1 ? seen.failure : attempt({{call}, true, seen.steps + 1}).failure;
      if (!failure.empty()) return drop(call, "the job " + failure);
    }
    drop(suspects.back(), "with the others, the job " + seen.failure);
  }

  Choice choice_;
  const Measurement& original_;
  Method method_;
  const std::function<Measurement(const Trial&)>& run_;
  std::map<FixCalls, Measurement> known_;
  std::int64_t survived_ = original_.steps;  // steps, without any fix
  Gain last_;
  bool last_was_alone_ = false;
};

}  // namespace

Pace pace_of(const std::vector<double>& seconds) {
  const double median = median_of(seconds);
  std::vector<double> distances = seconds;
  for (double& distance : distances) distance = std::abs(distance - median);
  return {median, median_of(distances)};
}

Choice choose(std::vector<Candidate> candidates, const Measurement& original, Method method,
              const std::function<Measurement(const Trial&)>& run) {
  return Chooser(std::move(candidates), original, method, run).choose();
}

}  // namespace tcwatch::tune
