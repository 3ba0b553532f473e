#include "stack/framework/frameworks.hpp"

#include <algorithm>
#include <array>

#include "base/path.hpp"
#include "base/text.hpp"
#include "stack/python/installed.hpp"

namespace tcwatch::stack {
namespace {

using Words = std::array<std::string_view, 5>;

struct Framework {
  std::string_view name;
  Words libraries;      // how a library's name begins, or with a slash, a part of its folder
  Words distributions;  // how the name of its .dist-info folder begins
};

constexpr Framework kFrameworks[] = {
    {kPyTorch, {"libtorch_", "libtorch.", "libc10"}, {"torch-"}},
    {"jax", {"/jaxlib/", "/jax_plugins/", "/jax_cuda12_plugin/", "/jax_cuda13_plugin/"}, {"jaxlib-"}},
    {"tensorflow",
     {"libtensorflow", "_pywrap_tensorflow", "lib_pywrap_tensorflow"},
     {"tensorflow-", "tensorflow_gpu-", "tf_nightly-"}},
    {"cupy", {"/cupy_backends/", "/cupy/_core/", "/cupy/cuda/", "/cupy/cublas."}, {"cupy-", "cupy_cuda"}},
    {"onnxruntime", {"libonnxruntime", "onnxruntime_pybind11"}, {"onnxruntime-", "onnxruntime_gpu-"}},
};

const Framework* find_by_library(std::string_view path) {
  const auto name = base_name(path);
  const auto marks = [&](std::string_view mark) {
    return !mark.empty() && (mark.front() == '/' ? contains(path, mark) : name.starts_with(mark));
  };
  const auto* found = std::ranges::find_if(
      kFrameworks, [&](auto& known) { return std::ranges::any_of(known.libraries, marks); });
  return found != std::end(kFrameworks) ? found : nullptr;
}

std::string parent_of(const std::string& path) {
  return path.substr(0, path.rfind('/'));
}

// Source builds and the C++ distribution have no .dist-info. Theirs is beside the folder of libraries.
std::string pytorch_version(const std::string& root) {
  constexpr std::string_view kAssignment = "__version__ = ";
  const auto module = contents_of(root + "/version.py");
  for (const auto line : split(module, '\n')) {
    if (!line.starts_with(kAssignment)) continue;
    const auto quoted = trim(line.substr(kAssignment.size()));
    if (quoted.size() > 2) return std::string(quoted.substr(1, quoted.size() - 2));
  }
  return std::string(trim(contents_of(root + "/build-version")));
}

std::string distribution_version(const Framework& framework, const std::string& folder) {
  for (const std::string_view name : distributions_in(folder)) {
    if (std::ranges::none_of(framework.distributions,
                             [&](auto start) { return !start.empty() && name.starts_with(start); }))
      continue;
    const auto stem = name.substr(0, name.rfind('.'));
    return std::string(stem.substr(stem.find('-') + 1));
  }
  return {};
}

}  // namespace

std::string_view framework_of(std::string_view library_path) {
  const auto* framework = find_by_library(library_path);
  return framework != nullptr ? framework->name : std::string_view();
}

std::string framework_version(const std::string& library_path) {
  constexpr int kDeepestLibrary = 4;
  const auto* framework = find_by_library(library_path);
  if (framework == nullptr) return {};
  auto folder = parent_of(parent_of(library_path));
  auto version = framework->name == kPyTorch ? pytorch_version(folder) : "";
  for (int depth = 0; version.empty() && !folder.empty() && depth < kDeepestLibrary; ++depth) {
    version = distribution_version(*framework, folder);
    folder = parent_of(folder);
  }
  return version;
}

}  // namespace tcwatch::stack
