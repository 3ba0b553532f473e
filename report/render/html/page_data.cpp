#include "report/render/html/page_data.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/demangle.hpp"
#include "base/format.hpp"
#include "base/json.hpp"
#include "base/sort.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "report/model/describe.hpp"
#include "report/names/kernel_name.hpp"
#include "report/render/html/figures.hpp"
#include "report/render/rows/size_groups.hpp"
#include "report/signals/quantities.hpp"

namespace tcwatch {
namespace {

constexpr std::size_t kLongestName = 90;

// The page's scripts treat a missing field as unknown.
Json without_blanks(std::initializer_list<Json::Member> members) {
  Json kept = Json::object();
  for (const auto& [name, value] : members) {
    if (!value.is_null() && value.text() != R"("")") kept.add(name, value);
  }
  return kept;
}

Json costs_data(const EnumArray<Verdict, double>& costs) {
  Json data = Json::object();
  for (const Verdict verdict : kEnumValues<Verdict>) data.add(name_of(verdict), costs[verdict]);
  return data;
}

Json part_data(const Ledger::Part& part) {
  return {{"name", part.name}, {"verdict", part.verdict}, {"share", part.share}, {"amount", part.amount}};
}

Json sites_data(const std::vector<CallSite>& sites) {
  return Json::list(sites, [](const CallSite& site) { return printable(describe(site)); });
}

// [name, class, share] for each. A report that has only the names gives them equal shares.
Json layers_data(const Op& op) {
  std::vector<LayerShare> layers = op.by_layer;
  if (layers.empty()) {
    for (const std::string& name : op.layers)
      layers.push_back({name, "", 1 / static_cast<double>(op.layers.size())});
  }
  return Json::list(layers, [](const LayerShare& each) {
    return Json::list({printable(each.layer), printable(each.type), each.share});
  });
}

std::string types_text(const Operands<DataType>& types) {
  std::vector<std::string> names;
  for (const DataType type : {types.a, types.b, types.d}) {
    if (type != DataType::unknown && std::ranges::count(names, name_of(type)) == 0)
      names.emplace_back(name_of(type));
  }
  return join(names, ", ");
}

Json facts_data(const Op& op) {
  const auto& aligned = op.pointer_alignment;
  return without_blanks({
      {"Algorithm", op.algorithm},
      {"Compute type", op.compute_type.name()},
      {"Entry point", printable(op.api)},
      {"Epilogue", op.epilogue},
      {"Failed calls", op.failed_calls == 0 ? "" : formatted("{} {}", op.failed_calls, op.failure)},
      {"Inside", printable(join(op.scopes, " < "))},
      {"Math mode", op.math_mode.name()},
      {"Pass", op.phase == Phase::unknown ? "" : name_of(op.phase)},
      {"Pointer alignment",
       aligned.a == 0 ? "" : formatted("A {}, B {}, D {} bytes", aligned.a, aligned.b, aligned.d)},
      {"Workspace", op.workspace_bytes ? formatted("{} bytes", *op.workspace_bytes) : ""},
  });
}

Json source_data(const Source& source, const EnumArray<Verdict, double>& costs) {
  Json setup = Json::list();
  if (source.framework != Framework::none) {
    setup.push(formatted("{} {}", name_of(source.framework), source.framework_version));
  }
  for (const auto& [name, version] : source.libraries) setup.push(formatted("{} {}", name, version));
  for (const auto& [name, value] : source.environment) setup.push(formatted("{}={}", name, value));
  return {{"name", describe(source) + (source.host.empty() ? "" : " on " + source.host)},
          {"path", source.path},
          {"kind", source.kind},
          {"complete", source.complete},
          {"setup", setup},
          {"costs", costs_data(costs)}};
}

Json triage_data(const TriageStep& step) {
  return {{"question", step.question}, {"answer", step.answer}, {"detail", step.detail}};
}

Json sample_data(const std::pair<double, double>& sample) {
  return Json::list({sample.first, sample.second});
}

// Interns repeated values, which makes a large page several times smaller.
class SharedValues {
 public:
  std::size_t place_of(const Json& value) {
    const auto [place, is_new] = places_.try_emplace(value.text(), places_.size());
    if (is_new) values_.push(value);
    return place->second;
  }
  const Json& values() const { return values_; }

