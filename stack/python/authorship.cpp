#include "stack/python/authorship.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/text.hpp"
#include "stack/python/installed.hpp"

namespace tcwatch::stack {
namespace {

// Packages that run a model, as opposed to those that define one.
constexpr auto kFrameworkPackages = std::to_array<std::string_view>({"accelerate",
                                                                     "apex",
                                                                     "bitsandbytes",
                                                                     "cudnn",
                                                                     "cupy",
                                                                     "cupy_backends",
                                                                     "cupyx",
                                                                     "deepspeed",
                                                                     "einops",
                                                                     "flash_attn",
                                                                     "flax",
                                                                     "functorch",
                                                                     "jax",
                                                                     "jaxlib",
                                                                     "keras",
                                                                     "lightning",
                                                                     "lightning_fabric",
                                                                     "numpy",
                                                                     "onnxruntime",
                                                                     "opt_einsum",
                                                                     "pytorch_lightning",
                                                                     "tensorflow",
                                                                     "tf_keras",
                                                                     "torch",
                                                                     "torchao",
                                                                     "transformer_engine",
                                                                     "triton",
                                                                     "xformers"});
constexpr std::string_view kSiteFolders[] = {"/site-packages/", "/dist-packages/"};
constexpr std::string_view kTypedByTheUser[] = {"<stdin>", "<ipython-input", "<python-input"};

std::string_view top_level_name(std::string_view path) {
  return path.substr(0, path.find_first_of("/,"));
}

// Inductor names its modules "c" and 51 characters of a digest, wherever its cache is.
bool is_inductors(std::string_view file) {
  constexpr std::size_t kDigestEnd = 52;
  const auto name = file.substr(file.rfind('/') + 1);
  return name.starts_with('c') && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz234567") == kDigestEnd;
}

bool is_generated(std::string_view name) {
  return is_inductors(name) || name.starts_with("__autograph_generated_file");
}

bool in_standard_library(std::string_view file) {
  return contains(file, "/lib/python3") || contains(file, "/lib64/python3");
}

// The few lines that an installer writes to start a command.
bool is_launcher(std::string_view folder, std::string_view name) {
  return folder.ends_with("/bin/") && !contains(name, ".");
}

std::string package_of(std::string_view file) {
  for (const auto mark : kSiteFolders) {
    const auto at = file.rfind(mark);
    if (at == std::string_view::npos || !file.ends_with(".py")) continue;
    const auto parts = split(file.substr(at + mark.size(), file.rfind('.') - at - mark.size()), '/');
    if (parts[0] == "torch" || parts[0].starts_with('_')) return {};
    return parts.size() > 1 && !parts[1].starts_with('_') ? formatted("{}.{}", parts[0], parts[1])
                                                          : std::string(parts[0]);
  }
  return {};
}

// pip and uv note the folder that they installed from (PEP 610). Conda's packages keep their builder's note.
std::vector<std::string> locally_installed(const std::string& site) {
  std::vector<std::string> names;
  for (const auto& distribution : distributions_in(site)) {
    const auto note = [&](std::string_view name) {
      return contents_of(formatted("{}{}/{}", site, distribution, name));
    };
    if (!contains(note("direct_url.json"), "\"dir_info\"") || trim(note("INSTALLER")) == "conda") continue;
    const auto record = note("RECORD");
    for (const auto line : split(record, '\n')) {
      if (names.empty() || names.back() != top_level_name(line)) names.emplace_back(top_level_name(line));
    }
  }
  return names;
}

}  // namespace

void Authorship::add_framework_folder(std::string folder) {
  if (std::ranges::count(framework_folders_, folder) > 0) return;
  framework_folders_.push_back(std::move(folder));
  origins_.clear();
}

const Origin& Authorship::origin_of(const std::string& file) {
  constexpr std::size_t kMostFiles = 16384;
  if (const auto known = origins_.find(file); known != origins_.end()) return known->second;
  if (origins_.size() >= kMostFiles) origins_.clear();
  return origins_[file] = {of(file), package_of(file), is_inductors(file)};
}

Author Authorship::of_installed(std::string_view site, std::string_view path) {
  const auto package = top_level_name(path);
  if (std::ranges::count(kFrameworkPackages, package) > 0) return Author::framework;
  auto local = local_packages_.find(site);
  if (local == local_packages_.end())
    local = local_packages_.emplace(site, locally_installed(std::string(site))).first;
  return std::ranges::count(local->second, package) > 0 ? Author::user : Author::library;
}

Author Authorship::of(std::string_view file) {
  if (std::ranges::any_of(kTypedByTheUser, [&](auto start) { return file.starts_with(start); }))
    return Author::user;
  // Both `python -c` and code that a library builds with exec.
  if (file == "<string>") return Author::unnamed;
  const auto folder = file.substr(0, file.rfind('/') + 1);
  const auto name = file.substr(folder.size());
  if (file.starts_with('<') || is_generated(name) || is_launcher(folder, name)) return Author::machinery;
  if ((folder.ends_with("/tcwatch/") && name.starts_with('_')) || folder.ends_with("/tcwatch/_fixes/") ||
      name == "tcwatch_fixes.py")
    return Author::machinery;
  for (const auto mark : kSiteFolders) {
    if (const auto at = file.rfind(mark); at != std::string_view::npos) {
      return of_installed(file.substr(0, at + mark.size()), file.substr(at + mark.size()));
    }
  }
  if (in_standard_library(file)) return Author::machinery;
  const bool framework =
      std::ranges::any_of(framework_folders_, [&](auto& known) { return file.starts_with(known); });
  return framework ? Author::framework : Author::user;
}

}  // namespace tcwatch::stack
