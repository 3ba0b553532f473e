// What the job's processes say of the last order.
#pragma once

#include "report/tune/choice.hpp"

namespace tcwatch::cli {

struct Answer {
  std::int64_t order = 0;
  std::string state;       // "running", "done", "ended" or "on several machines"
  std::int64_t ranks = 1;  // that its launcher started
  bool compiled = false;   // torch.compile has made a graph
  tune::Measurement measurement;
  std::vector<std::string>
      captures;       // in a dry run: all that it had recorded before and after each timed step
  std::string whole;  // the capture at the end, if one was asked for
};

std::vector<Answer> answers_in(const std::string& folder);

// A step takes as long as its slowest rank. In a dry run its time is predicted from the captures.
tune::Measurement measurement_of(const std::vector<Answer>& answers, bool predicts);

Report report_of_captures(const std::vector<std::string>& captures);

}  // namespace tcwatch::cli
