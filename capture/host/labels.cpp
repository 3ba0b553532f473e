#include "capture/host/labels.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "capture/host/settings.hpp"

namespace tcwatch::host {
namespace {

constexpr std::size_t kLongestLabel = 1024, kMostLabels = 64;

bool needs_escape(char c) {
  return c == ',' || c == '\\';
}

std::vector<std::string> listed_labels(std::string_view text) {
  std::vector<std::string> labels(1);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == ',') {
      labels.emplace_back();
      continue;
    }
    if (text[at] == '\\' && at + 1 < text.size() && needs_escape(text[at + 1])) ++at;
    labels.back() += text[at];
  }
  std::erase_if(labels, [](const std::string& label) { return trim(label).empty(); });
  return labels;
}

// Where Kubernetes' own clients look for it.
std::string pod_namespace() try {
  if (const std::string_view given = variable("POD_NAMESPACE"); !given.empty()) return std::string(given);
  return std::string(
      trim(read_file("/var/run/secrets/kubernetes.io/serviceaccount/namespace", kLongestLabel)));
} catch (const Error&) {
  return "";
}

std::map<std::string, std::string> scheduler_labels() {
  std::map<std::string, std::string> labels;
  labels["slurm_job"] = variable("SLURM_JOB_ID");
  labels["slurm_name"] = variable("SLURM_JOB_NAME");
  labels["slurm_user"] = variable("SLURM_JOB_USER");
  labels["slurm_account"] = variable("SLURM_JOB_ACCOUNT");
  if (variable("KUBERNETES_SERVICE_HOST").empty()) return labels;
  const std::string_view pod = variable(variable("POD_NAME").empty() ? "HOSTNAME" : "POD_NAME");
  labels["k8s_pod"] = pod.empty() ? host_name() : pod;
  labels["k8s_namespace"] = pod_namespace();
  return labels;
}

}  // namespace

std::string label_fault(std::string_view label) {
  if (!contains(label, "=") || trim(label).starts_with('=')) return "write KEY=VALUE, such as team=vision";
  return label.size() > kLongestLabel ? formatted("a label has at most {} bytes", kLongestLabel) : "";
}

std::string with_label(std::string_view labels, std::string_view label) {
  std::vector<std::string> all = listed_labels(labels);
  all.emplace_back(label);
  for (std::string& each : all) {
    for (std::size_t at = 0; at < each.size(); ++at) {
      if (needs_escape(each[at])) each.insert(at++, 1, '\\');
    }
  }
  return join(all, ",");
}

std::map<std::string, std::string> read_labels(std::vector<std::string>& complaints) {
  std::map<std::string, std::string> labels = scheduler_labels();
  std::size_t given = 0;
  for (const std::string_view label : listed_labels(variable(kLabelsVariable))) {
    const bool too_many = ++given > kMostLabels;
    const std::string fault = too_many ? formatted("a run has at most {}", kMostLabels) : label_fault(label);
    if (fault.empty()) {
      labels[std::string(trim(label.substr(0, label.find('='))))] = label.substr(label.find('=') + 1);
    } else {
      complaints.push_back(
          formatted("{} has '{}', which is left out: {}.", kLabelsVariable, shortened(label, 40), fault));
    }
    if (too_many) break;
  }
  std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
  for (auto& [key, value] : labels) value = shortened(value, kLongestLabel);
  return labels;
}

}  // namespace tcwatch::host
