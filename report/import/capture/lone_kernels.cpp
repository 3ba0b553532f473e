#include "report/import/capture/lone_kernels.hpp"

#include "base/text.hpp"
#include "report/import/operators/hidden_products.hpp"
#include "report/import/operators/traffic.hpp"
#include "report/model/steps.hpp"

namespace tcwatch {

void LoneKernels::note(const capture::Record& record) {
  if (const auto described = record.as<capture::OperatorRecord>()) operators_[record.id] = *described;
  if (const auto steps = record.as<capture::StepsRecord>())
    std::tie(start_, steps_) = std::tie(record.id, *steps);
  if (const auto launches = record.as<capture::LaunchesRecord>(); launches && start_ != 0)
    later_.emplace(launches->op, launches->name);
}

bool LoneKernels::is_start_up(Id id, const capture::LaunchesRecord& record, std::string_view name) const {
  if (id > start_ || record.later_launches > 0 || later_.contains({record.op, record.name})) return false;
  const KernelName parsed = parse_kernel_name(name);
  if (parsed.work == KernelWork::solver) return true;
  // With one step, a model's first layers run no more often than its initialisation.
  const bool of_model =
      parsed.motion == Motion::gather || parsed.motion == Motion::norm || parsed.work == KernelWork::softmax;
  return parsed.origin == KernelOrigin::pytorch && parsed.role == KernelRole::other &&
         (!of_model || steps_.count > 1);
}

bool LoneKernels::stands_apart(Id owner, const std::function<std::string(Id)>& text) const {
  if (!is_operator(owner)) return false;
  const std::string description = text(operators_.at(owner).description);
  const std::string_view name = std::string_view(description).substr(0, description.find('\n'));
  return may_hide_product(name) && may_hide_product(name, described_arguments(description));
}

void LoneKernels::count(Id id, Id owner, std::size_t op, std::uint64_t launches) {
  if (is_operator(owner) && launches > 0) counted_[id] = {owner, op, launches};
}

void LoneKernels::configure(Id id, const LaunchConfig& config) {
  if (const auto found = counted_.find(id); found != counted_.end()) found->second.config = config;
}

void LoneKernels::finish(Run& run, const std::function<std::string(Id)>& text) const {
  parse_kernel_names(run.ops);
  std::map<Id, std::vector<OperatorCalls::Launches>> by_operator;
  for (const auto& [id, one] : counted_)
    by_operator[one.owner].push_back({&run.ops[one.op], one.config, one.launches});
  std::vector<OperatorCalls> described;
  for (auto& [id, launches] : by_operator) {
    const capture::OperatorRecord& record = operators_.at(id);
    const std::string description = text(record.description);
    OperatorCalls calls{valid_utf8(description.substr(0, description.find('\n'))),
                        described_arguments(description), described_arguments(text(record.results)), 0,
                        std::move(launches)};
    for (const auto& each : calls.launches)
      calls.calls += static_cast<double>(each.count) / std::max(record.launches, 1U);
    charge_traffic(described.emplace_back(std::move(calls)));
  }
  reveal_products(described);
  Source& source = run.sources.front();
  source.sees_operators = !operators_.empty();
  if (steps_.count > 0 && steps_.uncounted == 0) {
    source.steps = {steps_.count};
    if (steps_.count > 1 && steps_.first_ns > 0 && steps_.last_ns > steps_.first_ns &&
        source.kind == SourceKind::live)
      source.steps->wall_time_ns =
          static_cast<std::uint64_t>(steps_.last_ns - steps_.first_ns) / (steps_.count - 1);
  } else if (const std::uint64_t repeats = repeats_of(run.ops); repeats > 1) {
    source.steps = {repeats};
  }
}

}  // namespace tcwatch
