#include "cli/run/dry_run.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/installation.hpp"
#include "cli/terminal.hpp"
#include "dryrun/guard/kernel/landlock.hpp"
#include "dryrun/guard/overlay/network.hpp"
#include "dryrun/settings.hpp"

namespace tcwatch::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostFilesShown = 20;

// These caches hold autotuning results and code built for the simulated GPU, so they stay private even under
// an allowed folder. Other caches are read where they are, and their writes are diverted.
constexpr std::array kCacheFolders{"TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "PYTORCH_KERNEL_CACHE_PATH",
                                   "CUDA_CACHE_PATH", "CUPY_CACHE_DIR"};
constexpr std::array kRemoteCacheSwitches{
    "TORCHINDUCTOR_AUTOTUNE_REMOTE_CACHE", "TORCHINDUCTOR_BUNDLED_AUTOTUNE_REMOTE_CACHE",
    "TORCHINDUCTOR_FX_GRAPH_REMOTE_CACHE", "TORCHINDUCTOR_AUTOGRAD_REMOTE_CACHE",
    "TORCH_DYNAMO_AUTOMATIC_DYNAMIC_REMOTE_PGO"};

// A proxy on this machine would pass requests on to other hosts.
constexpr std::array kOffline =
    std::to_array<std::pair<const char*, const char*>>({{"HF_HUB_OFFLINE", "1"},
                                                        {"HF_DATASETS_OFFLINE", "1"},
                                                        {"WANDB_MODE", "disabled"},
                                                        {"no_proxy", "*"},
                                                        {"NO_PROXY", "*"},
                                                        {"http_proxy", ""},
                                                        {"HTTP_PROXY", ""},
                                                        {"https_proxy", ""},
                                                        {"HTTPS_PROXY", ""},
                                                        {"all_proxy", ""},
                                                        {"ALL_PROXY", ""}});

DryRunOptions with_real_folders(DryRunOptions options) {
  for (std::string& folder : options.allowed_folders) {
    std::error_code error;
    fs::create_directories(folder, error);
    if (error) throw Error("--allow-write takes a folder, and cannot use '{}': {}", folder, error.message());
    folder = fs::canonical(folder);
  }
  return options;
}

guard::Overlay new_overlay(const std::string& scratch, const DryRunOptions& options) {
  if (guard::View::lay_out(scratch, options.allowed_folders) != 0 ||
      (!options.allow_network && guard::Network(scratch).close() != 0)) {
    throw Error("cannot write to {}: {}; set TMPDIR to a writable folder", scratch, last_system_error());
  }
  return guard::Overlay(scratch);
}

std::string line_for(const guard::Diverted& file, const std::string& working_folder) {
  const bool is_near = file.path.starts_with(working_folder + '/');
  return formatted("{}  {}", name_of(file.change),
                   printable(is_near ? file.path.substr(working_folder.size() + 1) : file.path));
}

}  // namespace

DryRun::DryRun(DryRunOptions options)
    : options_(with_real_folders(std::move(options))),
      gaps_{.writes = !guard::landlock_covers_all_writes(), .network = !options_.allow_network},
      supervisor_(new_overlay(scratch_.path(), options_), gaps_) {
  fs::create_directory(capture_folder());
  fs::create_directory(live_folder());
  if (options_.keep_scratch) scratch_.keep();
}

std::string notice_of(const DryRunOptions& options) {
  std::string text = options.gpu == nullptr
                         ? "trial runs, which are stopped after a few steps."
                         : formatted("dry run for {}. No real GPU is touched, and most values are made up.",
                                     options.gpu->name);
  text += "\nWrites, renames and deletions are diverted to a scratch folder";
  const auto folders = with_real_folders(options).allowed_folders;
  if (!folders.empty()) text += ", except under " + join(folders, ", ");
  return text + (options.allow_network
                     ? ".\nThe network is open: experiment trackers log, and uploads are made."
                     : ".\nNo other host is reached, and the Hugging Face hub and W&B are offline "
                       "(--allow-network lifts that).");
}

