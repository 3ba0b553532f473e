#include "cli/run/options.hpp"

#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "dryrun/settings.hpp"

namespace tcwatch::cli {

std::vector<Option> with_guard_options(std::vector<Option> options) {
  options.insert(
      options.end(),
      {{"--dry-run", Arity::one, "GPU", "Predict for this GPU without using one; writes are diverted"},
       {"--devices", Arity::one, "N", "Give a dry run this many GPUs"},
       {"--allow-write", Arity::many, "DIR",
        "Let a dry run or a trial really write under this folder; repeatable"},
       {"--allow-network", Arity::flag, "", "Let it reach other hosts, to download and to upload"},
       {"--keep-diverted", Arity::flag, "", "Keep the scratch folder with what it wrote"},
       {"COMMAND", Arity::rest, "", "The command and its arguments, after --"}});
  return options;
}

DryRunOptions guard_options(const Arguments& arguments) {
  const std::string devices = arguments.text("--devices");
  if (arguments.has("--devices")) {
    if (!arguments.has("--dry-run")) throw Error("--devices belongs to a dry run; add --dry-run GPU");
    if (const auto count = parse_integer(devices).value_or(0); count < 1 || count > dryrun::kMaxDevices)
      throw Error("--devices takes a whole number from 1 to {}, not '{}'", dryrun::kMaxDevices, devices);
  }
  return {arguments.has("--dry-run") ? &gpus::gpu_named(arguments.text("--dry-run")) : nullptr, devices,
          arguments.list("--allow-write"), arguments.has("--keep-diverted"),
          arguments.has("--allow-network")};
}

std::string output_folder(const Arguments& arguments) {
  const std::string folder = arguments.text("--output", variable("TCWATCH_OUTPUT"));
  const std::string path = std::filesystem::absolute(folder.empty() ? "tcwatch-out" : folder);
  return path.substr(0, std::max<std::size_t>(1, path.find_last_not_of('/') + 1));
}

}  // namespace tcwatch::cli
