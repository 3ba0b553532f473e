#include "capture/host/job.hpp"

#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <chrono>
#include <climits>
#include <ctime>
#include <filesystem>

#include "base/format.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "capture/host/settings.hpp"

namespace tcwatch::host {
namespace {

constexpr const char* kJobVariable = "TCWATCH_JOB";
// Part of the job's name if a rank chose that name itself, so that the other ranks did not inherit it.
constexpr std::string_view kRankMark = "-rank";

// Launchers nest, so the innermost comes first.
constexpr std::array kRankVariables{"RANK",     "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                    "PMI_RANK", "MV2_COMM_WORLD_RANK",  "SLURM_PROCID"};

// Equal in all the ranks of one launch.
constexpr std::array kLaunchVariables{"MASTER_ADDR",          "MASTER_PORT",    "WORLD_SIZE",
                                      "TORCHELASTIC_RUN_ID",  "PMIX_NAMESPACE", "PMI_SIZE",
                                      "OMPI_COMM_WORLD_SIZE", "SLURM_JOB_ID",   "SLURM_STEP_ID"};

// These outlive a job and start many, so their children must not inherit one job name.
constexpr std::array<std::string_view, 7> kShells{"sh", "bash", "dash", "zsh", "ksh", "fish", "tcsh"};
constexpr std::array<std::string_view, 8> kServers{"tmux", "screen",      "sshd", "su",
                                                   "tini", "docker-init", "sudo", "systemd"};

// A rank that first uses its GPU this long after another belongs to a later launch.
constexpr std::time_t kLaunchWindowSeconds = 1800;

bool outlives_jobs(std::span<char*> arguments) {
  if (arguments.empty()) return false;
  std::string_view program = arguments.front();
  if (program.starts_with('-')) return true;  // a login shell
  program = base_name(program);
  const bool only_options =
      std::ranges::all_of(arguments.subspan(1), [](char* word) { return *word == '-'; });
  return std::ranges::count(kServers, program) > 0 ||
         (only_options && std::ranges::count(kShells, program) > 0);
}

std::string link_text(const std::string& path) {
  std::array<char, 256> text{};
  return readlink(path.c_str(), text.data(), text.size() - 1) > 0 ? text.data() : "";
}

// Symbolic links are made atomically, content and all, even over NFS. Returns what the link holds.
std::string claim(const std::string& path, const std::string& job) {
  return symlink(job.c_str(), path.c_str()) == 0 ? job : link_text(path);
}

// A step is one srun. In an interactive one, the user starts job after job.
std::string slurm_step() {
  const std::string_view job = variable("SLURM_JOB_ID"), step = variable("SLURM_STEP_ID");
  if (job.empty() || step.empty() || !variable("SLURM_PTY_PORT").empty()) return "";
  const std::string_view restart = variable("SLURM_RESTART_COUNT");
  return formatted("slurm-{}.{}{}{}", job, step, restart.empty() ? "" : "-", restart);
}

// Tells the parts of one launch apart. Any one variable may be inherited, and the same in all of them.
std::string own_part() {
  std::string part(variable("NODE_RANK"));
  for (const char* name : kRankVariables) part += formatted(",{}", variable(name));
  return stable_digest(part);
}

// Launches with equal variables are numbered. The link DIGEST-N holds the run id of launch N, and DIGEST-N.R
// the job that is its rank R. A process joins the latest launch, unless another job has its rank there.
std::string agree_with_other_ranks(const std::string& folder, const std::string& job) {
  std::string launch = slurm_step();
  if (launch.empty()) {
    for (const char* name : kLaunchVariables) launch += formatted("{}\n", variable(name));
  }
  const std::string links = folder + "/.ranks";
  std::error_code no_agreement;
  std::filesystem::create_directories(links, no_agreement);
  const auto entry = [&](int number) { return formatted("{}/{}-{}", links, stable_digest(launch), number); };
  int number = 0;
  while (!link_text(entry(number + 1)).empty()) ++number;
  for (;; ++number) {
    std::string launch_id = claim(entry(number), job);
    const std::string rank_link = formatted("{}.{}", entry(number), own_part());
    struct stat status{};
    if (launch_id.empty() || lstat(entry(number).c_str(), &status) != 0) return job;
    const bool open = launch_id == job || std::time(nullptr) - status.st_mtime < kLaunchWindowSeconds;
    const std::string rank_owner = open ? claim(rank_link, job) : link_text(rank_link);
    if (rank_owner == job || launch_id == job) return launch_id;
    if (open && rank_owner.empty()) return job;
  }
}

}  // namespace

std::optional<int> rank() {
  for (const char* name : kRankVariables) {
    const auto value = parse_integer(variable(name));
    if (value && *value >= 0 && *value <= INT_MAX) return static_cast<int>(*value);
  }
  return std::nullopt;
}

bool is_one_of_several() {
  return rank() || !variable("NODE_RANK").empty();
}

std::string unique_name() {
  using namespace std::chrono;
  const auto now = system_clock::now();
  const auto today = floor<days>(now);
  const year_month_day date(today);
  const hh_mm_ss time(floor<seconds>(now - today));
  auto salt = static_cast<std::uint32_t>(now.time_since_epoch().count());
  if (getrandom(&salt, sizeof salt, GRND_NONBLOCK) < 0) salt ^= static_cast<std::uint32_t>(getpid());
  return formatted("{}{:02}{:02}-{:02}{:02}{:02}-{:08x}", int{date.year()}, unsigned{date.month()},
                   unsigned{date.day()}, time.hours().count(), time.minutes().count(), time.seconds().count(),
                   salt);
}

std::string capture_name(int pid) {
  std::string machine = host_name();
  std::ranges::replace_if(machine, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
  const auto own_rank = rank();
  return formatted("{}-{}{}{}", unique_name(), machine, own_rank ? formatted("-rank{}", *own_rank) : "",
                   capture_suffix(pid));
}

std::string capture_suffix(int pid) {
  return formatted("-pid{}.tcw", pid);
}

void name_job(std::span<char*> arguments) {
  if (variable(kJobVariable).empty() && variable("TCWATCH_RUN_ID").empty() && !outlives_jobs(arguments)) {
    const auto own_rank = rank();
    set_variable(kJobVariable, unique_name() + (own_rank ? formatted("{}{}", kRankMark, *own_rank) : ""));
  }
}

std::string run_id(const std::string& folder) {
  if (const std::string_view given = variable("TCWATCH_RUN_ID"); !given.empty()) return std::string(given);
  if (std::string step = slurm_step(); !step.empty()) return step;
  const std::string job =
      variable(kJobVariable).empty() ? unique_name() : std::string(variable(kJobVariable));
  const std::string_view world = variable("WORLD_SIZE");
  const bool one_launcher =
      !world.empty() && world == variable("LOCAL_WORLD_SIZE") && !contains(job, kRankMark);
  return rank() && world != "1" && !one_launcher ? agree_with_other_ranks(folder, job) : job;
}

std::string new_run_id(const std::string& folder) {
  if (const std::string_view given = variable("TCWATCH_RUN_ID"); !given.empty()) return std::string(given);
  return is_one_of_several() ? agree_with_other_ranks(folder, unique_name()) : unique_name();
}

}  // namespace tcwatch::host