std::vector<std::string> DryRun::set_up(Environment& environment, const std::string& libraries,
                                        const std::string& shim) const {
  const std::string folder = libraries + "/tcwatch";
  std::vector preloaded{shim, installed(folder + "/libtcwatch-guard.so")};
  std::string search = variable("LD_LIBRARY_PATH");
  if (options_.gpu != nullptr) {
    preloaded.insert(preloaded.begin() + 1, installed(folder + "/libcuda.so.1"));
    search = search.empty() ? folder : folder + ':' + search;
    set_up_null_device(environment, folder);
  }
  if (!search.empty())
    environment.set("LD_LIBRARY_PATH", guard::Overlay(scratch_.path()).library_path(search));
  environment.set("TCWATCH_OUTPUT", capture_folder());
  environment.set(guard::kScratchVariable, scratch_.path());
  environment.set(guard::kPreloadVariable, join(preloaded, ":"));
  for (const char* name : kRemoteCacheSwitches) environment.set(name, "0");
  for (const auto& [name, value] : kOffline) {
    if (!options_.allow_network) environment.set(name, value);
  }
  return preloaded;
}

void DryRun::set_up_null_device(Environment& environment, const std::string& folder) const {
  environment.set(dryrun::kGpuVariable, std::string(options_.gpu->id));
  if (!options_.devices.empty()) environment.set(dryrun::kDevicesVariable, options_.devices);
  environment.set("TRITON_LIBCUDA_PATH", folder);
  for (const char* name : kCacheFolders) {
    const std::string cache = formatted("{}/caches/{}", scratch_.path(), to_lower(name));
    fs::create_directories(cache);
    environment.set(name, cache);
  }
  // At exit PyTorch waits 10 s for an autograd thread, which dryrun/device/autograd_exit.cpp may have
  // blocked.
  environment.set("TORCH_AUTOGRAD_SHUTDOWN_WAIT_LIMIT", "1");
}

void DryRun::confine_this_process(const std::string& program) const {
  std::vector writable = options_.allowed_folders;
  writable.push_back(scratch_.path());
  guard::restrict_writes(writable);
  if (supervisor_.submit()) return;
  guard::record_gaps(scratch_.path(), gaps_);
  if (gaps_.writes || gaps_.network) {
    tell(
        formatted("this kernel cannot hand system calls to tcwatch, so a dynamically linked program that "
                  "bypasses the C library can still {}.",
                  gaps_.writes ? "change your files" : "reach other hosts"));
    if (guard::runs_unguarded(guard::search_path(program.c_str())) && !guard::close_gaps(gaps_))
      throw Error("{} is statically linked, and this kernel cannot confine it", program);
  }
}

std::string DryRun::refused_hosts(bool command_failed) const {
  const std::vector<std::string> hosts = guard::Network(scratch_.path()).refused();
  if (hosts.empty()) {
    return command_failed && !options_.allow_network
               ? "if the job failed for want of a download, add --allow-network"
               : "";
  }
  return formatted("the {} refused connections to {}. --allow-network lets them through, uploads included",
                   options_.gpu != nullptr ? "dry run" : "trial", printable(first_few(hosts)));
}

void DryRun::deliver_captures(const std::string& output_folder) const {
  std::error_code reported_by_the_write;
  fs::create_directories(output_folder, reported_by_the_write);
  // A job may give its parts subfolders of TCWATCH_OUTPUT.
  for (const auto& file : fs::recursive_directory_iterator(capture_folder())) {
    if (file.path().filename().string().starts_with('.') || !file.is_regular_file()) continue;
    const fs::path target = output_folder / file.path().lexically_relative(capture_folder());
    fs::create_directories(target.parent_path(), reported_by_the_write);
    replace_file(target, read_file(file.path(), SIZE_MAX));
  }
}

std::string DryRun::diverted_files(const std::string& list_file) const {
  std::error_code ignored;
  const std::string working_folder = fs::current_path(ignored);
  std::vector<std::string> lines;
  for (const guard::Diverted& file : guard::View(scratch_.path()).diverted()) {
    if (!contains(file.path, "/__pycache__/")) lines.push_back(line_for(file, working_folder));
  }
  const std::string kept = "diverted copies are kept in " + diverted_folder();
  if (lines.empty()) return options_.keep_scratch ? kept : "";

  const std::size_t count = lines.size();
  if (count > kMostFilesShown) {
    replace_file(list_file, join(lines, "\n") + '\n');
    lines.resize(kMostFilesShown);
    lines.push_back(formatted("and {} more, listed in {}", count - kMostFilesShown, list_file));
  }
  if (options_.keep_scratch) lines.push_back(kept);
  return formatted(
      "the dry run diverted {}{} (--allow-write DIR lets writes through):\n{}", counted(count, "file"),
      guard::recorded_gaps(scratch_.path()).writes ? "" : "; the real ones are untouched", join(lines, "\n"));
}

}  // namespace tcwatch::cli
