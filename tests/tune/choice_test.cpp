// The choice among fixes, in a job whose clock the test controls.
#include "report/tune/choice.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/tune/outputs.hpp"
#include "tests/support/catch.hpp"

namespace tcwatch::tune {
namespace {

bool has(const Trial& trial, const char* fix) {
  return std::ranges::count(trial.fixes, fix) > 0;
}

struct ClockedJob {
  std::map<std::string, double> gains;  // of each fix, in the order of their promise
  double noise = 0;
  std::function<void(const Trial&, Measurement&)> twist = [](const Trial&, Measurement&) {};
  Method method;
  Precision precision = Precision::same;
  std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
  int starts = 0;

  Measurement run(const Trial& trial) {
    Measurement seen{.losses = {3, trial.fixes.empty() ? 2 : 2.001}, .steps = 10};
    double seconds = 0.2;
    for (const std::string& fix : trial.fixes) {
      seconds /= gains.at(fix);
      seen.fixes[fix] = {.matched = true, .error = 1e-3, .rounding = 1.0 / 128};
    }
    for (int step = 0; step < 8; ++step)
      seen.seconds.push_back(seconds * std::exp(noise * std::normal_distribution()(random)));
    starts += trial.from_start ? 1 : 0;
    twist(trial, seen);
    return seen;
  }

  Choice choice() {
    std::vector<Candidate> candidates;
    candidates.reserve(gains.size());
    for (const auto& [name, gain] : gains) candidates.push_back({.remedy = {name, name, precision}});
    return choose(candidates, run({}), method, [&](const Trial& trial) { return run(trial); });
  }
};

std::string kept(const Choice& choice) {
  return join(kept_calls(choice.candidates), " ");
}

void slow_down(Measurement& seen, double factor) {
  for (double& seconds : seen.seconds) seconds *= factor;
}

TEST_CASE("what pays is kept, with its own gain, in two starts") {
  ClockedJob job{{{"a", 1.4}, {"b", 0.98}, {"c", 1.1}, {"d", 1.005}}};
  const Choice choice = job.choice();
  CHECK(kept(choice) == "a c");
  CHECK(std::abs(choice.speedup - 1.54) < 1e-9);
  CHECK(std::abs(choice.candidates[1].speedup.value() - 0.98) < 1e-9);
  CHECK(job.starts == 2);
  const std::string text = text_of(choice, false, "out", {});
  CHECK(contains(text, "A step went from 200 ms (+-0.0%) to 130 ms"));
  CHECK(contains(text, "the loss was 2 without the fixes, and 2.001 with them"));
}

TEST_CASE("noise is seldom taken for a gain, and hides no large one") {
  ClockedJob job{{{"a", 1.3}, {"b", 0.98}}, 0.05};
  int mistakes = 0;
  for (int attempt = 0; attempt < 200; ++attempt) {
    const Choice choice = job.choice();
    CHECK(kept(choice).starts_with("a"));
    mistakes += kept(choice) == "a" ? 0 : 1;
  }
  CHECK(mistakes <= 3);
}

TEST_CASE("a machine that speeds up favours no fix") {
  double pace = 1;
  ClockedJob job{{{"a", 1}}, 0, [&](const Trial&, Measurement& seen) { slow_down(seen, pace *= 0.95); }};
  CHECK(kept(job.choice()).empty());
}

TEST_CASE("two that gain only together are kept, and of two that do the same, the first") {
  ClockedJob job{{{"a", 0.95}, {"b", 0.95}}};
  job.twist = [](const Trial& trial, Measurement& seen) {
    slow_down(seen, trial.fixes.size() == 2 ? 0.5 : 1);
  };
  CHECK(kept(job.choice()) == "a b");
  job.twist = [](const Trial& trial, Measurement& seen) { slow_down(seen, trial.fixes.empty() ? 1 : 0.5); };
  CHECK(kept(job.choice()) == "a");
}

TEST_CASE("fixes that help each other but not the job are all dropped") {
  ClockedJob job{{{"a", 0.7}, {"b", 0.7}}};
  job.twist = [](const Trial& trial, Measurement& seen) {
    slow_down(seen, trial.fixes.size() == 2 ? 0.55 : 1);
  };
  const Choice choice = job.choice();
  CHECK((kept(choice).empty() && choice.speedup == 1));
}

TEST_CASE("a fix that raises, matches nothing or changes the results is dropped for that") {
  ClockedJob job{{{"a", 2}, {"b", 2}, {"c", 2}, {"d", 2}}};
  job.twist = [](const Trial& trial, Measurement& seen) {
    if (has(trial, "a")) seen.fixes["a"].failure = "OutOfMemoryError";
    if (has(trial, "b")) seen.fixes["b"].matched = false;
    if (has(trial, "c")) seen.fixes["c"].error = 0.2;
  };
  const Choice choice = job.choice();
  CHECK(kept(choice) == "d");
  CHECK(choice.candidates[0].reason == "it raised OutOfMemoryError");
  CHECK(contains(choice.candidates[1].reason, "matched no call"));
  CHECK(contains(choice.candidates[2].reason, "more than rounding"));
  job.precision = Precision::half;
  CHECK(kept(job.choice()) == "c d");
}

TEST_CASE("a failure elsewhere in the job is traced to its fix") {
  ClockedJob job{{{"a", 2}, {"b", 2}, {"c", 2}}};
  job.twist = [](const Trial& trial, Measurement& seen) { seen.failure = has(trial, "b") ? "failed" : ""; };
  CHECK(kept(job.choice()) == "a c");
  job.twist = [](const Trial& trial, Measurement& seen) {
    seen.failure = trial.fixes.size() == 3 ? "failed" : "";
  };
  CHECK(kept(job.choice()) == "a b");
  job.twist = [](const Trial& trial, Measurement& seen) { seen.losses[1] = has(trial, "a") ? NAN : 2; };
  CHECK(kept(job.choice()) == "b c");
}

TEST_CASE("a job that fails by itself at a later step blames no fix") {
  ClockedJob job{{{"a", 2}}};
  job.twist = [](const Trial& trial, Measurement& seen) {
    if (!trial.fixes.empty() || trial.least_steps > 20) seen = {.failure = "failed", .steps = 20};
  };
  CHECK_THROWS_AS(job.choice(), Error);
}

TEST_CASE("cuDNN's search is compared with a start that has never searched") {
  ClockedJob job{{{"hold(search_cudnn_engines)", 1.2}}};
  job.twist = [](const Trial& trial, Measurement& seen) {
    if (!trial.from_start && trial.fixes.empty()) slow_down(seen, 1 / 1.2);
  };
  CHECK(kept(job.choice()) == "hold(search_cudnn_engines)");
}

TEST_CASE("steps that differ are compared with the same steps") {
  ClockedJob job{.gains = {{"a", 1.05}}, .method = {.restarts = true}};
  job.twist = [](const Trial&, Measurement& seen) {
    for (std::size_t step = 0; step < seen.seconds.size(); ++step)
      seen.seconds[step] *= static_cast<double>(1 + step);
  };
  CHECK(kept(job.choice()) == "a");
}

}  // namespace
}  // namespace tcwatch::tune
