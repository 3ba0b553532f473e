// What every cause must say. The judge and the findings know causes only through this.
#pragma once

#include "report/causes/route.hpp"
#include "report/model/report.hpp"

namespace tcwatch {

enum class CauseKind : std::uint8_t {
  excuse,            // CUDA cores are the right choice
  precision,         // the type or a setting rules Tensor Cores out; fixing any one such cause is enough
  slow_form,         // the program wrote the work in a slow way, whichever cores it then used
  kernel,            // sizes, layout or build leave the library a poor choice of kernels
  wasteful_form,     // an equivalent form is timed to be faster
  unexplained_miss,  // it explains a miss only if nothing else does
  symptom,           // it takes too long, for no known reason; the verdict stays
  gap,               // likewise, by its floor and its share of the job
};

// The question of the triage that a cause answers.
enum class Topic : std::uint8_t { none, precision, shapes, build, heuristic };

// What is at fault in one operation. Operations with the same cause and subject make one finding.
struct Fault {
  std::string subject;                // the value or setting. The finding's id derives from it
  std::vector<Misalignment> numbers;  // where the subject is a misaligned number
  bool follows_data = false;          // it changes from batch to batch, as a sequence length does
  std::vector<std::string> former_ids;
};

// The subject of a finding that pools many values which follow the data.
inline constexpr std::string_view kVaryingSizes = "varying";

struct Symptom {
  const Facts* facts;
  Fault fault;
  // Something else keeps the operation off Tensor Cores, so fixing this alone would gain nothing.
  bool masked = false;
};

// The operations that one change would fix.
struct RootCause {
  Cause cause;
  std::string subject;
  std::vector<Symptom> symptoms;  // costliest first
};

// A root cause, with the facts, process and GPU of its costliest operation.
struct Situation {
  const RootCause& root;
  const Facts& facts;
  const Source& source;
  const Device& device;
  const std::vector<std::string>& layers;  // of all its operations

  bool under(Framework framework) const { return source.framework == framework; }
  bool uses(
      std::string_view package) const;  // "transformers", or "transformers.trainer", is on the call path
};

// A sentence with its code in backticks, and the code to paste where a test runs it.
struct Fix {
  std::string text;
  std::optional<Snippet> snippet;
  std::optional<Remedy> remedy;
};

struct Advice {
  std::string message;
  std::string action;  // completes "most of it from ..."
  Fix fix;
  std::string risk;
  std::vector<SizeChange> changes;
};

class Rule {
 public:
  const CauseKind kind;
  const Topic topic;

  virtual bool applies(const Facts& f) const = 0;
  virtual std::vector<Fault> faults(const Facts& f) const = 0;
  // The operation once the fault is fixed. Empty if the time model cannot tell what that gains.
  virtual std::optional<Route> fixed(Route route, const Facts& f, const Fault& fault) const = 0;
  virtual Advice advise(const Situation& s) const = 0;

  // The rest follow from the kind, unless a cause knows better.

  // It can still be a cause of an operation that ran on these cores.
  virtual bool stands_on_tensor_cores(const Facts& f) const;
  virtual bool stands_on_cuda_cores(const Facts& f) const;
  // For a prediction, where no kernel was seen.
  virtual bool rules_out_tensor_cores(const Facts& f) const;
  // Why the evidence cannot tell this cause from another, if it cannot. The verdict is then unknown.
  virtual std::string_view doubt(const Facts& /*f*/) const { return {}; }
  // Fixing this does away with that later cause, which is then no finding.
  virtual bool replaces(const Rule& other) const;
  // What the cause adds to the operation's route.
  virtual void add_to_route(Route& /*route*/, const Facts& /*f*/) const {}
  // For work that Tensor Cores cannot help, what limits it instead: completes "60% of GPU time is ...".
  virtual std::string_view real_limit() const { return {}; }

  // Of an excuse: it no longer holds if another form of the work is faster.
  virtual bool depends_on_form() const { return false; }
  // The evidence is too weak to act on, or to change a verdict.
  virtual bool is_only_advice(const Facts& /*f*/) const { return false; }

  bool is_form() const { return kind == CauseKind::slow_form || kind == CauseKind::wasteful_form; }
  bool is_root() const { return kind == CauseKind::precision || is_form(); }

 protected:
  constexpr Rule(CauseKind its_kind, Topic its_topic) : kind(its_kind), topic(its_topic) {}
  ~Rule() = default;
};

// A reason why CUDA cores are right. Nothing is at fault, so no finding asks for a fix or advice.
class Excuse : public Rule {
 public:
  std::vector<Fault> faults(const Facts& /*f*/) const final { return {}; }
  std::optional<Route> fixed(Route route, const Facts& /*f*/, const Fault& /*fault*/) const final {
    return route;
  }
  Advice advise(const Situation& /*s*/) const final { return {}; }

 protected:
  constexpr Excuse() : Rule(CauseKind::excuse, Topic::none) {}
  ~Excuse() = default;
};

// For a cause that has one fault, in the operation as a whole.
inline std::vector<Fault> one_fault(std::string_view subject = {}) {
  return {Fault{std::string(subject)}};
}

namespace causes {
using Named = const Rule&;
extern Named TCWATCH_CAUSES;  // each is defined in the file of its name
}  // namespace causes

const Rule& rule_of(Cause cause);

// Whether the operation was judged to have a cause of this kind.
bool has_cause_of_kind(const Op& op, CauseKind kind);
inline bool is_too_slow(const Op& op) {
  return has_cause_of_kind(op, CauseKind::symptom) || has_cause_of_kind(op, CauseKind::gap);
}

}  // namespace tcwatch
