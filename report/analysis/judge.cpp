#include "report/analysis/judge.hpp"

#include <algorithm>

#include <functional>
#include "base/format.hpp"
#include "base/units.hpp"
#include "report/analysis/backward.hpp"
#include "report/analysis/forms.hpp"
#include "report/causes/rule.hpp"
#include "report/model/describe.hpp"

namespace tcwatch {
namespace {

using Causes = std::vector<Cause>;

// Boost clocks take a GPU a little past its listed peak.
constexpr double kPeakMargin = 1.25;

// The main one first.
Causes causes_that_apply(const Facts& f, CauseKind first, CauseKind last) {
  Causes causes;
  for (const Cause cause : kEnumValues<Cause>) {
    const Rule& rule = rule_of(cause);
    if (first <= rule.kind && rule.kind <= last && rule.applies(f)) causes.push_back(cause);
  }
  return causes;
}

Causes causes_that_apply(const Facts& f, CauseKind kind) {
  return causes_that_apply(f, kind, kind);
}

Judgement undecided(Evidence evidence, std::string note, bool suspect = false) {
  return {Verdict::unknown, evidence, {}, suspect, std::move(note)};
}

bool is_excuse(Cause cause) {
  return rule_of(cause).kind == CauseKind::excuse;
}

bool is_excused(const Causes& causes) {
  return std::ranges::any_of(causes, is_excuse);
}

Judgement on_tensor_cores(const Facts& f, Causes causes, Evidence evidence) {
  if (is_excused(causes)) causes.clear();
  std::erase_if(causes, [&](Cause cause) { return !rule_of(cause).stands_on_tensor_cores(f); });
  return {causes.empty() ? Verdict::tensor_core : Verdict::degraded, evidence, causes};
}

Judgement excused(Causes causes, Evidence evidence) {
  std::erase_if(causes, std::not_fn(is_excuse));
  return {Verdict::not_applicable, evidence, causes};
}

Judgement on_cuda_cores(const Facts& f, Causes causes, Evidence evidence) {
  if (is_excused(causes)) return excused(causes, evidence);
  if (!f.hardware.has_tensor_cores) {
    return undecided(evidence, "The GPU was not recorded, and may have no Tensor Cores. Name it with --gpu.");
  }
  std::erase_if(causes, [&](Cause cause) { return !rule_of(cause).stands_on_cuda_cores(f); });
  if (causes.empty()) causes = causes_that_apply(f, CauseKind::unexplained_miss);
  if (const std::string_view doubt = rule_of(causes.front()).doubt(f); !doubt.empty())
    return undecided(evidence, std::string(doubt));
  return {Verdict::missed, evidence, causes};
}

Judgement predicted(const Facts& f, const Causes& causes) {
  if (is_excused(causes)) return excused(causes, Evidence::rule);
  const bool imported = f.permission == Permission::unrecorded && !f.op.kernels.empty();
  if (imported || f.seen.input == DataType::unknown) {
    return undecided(f.op.kernels.empty() ? Evidence::rule : Evidence::kernel_name,
                     "Neither its kernels' names nor its recorded arguments decide.");
  }
  const bool opted_out = f.context.cublas_before_11 && f.permission == Permission::same_precision;
  const auto rules_them_out = [&](Cause cause) { return rule_of(cause).rules_out_tensor_cores(f); };
  if (std::ranges::any_of(causes, rules_them_out) || opted_out || !f.hardware.has_tensor_cores) {
    return on_cuda_cores(f, causes, Evidence::rule);
  }
  const bool undecidable =
      f.permission == Permission::unrecorded || (f.permission == Permission::emulation && !f.emulates());
  if (undecidable && is_single_precision(f.seen.input)) {
    return undecided(Evidence::rule,
                     "Whether the library narrows FP32 here cannot be told from the arguments.");
  }
  return on_tensor_cores(f, causes, Evidence::rule);
}

// Winograd, FFT and masked attention do fewer operations than their shapes say, so only real GEMMs count.
bool outruns_cuda_cores(const Facts& f) {
  const auto rate = f.op.flops_per_second();
  const auto peak = f.hardware.cuda_core_peak(f.seen.input);
  return f.op.kind == OpKind::gemm && flops_of_multiply_add(f.seen.input) == 2 && rate && peak &&
         *rate > *peak * kPeakMargin;
}

std::string rate_note(const Facts& f) {
  return formatted("It ran at {}/s, beyond the {}/s of this GPU's CUDA cores.",
                   flops_text(*f.op.flops_per_second()),
                   flops_text(*f.hardware.cuda_core_peak(f.seen.input)));
}

Judgement judge_call(const Facts& f, const Causes& causes) {
  if (f.seen.tensor_core == true) return on_tensor_cores(f, causes, f.seen.evidence);
  if (f.seen.tensor_core == false) return on_cuda_cores(f, causes, f.seen.evidence);
  Judgement judgement = predicted(f, causes);
  if (judgement.verdict == Verdict::unknown && outruns_cuda_cores(f)) {
    judgement = on_tensor_cores(f, causes, Evidence::rule);
    judgement.note = rate_note(f);
  }
  return judgement;
}

// Outside any call, only the kernel itself can show that it multiplies matrices.
Judgement judge_lone_kernel(const Facts& f, const Causes& causes) {
  const Observation& seen = f.seen;
  if (seen.converts_layout) {
    const Causes of_layout = causes_that_apply(f, CauseKind::kernel);
    return {of_layout.empty() ? Verdict::non_matrix : Verdict::degraded, Evidence::kernel_name, of_layout};
  }
  if (seen.tensor_core == true) return on_tensor_cores(f, causes, seen.evidence);
  if (!seen.tensor_core) {
    return undecided(Evidence::kernel_name, "Its name does not decide, and its machine code was not seen.",
                     seen.input == DataType::fp32);
  }
  const bool named_matrix = seen.name.role == KernelRole::matrix;
  const bool has_loop = seen.code && seen.code->multiply_loop;
  const bool known_family = named_matrix && seen.name.tensor_core.has_value();
  if (known_family || (named_matrix && (has_loop || is_excused(causes)))) {
    Judgement judgement = on_cuda_cores(f, causes, seen.evidence);
    judgement.suspect = judgement.verdict == Verdict::missed && !known_family;
    return judgement;
  }
  return undecided(seen.evidence,
                   formatted("It used no Tensor Cores, and only its {} suggests matrix work.",
                             named_matrix ? "name" : "multiply loop"),
                   true);
}

Judgement judge_op(const Facts& f) {
  const Op& op = f.op;
  if (op.calls > 0 && op.failed_calls >= op.calls) return undecided(Evidence::none, "Every call failed.");
  if (op.pooled && std::holds_alternative<std::monostate>(op.shape))
    return undecided(Evidence::none, "These are the operations past the cap on distinct ones.");
  const Evidence evidence = op.kind == OpKind::kernel ? std::min(f.seen.evidence, Evidence::kernel_name)
                                                      : std::min(f.seen.evidence, Evidence::rule);
  if (op.counts() && f.is_hidden_product())
    return {Verdict::missed, std::min(evidence, Evidence::kernel_name),
            causes_that_apply(f, CauseKind::wasteful_form)};
  if (!f.seen.matrix_work) return {Verdict::non_matrix, evidence};

  const Causes causes = causes_that_apply(f, CauseKind::excuse, CauseKind::kernel);
  if (f.hardware.has_tensor_cores == false) return excused(causes, evidence);
  Judgement judgement = op.kind == OpKind::kernel ? judge_lone_kernel(f, causes) : judge_call(f, causes);
  if (!op.counts() && (judgement.verdict == Verdict::missed || judgement.verdict == Verdict::degraded)) {
    return {Verdict::not_applicable,
            judgement.evidence,
            {},
            false,
            op.start_up ? "It ran only at start-up." : "It ran only as an autotuning trial."};
  }
  return judgement;
}

// Code with no matrix instruction stays decisive: then it is the shape or the duration that must be wrong.
void cross_check(const Facts& f, Judgement& judgement, Run& run) {
  if (judgement.verdict != Verdict::missed || !outruns_cuda_cores(f)) return;
  run.warnings.push_back(
      {"evidence_conflict",
       formatted("The evidence ({}) says that {} missed Tensor Cores, but its rate conflicts. {}",
                 name_of(judgement.evidence), describe(f.op, framework_of(run)), rate_note(f))});
  if (judgement.evidence != Evidence::machine_code) judgement = undecided(judgement.evidence, {});
  judgement.note = "The evidence conflicts. " + rate_note(f);
}

// A live run knows only for how long any two of its kernels ran at once, which bounds each one's part.
void bound_overlaps(Run& run) {
  std::vector<Nanoseconds> overlap(run.devices.size());
  for (const Op& op : run.ops) overlap[op.device] += op.gpu_time_ns().value_or(0);
  for (Op& op : run.ops) {
    const auto& activity = run.devices[op.device].activity;
    if (!op.overlapped_ns && activity)
      op.overlapped_ns = 2 * std::max<Nanoseconds>(overlap[op.device] - activity->busy_ns, 0);
  }
}

}  // namespace

void judge(Run& run) {
  ParsedNames names;
  judge(run, names);
}

void judge(Run& run, ParsedNames& names) {
  if (std::ranges::all_of(run.ops, [](const Op& op) { return op.judgement.has_value(); })) return;
  if (names.empty()) names.reserve(run.ops.size());
  for (Op& op : run.ops) {
    for (Kernel& kernel : op.kernels) {
      const auto [known, is_new] = names.try_emplace(kernel.name);
      if (is_new) known->second = parse_kernel_name(kernel.name);
      kernel.parsed = known->second;
    }
  }
  link_backward_to_forward(run.ops);
  for (Op& op : run.ops) {
    if (op.device >= run.devices.size()) run.devices.resize(op.device + 1);
    judge_kernels(op);
  }
  bound_overlaps(run);
  const RunFacts facts(run);
  for (std::size_t i = 0; i < run.ops.size(); ++i) {
    Op& op = run.ops[i];
    if (op.judgement) continue;
    op.judgement = judge_op(facts[i]);
    cross_check(facts[i], *op.judgement, run);
    try_other_forms(facts[i], *op.judgement);
    if (op.counts())
      std::ranges::copy(causes_that_apply(facts[i], CauseKind::symptom),
                        std::back_inserter(op.judgement->causes));
    if (facts[i].hardware.has_tensor_cores != false) continue;
    // Such a GPU emulates the instructions that a kernel holds.
    for (Kernel& kernel : op.kernels) kernel.tensor_core = false;
  }
}

}  // namespace tcwatch
