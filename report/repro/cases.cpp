#include "report/repro/cases.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/causes/rule.hpp"
#include "report/timing/timing.hpp"

namespace tcwatch::repro {
namespace {

constexpr std::size_t kMostCases = 3;

void check_mode(const Facts& f) {
  const bool narrowed = f.permission == Permission::down_conversion && is_single_precision(f.seen.input);
  if (f.permission == Permission::pedantic) throw Error("PyTorch cannot ask cuBLAS for a pedantic mode");
  if (narrowed || f.emulates()) throw Error("PyTorch cannot ask for its mode, which narrows or emulates");
}

Twins by_its_remedy(Twins twins) {
  twins.after = twins.before;
  twins.by_remedy = true;
  return twins;
}

// The script can apply these to the very call that it rebuilt. A report may have been edited, so nothing else
// may pass for one.
bool is_applied_in_script(const std::optional<Remedy>& remedy) {
  if (!remedy || std::ranges::count(remedy->call, '(') != 1 ||
      remedy->call.find(')') != remedy->call.size() - 1 || remedy->call != printable(remedy->call))
    return false;
  return std::ranges::any_of(std::array{"convolve_as_linear(", "fuse_attention(", "drop_idle_masks("},
                             [&](auto start) { return remedy->call.starts_with(start); });
}

Twins rebuild(const RouteChange& change, const Facts& f, bool by_remedy) {
  const Op& op = *change.op;
  check_mode(f);
  const bool forbidden = has_cause_of_kind(op, CauseKind::precision);
  const Side before{change.before, is_single_precision(f.seen.input) && !forbidden};
  const Side after{change.after, before.tf32 || change.after.problem.units != timing::Units::cuda_cores};
  const Shape& shape = change.after.problem.shape;
  if (f.is_hidden_product()) throw Error("it is no call of a library");
  if (f.conv() != nullptr && !std::holds_alternative<ConvShape>(shape)) {
    if (!by_remedy || f.conv()->pass != Pass::forward)
      throw Error("only PyTorch's forward pass can be made a product");
    return by_its_remedy(rebuild_convolution(op, before, before));
  }
  if (std::holds_alternative<std::monostate>(shape))
    throw Error("its kernels ran outside any call with known sizes");
  if (std::holds_alternative<RnnShape>(shape)) throw Error("recurrent layers are not supported");
  const auto function = std::holds_alternative<GemmShape>(shape)   ? rebuild_product
                        : std::holds_alternative<ConvShape>(shape) ? rebuild_convolution
                                                                   : rebuild_attention;
  Twins twins = function(op, before, after);
  if (by_remedy) return by_its_remedy(std::move(twins));
  if (twins.before == twins.after && forbidden && op.judgement->causes.size() == 1)
    throw Error("PyTorch cannot ask for the mode that kept it off Tensor Cores");
  return twins;
}

// Where the script leaves out the copies that a fix adds, the prediction does too.
void add_runs(Case& sum, RouteChange change, const Hardware& hardware) {
  const auto runs = static_cast<double>(change.op->runs());
  sum.runs += runs * change.after.part;
  if (!sum.twins.by_remedy) change.after.other_ns = 0;
  const auto before = time_of(change.before, hardware);
  const auto after = time_of(change.after, hardware);
  const auto ratio = timing::speedup(change.before.problem, change.after.problem, hardware);
  if (!before || !after || !ratio) return;
  accumulate(sum.before_ns, std::optional(before->typical * runs));
  sum.after_ns +=
      Range{ratio->typical / ratio->high, 1, ratio->typical / ratio->low} * (after->typical * runs);
}

// A finding that a type is out of place holds only beside the work that is narrower.
void add_rest_of_job(Selection& selection, const RouteChange& change, const Facts& f) {
  const DataType type = change.after.problem.input;
  const double bytes = element_bytes(f.seen.input);
  const bool mostly_narrower = f.context.mostly_half_precision || element_bytes(f.context.usual_type) < bytes;
  if (element_bytes(type) >= bytes || !mostly_narrower || f.op.math_attention) return;
  if (!selection.rest) selection.rest = {type, 0};
  selection.rest->flops += 2 * f.op.flops_per_call().value_or(0);
}

}  // namespace

Selection select_cases(const Report& report, const Finding& finding) {
  const RunFacts facts(report);
  Selection selection;
  auto& cases = selection.cases;
  for (const RouteChange& change : routes_of(report, finding)) {
    const Facts& f = facts[static_cast<std::size_t>(change.op - report.ops.data())];
    Twins twins;
    try {
      twins = rebuild(change, f, is_applied_in_script(finding.remedy));
    } catch (const Error& error) {
      if (selection.left_out_why.empty()) selection.left_out_why = error.what();
      continue;
    }
    auto same = std::ranges::find_if(cases, [&](const Case& one) {
      return one.twins.before == twins.before && one.twins.after == twins.after;
    });
    if (same == cases.end()) {
      if (cases.size() == kMostCases) continue;
      same = cases.insert(same, {std::move(twins), change.op});
    }
    add_runs(*same, change, f.hardware);
    add_rest_of_job(selection, change, f);
    selection.tf32_overridden |= f.context.tf32_overridden;
    ++selection.covered;
  }
  if (!cases.empty()) return selection;
  throw Error("{} cannot be rebuilt: {}", finding.id,
              selection.left_out_why.empty()
                  ? "the report does not show what its operations become once fixed"
                  : selection.left_out_why);
}

}  // namespace tcwatch::repro
