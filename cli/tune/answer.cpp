#include "cli/tune/answer.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/files.hpp"
#include "base/text.hpp"
#include "report/analysis/analyse.hpp"
#include "report/import/inputs/inputs.hpp"
#include "report/import/stream/json_cursor.hpp"

namespace tcwatch::cli {
namespace {

void read_fix(JsonCursor& json, tune::Measurement& measurement) {
  std::string call;
  tune::SeenOfFix fix;
  json.members([&](std::string_view key) {
    const std::string_view value = json.value();
    if (key == "call") call = unescaped(value);
    if (key == "matched") fix.matched = value == "true";
    if (key == "failure") fix.failure = unescaped(value);
    if (key == "error") fix.error = parse_number(value);
    if (key == "rounding") fix.rounding = parse_number(value).value_or(0);
  });
  measurement.fixes[call] = fix;
}

Answer read_answer(std::string_view text) {
  Answer answer;
  tune::Measurement& seen = answer.measurement;
  JsonCursor json(text);
  const auto read_numbers = [&](std::vector<double>& numbers) {
    json.elements([&] { numbers.push_back(parse_number(json.value()).value_or(NAN)); });
  };
  json.members([&](std::string_view key) {
    if (key == "fixes") return json.elements([&] { read_fix(json, seen); });
    if (key == "captures") return json.elements([&] { answer.captures.push_back(unescaped(json.value())); });
    if (key == "seconds" || key == "losses")
      return read_numbers(key == "seconds" ? seen.seconds : seen.losses);
    const std::string_view value = json.value();
    if (key == "state") answer.state = value;
    if (key == "compiled") answer.compiled = value == "true";
    if (key == "whole") answer.whole = unescaped(value);
    if (key == "order") answer.order = whole_number(value).value_or(0);
    if (key == "ranks") answer.ranks = whole_number(value).value_or(1);
    if (key == "steps") seen.steps = whole_number(value).value_or(0);
  });
  return answer;
}

// Of all that had run, start-up included, since a later capture may class the same work otherwise.
double predicted_seconds(const std::string& capture) {
  double ns = 0;
  for (const Op& op : report_of_captures({capture}).ops) ns += op.trial ? 0 : op.cost.ns;
  return ns / 1e9;
}

// A job that does its work only once is one step.
std::vector<double> predicted_steps(const Answer& answer) {
  if (answer.captures.size() < 2)
    return answer.whole.empty() ? std::vector<double>() : std::vector{predicted_seconds(answer.whole)};
  std::vector<double> seconds(answer.captures.size());
  std::ranges::transform(answer.captures, seconds.begin(), predicted_seconds);
  for (std::size_t i = 0; i + 1 < seconds.size(); ++i) seconds[i] = seconds[i + 1] - seconds[i];
  seconds.pop_back();
  return seconds;
}

}  // namespace

std::vector<Answer> answers_in(const std::string& folder) {
  std::vector<std::string> paths;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    if (file.path().extension() == ".json") paths.push_back(file.path());
  }
  std::ranges::sort(paths);
  std::vector<Answer> answers;
  answers.reserve(paths.size());
  for (const std::string& path : paths) answers.push_back(read_answer(read_file(path, SIZE_MAX)));
  return answers;
}

tune::Measurement measurement_of(const std::vector<Answer>& answers, bool predicts) {
  tune::Measurement all;
  for (const Answer& answer : answers) {
    const tune::Measurement& own = answer.measurement;
    const std::vector<double> seconds = predicts ? predicted_steps(answer) : own.seconds;
    all.seconds.resize(std::max(all.seconds.size(), seconds.size()));
    for (std::size_t i = 0; i < seconds.size(); ++i)
      all.seconds[i] = std::max({all.seconds[i], seconds[i], 1e-9});
    if (all.losses.empty()) all.losses = own.losses;
    all.steps = std::max(all.steps, own.steps);
    for (const auto& [call, fix] : own.fixes) {
      tune::SeenOfFix& sum = all.fixes[call];
      sum = {sum.matched || fix.matched, std::max(sum.failure, fix.failure), std::max(sum.error, fix.error),
             std::max(sum.rounding, fix.rounding)};
    }
  }
  return all;
}

Report report_of_captures(const std::vector<std::string>& captures) {
  return analyse(read_inputs(captures).runs);
}

}  // namespace tcwatch::cli
