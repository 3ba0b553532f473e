#include "capture/host/settings.hpp"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "base/format.hpp"
#include "base/text.hpp"
#include "capture/host/loader.hpp"

namespace tcwatch::host {
namespace {

constexpr std::array kRecordedVariables{
    "NVIDIA_TF32_OVERRIDE",
    "CUBLAS_EMULATE_DOUBLE_PRECISION",
    "CUBLAS_EMULATE_SINGLE_PRECISION",
    "CUBLAS_EMULATION_STRATEGY",
    "CUBLAS_WORKSPACE_CONFIG",
    "CUBLASLT_WORKSPACE_SIZE",
    "CUDA_FORCE_PTX_JIT",
    "CUDA_LAUNCH_BLOCKING",
    "CUDA_MODULE_LOADING",
    "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE",
    "CUDA_VISIBLE_DEVICES",
    "CUDNN_CONV_WSCAP_DBG",
    "CUPY_TF32",
    "JAX_DEFAULT_MATMUL_PRECISION",
    "TCWATCH_TRACE",
    "TF_CUDNN_WORKSPACE_LIMIT_IN_MB",
    "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE",
    "TORCH_BLAS_PREFER_CUBLASLT",
    "TORCH_CUDNN_V8_API_DISABLED",
    "TRITON_F32_DEFAULT",
};

constinit std::array<char, PATH_MAX> start_folder{};

std::string complaint(const char* name, std::string_view advice) {
  return formatted("{}={} is not understood: {}.", name, printable(shortened(variable(name), 40)), advice);
}

bool read_switch(const char* name, Settings& settings) {
  const std::string value = to_lower(trim(variable(name)));
  if (value == "1" || value == "true" || value == "yes" || value == "on") return true;
  if (!value.empty() && value != "0" && value != "false" && value != "no" && value != "off") {
    settings.complaints.push_back(complaint(name, "set it to 1 or 0; using 0"));
  }
  return false;
}

Trace read_trace(Settings& settings) {
  const std::string value = to_lower(trim(variable("TCWATCH_TRACE")));
  const auto trace = parse_enum<Trace>(value);
  if (!trace && !value.empty()) {
    settings.complaints.push_back(
        complaint("TCWATCH_TRACE", "set it to sampled, full, kernels, calls or off; using sampled"));
  }
  return trace.value_or(Trace::sampled);
}

}  // namespace

void note_start_folder() {
  if (getcwd(start_folder.data(), start_folder.size()) == nullptr) start_folder[0] = '\0';
}

std::string absolute(const std::string& path) {
  // Another library's constructor may call a hook before the shim's own has run.
  if (start_folder[0] == '\0') note_start_folder();
  return path.starts_with('/') || start_folder[0] == '\0' ? path : start_folder.data() + ("/" + path);
}

Settings read_settings() {
  Settings settings;
  const std::string_view output = variable("TCWATCH_OUTPUT");
  settings.output = absolute(std::string(output.empty() ? "tcwatch-out" : output));
  while (settings.output.size() > 1 && settings.output.ends_with('/')) settings.output.pop_back();
  settings.trace = read_trace(settings);
  settings.quiet = read_switch("TCWATCH_QUIET", settings);
  settings.nvtx = read_switch("TCWATCH_NVTX", settings);
  settings.pauses = read_switch("TCWATCH_PAUSES", settings);
  read_switch("TCWATCH_OPERATORS", settings);  // for its warning only: the Python package acts on it
  return settings;
}

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void set_variable(const char* name, const std::string& value) {
  // The C library's own: bash defines another, which must not run before its main().
  Import<int(const char*, const char*, int)>(Scope{.global_first = true}, "setenv")(name, value.c_str(), 1);
}

void unset_variable(const char* name) {
  Import<int(const char*)>(Scope{.global_first = true}, "unsetenv")(name);
}

std::vector<std::pair<std::string, std::string>> variables_that_bear_on_the_result() {
  std::vector<std::pair<std::string, std::string>> found;
  for (const char* name : kRecordedVariables) {
    if (!variable(name).empty()) found.emplace_back(name, variable(name));
  }
  return found;
}

}  // namespace tcwatch::host
