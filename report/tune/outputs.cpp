#include "report/tune/outputs.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/causes/advice/source.hpp"

namespace tcwatch::tune {
namespace {

constexpr std::size_t kLongestLabel = 32;

std::string reason_of(const Candidate& one, bool predicted) {
  if (one.status != Status::kept) return one.reason;
  const bool same = one.remedy.precision == Precision::same;
  if (!one.error)
    return formatted("{}; error not measured{}", same ? "meant to change only rounding" : "other numerics",
                     predicted ? " in a dry run" : "");
  return formatted("{} (error {:.1e})", same ? "same results within rounding" : "other numerics", *one.error);
}

std::string step_text(const Pace& pace, bool predicted) {
  return duration_text(1e9 * pace.seconds) +
         (predicted ? "" : formatted(" (+-{:.1f}%)", 100 * pace.spread / pace.seconds));
}

std::string conclusion_of(const Choice& choice, bool predicted, const std::string& folder) {
  if (choice.candidates.empty())
    return formatted("There is nothing to tune: the {} found no fix to try.\n",
                     predicted ? "dry run" : "run");
  if (kept_calls(choice.candidates).empty())
    return formatted("No fix was kept.{}\n",
                     predicted ? " The figures are predicted by a dry run; nothing was timed." : "");
  std::string text = formatted("{} from {} to {}: {:.2f}x.{}\n",
                               predicted ? "A step's GPU time is predicted to go" : "A step went",
                               step_text(choice.before, predicted), step_text(choice.after, predicted),
                               choice.speedup, predicted ? " Nothing was timed." : "");
  if (choice.before.loss && choice.after.loss)
    text +=
        formatted("After the same few steps the loss was {:.6g} without the fixes, and {:.6g} with them.\n",
                  *choice.before.loss, *choice.after.loss);
  return text + formatted(
                    "To keep it, put {0}/{1} beside the script, and at its top:  import tcwatch_fixes\n"
                    "Or, with no edit:  tcwatch run --fixes {0}/{1} -- COMMAND\n",
                    printable(folder), kFixesName);
}

Json pace_json(const Pace& pace) {
  if (pace.seconds <= 0) return {};
  return {{"step_ns", 1e9 * pace.seconds}, {"spread_ns", 1e9 * pace.spread}, {"loss", pace.loss}};
}

}  // namespace

std::string text_of(const Choice& choice, bool predicted, const std::string& folder, const TextStyle& style) {
  constexpr EnumArray<Status, std::string_view> kWords{{"kept", "dropped", "not tried", "advice"}};
  const auto label_of = [](const Candidate& one) {
    return shortened(printable(one.remedy.label), kLongestLabel);
  };
  std::vector<Candidate> rows = choice.candidates;
  std::ranges::stable_sort(rows, {}, &Candidate::status);
  std::size_t width = 0;
  for (const Candidate& one : rows) width = std::max(width, label_of(one).size());
  std::string text;
  for (const Candidate& one : rows) {
    const std::string lead = formatted("{:<10}{:<{}}  {:<8}", kWords[one.status], label_of(one), width,
                                       one.speedup ? formatted("{:.2f}x", *one.speedup) : "");
    text += wrapped(lead, printable(reason_of(one, predicted)), std::max(style.width, lead.size() + 40));
  }
  return text + conclusion_of(choice, predicted, folder);
}

std::string json_of(const Choice& choice, bool predicted) {
  const auto fix_json = [&](const Candidate& one) {
    const bool is_advice = one.status == Status::advice;
    return Json{{"cause", one.cause},
                {"layers", Json::list(one.layers)},
                {"label", one.remedy.label},
                {"call", is_advice ? Json() : Json(one.remedy.call)},
                {"precision", is_advice ? Json() : Json(one.remedy.precision)},
                {"status", one.status},
                {"kept", one.status == Status::kept},
                {"reason", reason_of(one, predicted)},
                {"speedup", one.speedup},
                {"predicted_speedup", one.predicted_speedup},
                {"error", one.error}};
  };
  return Json{{"predicted", predicted},
              {"speedup", choice.speedup},
              {"before", pace_json(choice.before)},
              {"after", pace_json(choice.after)},
              {"fixes", Json::list(choice.candidates, fix_json)}}
             .indented() +
         '\n';
}

std::string definitions_of(const std::vector<Candidate>& candidates) {
  return causes::definitions_for(join(kept_calls(candidates), "\n"));
}

std::string fixes_file(const Choice& choice, bool predicted) {
  std::string calls;
  for (const Candidate& one : choice.candidates) {
    if (one.status == Status::kept)
      calls += formatted("    {}  # {}: {:.2f}x\n", one.remedy.call, printable(one.remedy.label),
                         one.speedup.value_or(1));
  }
  if (calls.empty()) return "# `tcwatch tune` kept no fix.\n";
  return formatted(
      "\"\"\"The fixes that `tcwatch tune` kept, with their {} gains, are the last lines. They need only "
      "PyTorch.\n\n"
      "Import this at the top of the script, before any library that uses PyTorch.\n\"\"\"\n\nimport os\n{}"
      "if \"TCWATCH_TRIAL\" not in os.environ:  # another tuning starts from the job without them\n{}",
      predicted ? "predicted" : "measured", definitions_of(choice.candidates), calls);
}

}  // namespace tcwatch::tune