 private:
  Json values_ = Json::list();
  std::unordered_map<std::string, std::size_t> places_;
};

class PageData {
 public:
  explicit PageData(const Report& report)
      : report_(report), framework_(framework_of(report)), rows_(report.ops.size()) {
    for (const Op& op : report.ops) ops_.push_back(&op);
    sort_by_key(ops_, [](const Op* op) { return -op->cost.weight; });
    op_places_.reserve(ops_.size());
    for (std::size_t place = 0; place < ops_.size(); ++place) {
      op_places_.emplace(ops_[place]->id, place);
      rows_[ops_[place] - report_.ops.data()].place = place;
    }
    for (const Device& device : report.devices) add_device(device);
  }

  Json whole() {
    // First, since it gathers the names, the traits and the kernels.
    const Json ops = Json::list(ops_, [&](const Op* op) { return op_data(*op); });
    const Summary& summary = report_.summary;
    Json sources = Json::list();
    const auto source_costs = html::costs_by_source(report_);
    for (std::size_t i = 0; i < source_costs.size(); ++i) {
      sources.push(source_data(report_.sources[i], source_costs[i]));
    }
    Json warnings = Json::list(report_.warnings, [](const Warning& one) { return one.message; });
    return {{"ops", ops},
            {"groups", groups_data()},
            {"region", report_.region},
            {"notes", Json::list(notes_on(report_))},
            {"traits", traits_.values()},
            {"kernels", kernels_.values()},
            {"version", version()},
            {"diagnosis", summary.diagnosis},
            {"headline", summary.headline},
            {"predicted", report_.predicted()},
            {"basis", summary.basis},
            {"calls", summary.calls},
            {"failedCalls", summary.failed_calls},
            {"launches", summary.kernel_launches ? launches_text(summary) : ""},
            {"costs", costs_data(report_.ledger.weight_by_verdict)},
            {"partsTitle", report_.ledger.parts_title()},
            {"parts", Json::list(report_.ledger.parts(), part_data)},
            {"gpus", Json::list(gpus_, [&](const GpuModel& gpu) { return gpu_data(gpu); })},
            {"signalNotes", Json::list(report_.signal_notes)},
            {"findings", Json::list(report_.findings, [&](const Finding& one) { return finding_data(one); })},
            {"sources", sources},
            {"signals", Json::list(report_.signals, [&](const Signal& one) { return signal_data(one); })},
            {"triage", Json::list(report_.triage, triage_data)},
            {"warnings", warnings}};
  }

 private:
  struct Row {
    std::size_t place = 0;
    std::string name;
  };

  struct GpuModel {
    std::string name;
    std::size_t first_device;
    int count = 0;
  };

  void add_device(const Device& device) {
    const std::string name = describe(device);
    auto model =
        std::find_if(gpus_.begin(), gpus_.end(), [&](const GpuModel& gpu) { return gpu.name == name; });
    if (model == gpus_.end()) model = gpus_.insert(model, {name, hardware_.size()});
    ++model->count;
    gpu_of_device_.push_back(model - gpus_.begin());
    hardware_.emplace_back(device);
  }

  Json gpu_data(const GpuModel& gpu) const {
    const Hardware& hardware = hardware_[gpu.first_device];
    Json ceilings = Json::list();
    for (const auto& [label, peak, tensor] : html::ceilings_of(hardware, report_)) {
      ceilings.push({{"label", label}, {"peak", peak}, {"tensor", tensor}});
    }
    return {{"name", gpu.name},
            {"count", gpu.count},
            {"bandwidth", hardware.bandwidth()},
            {"ceilings", ceilings}};
  }

  // [what it is, launches, time]
  Json kernel_data(const Kernel& kernel) {
    const auto [name, is_new] = demangled_.try_emplace(kernel.name);
    if (is_new) name->second = printable(demangled(kernel.name));
    const Json identity = {{"name", name->second},
                           {"role", kernel.role},
                           {"tensorCore", kernel.tensor_core},
                           {"instructions", kernel.code ? join(sass::family_names(*kernel.code), ", ") : ""},
                           {"evidence", kernel.evidence}};
    return Json::list({kernels_.place_of(identity), kernel.launches, kernel.estimated_time_ns()});
  }

  std::string name_of_op(const Op& op) const {
    if (op.kind == OpKind::kernel && !op.pooled) return short_kernel_name(main_kernel_name(op), kLongestName);
    const std::string shape = shape_text(op, framework_);
    return shape.empty() ? describe(op, framework_) : formatted("{} {}", name_of(op.kind), shape);
  }

  // What operations that differ only in size have in common.
  Json traits_data(const Op& op) const {
    const Judgement judgement = op.judgement.value_or(Judgement{});
    Json data = {{"types", types_text(op.dtype)},  {"verdict", judgement.verdict},
                 {"evidence", judgement.evidence}, {"note", judgement.note},
                 {"facts", facts_data(op)},        {"sites", sites_data(op.call_sites)}};
    if (op.is_matrix_work()) data.add("matrix", true);
    if (!judgement.causes.empty()) data.add("causes", Json::list(judgement.causes));
    if (!op.layers.empty()) data.add("layers", layers_data(op));
    if (op.device < hardware_.size()) {
      data.add("gpu", gpu_of_device_[op.device]);
      data.add("peak", html::peak_of(op, hardware_[op.device]));
    }
    return data;
  }

  // In the order that page/data.js takes them.
  Json op_data(const Op& op) {
    const Json kernels = Json::list(op.kernels, [&](const Kernel& kernel) { return kernel_data(kernel); });
    const auto bytes = op.bytes_per_call();
    const auto rate = op.flops_per_second();
    Row& row = rows_[&op - report_.ops.data()];
    row.name = name_of_op(op);
    return Json::list(
        {op.id, printable(row.name), traits_.place_of(traits_data(op)),
         op.kind == OpKind::kernel ? op.launches() : op.calls, op.flops(), op.estimated_time_ns(),
         rate ? Json(std::round(*rate)) : Json(),
         bytes ? Json(std::round(op.flops_per_call().value_or(0) / *bytes * 1e3) / 1e3) : Json(), kernels,
         std::round(op.cost.ns), std::round(op.cost.weight)});
  }

  // [name, the places of its operations] for each row that stands for several sizes.
  Json groups_data() const {
    Json data = Json::list();
    for (const auto& group : groups_by_size(ops_)) {
      if (group.size() == 1) continue;
      std::vector<std::string> names;
      names.reserve(group.size());
      Json places = Json::list();
      for (const Op* op : group) {
        const Row& row = rows_[op - report_.ops.data()];
        names.push_back(row.name);
        places.push(row.place);
      }
      data.push(Json::list({printable(with_size_ranges(names)), places}));
    }
    return data;
  }

  Json finding_data(const Finding& finding) const {
    Json ops = Json::list();
    for (const std::string& id : finding.ops) {
      if (const auto place = op_places_.find(id); place != op_places_.end()) ops.push(place->second);
    }
    return {{"id", finding.id},
            {"cause", finding.cause},
            {"verdict", finding.verdict},
            {"prominent", finding.is_prominent()},
            {"message", finding.message},
            {"fix", finding.fix},
            {"risk", finding.risk},
            {"calls", finding.calls},
            {"cost", finding.share ? Json(*finding.share * report_.ledger.matrix_weight()) : Json()},
            {"share", finding.share},
            {"saving", finding.estimated_saving_ns ? gain_text(report_, finding) : ""},
            {"snippet", finding.snippet ? pasteable(*finding.snippet) : ""},
            {"layers", Json::list(finding.layers, printable)},
            {"sites", sites_data(finding.call_sites)},
            {"ops", ops}};
  }

  Json signal_data(const Signal& signal) const {
    std::string device;
    if (signal.device && *signal.device < report_.devices.size()) {
      device = describe(report_.devices[*signal.device]);
      if (report_.devices.size() > 1) device += formatted(" (device {})", *signal.device);
    }
    return without_blanks({{"name", signal_label(signal)},
                           {"value", signal.value},
                           {"unit", signal.unit},
                           {"source", signal.source},
                           {"scope", signal.scope},
                           {"basis", signal.basis},
                           {"definition", signal.definition},
                           {"limitedBy", signal.limited_by},
                           {"window", signal.window_ns},
                           {"device", device},
                           {"kernel", printable(short_kernel_name(signal.kernel, kLongestName))},
                           {"samples", Json::list(html::plotted_samples(signal), sample_data)}});
  }

  const Report& report_;
  Framework framework_;
  std::vector<Row> rows_;       // in the report's order
  std::vector<const Op*> ops_;  // costliest first
  std::unordered_map<std::string_view, std::size_t> op_places_;
  std::vector<Hardware> hardware_;  // by device
  std::vector<std::ptrdiff_t> gpu_of_device_;
  std::vector<GpuModel> gpus_;
  SharedValues traits_;
  SharedValues kernels_;
  std::unordered_map<std::string_view, std::string> demangled_;
};

}  // namespace

std::string page_data(const Report& report) {
  return PageData(report).whole().text();
}

}  // namespace tcwatch
