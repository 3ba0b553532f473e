#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "gpus/catalogue.hpp"
#include "report/names/kernel_name.hpp"
#include "report/scan/render.hpp"

namespace tcwatch::scan {
namespace {

using sass::Fit;

constexpr std::size_t kKernelsShown = 12;

struct FitWords {
  std::string_view headline;
  Ink ink;
  std::string_view consequence;
};
constexpr EnumArray<Fit, FitWords> kFitWords{{{
    {"native code", Ink::green, ""},
    {"older compatible code", Ink::yellow, "runs, but cannot use instructions that are newer than its build"},
    {"PTX to compile", Ink::yellow,
     "compiled at first use, with only the instructions of the PTX's generation"},
    {"nothing", Ink::red, "a launch fails with \"no kernel image is available for execution on the device\""},
}}};

std::string number(std::uint64_t count) {
  const auto text = counted(count, "");
  return text.substr(0, text.find(' '));
}

std::string families_text(const ArchitectureTotal& total) {
  std::vector<std::string> parts;
  for (const auto family : kEnumValues<sass::Family>) {
    const auto kernels = total.kernels_by_family[family];
    if (kernels > 0) parts.push_back(formatted("{} {}", name_of(family), number(kernels)));
  }
  if (total.tally.unknown > 0) parts.push_back(formatted("unknown {}", number(total.tally.unknown)));
  return join(parts, ", ");
}

std::string architectures_text(const Audit& audit) {
  const auto row = [](auto architecture, auto kernels, auto tensor_core, auto families) {
    return "  " +
           std::string(
               trim(formatted("{:<12} {:>8} {:>12}  {}", architecture, kernels, tensor_core, families))) +
           '\n';
  };
  std::string text = audit.machine_code.empty()
                         ? "  No machine code.\n"
                         : row("Machine code", "Kernels", "Tensor Core", "Kernels by instruction");
  for (const auto& total : audit.machine_code) {
    const auto& tally = total.tally;
    const bool unread = tally.kernels > 0 && tally.unknown == tally.kernels;
    text += row(sass::architecture_name(total.architecture), number(tally.kernels),
                unread ? "?" : number(tally.tensor_core), families_text(total));
  }
  return text + formatted("  PTX: {}\n", audit.ptx.empty() ? "none" : join(audit.ptx, ", "));
}

std::string share_text(Fit fit, const Outlook::Share& share) {
  const auto& tally = share.tally;
  const auto& words = kFitWords[fit];
  auto text = formatted("    {}: {} {} {}", words.headline, counted(tally.kernels, "kernel"),
                        fit == Fit::nothing ? "built only for" : "from", join(share.builds, ", "));
  if (fit != Fit::nothing && tally.unknown < tally.kernels) {
    text += formatted("; {} with Tensor Core instructions", number(tally.tensor_core));
  }
  if (fit != Fit::nothing && tally.unknown > 0) text += formatted("; {} unknown", number(tally.unknown));
  return words.consequence.empty() ? text + '\n' : formatted("{}\n      {}\n", text, words.consequence);
}

std::string outlook_text(const Outlook& outlook, const TextStyle& style) {
  const auto& words = kFitWords[outlook.fit];
  const bool partly = outlook.fit != Fit::nothing && outlook.shares[Fit::nothing].tally.kernels > 0;
  auto text = formatted("\n  {} (compute capability {}) gets {}{}\n", outlook.target.name,
                        gpus::capability_text(outlook.target.capability),
                        style.paint(words.ink, words.headline), partly ? ", but not for every kernel" : "");
  for (const Fit fit : kEnumValues<Fit>) {
    if (outlook.shares[fit].tally.kernels > 0) text += share_text(fit, outlook.shares[fit]);
  }
  if (partly)
    text += "      (by design, where a library keeps kernels for each GPU and chooses among them)\n";
  if (outlook.lose_tensor_cores > 0) {
    text += formatted("    {} would lose the Tensor Core instructions that other builds have.\n",
                      counted(outlook.lose_tensor_cores, "kernel"));
  }
  if (const auto& rebuild = outlook.rebuild) {
    text += formatted("  For native code, rebuild{}{} with\n", rebuild->toolkit.empty() ? "" : " on ",
                      rebuild->toolkit);
    text += formatted("    TORCH_CUDA_ARCH_LIST=\"{}\"\n  or add to nvcc's options\n    {}\n",
                      rebuild->torch_cuda_arch_list, rebuild->gencode);
  }
  return text;
}

std::string instructions_text(const Kernel& kernel) {
  if (!kernel.tensor_core) return "unknown";
  if (*kernel.tensor_core)
    return kernel.code ? join(sass::family_names(*kernel.code), "+") : "matrix instructions";
  return kernel.code && kernel.code->multiply_loop ? "none, has a multiply loop" : "none";
}

// One kernel name, in every build that is listed.
struct Listed {
  std::string_view name;
  int interest = 0;
  std::map<std::pair<sass::ImageKind, sass::Architecture>, const Kernel*> builds;
};

// With a GPU named, only what it would load. Matrix work comes first.
std::vector<Listed> listed_kernels(const Audit& audit) {
  const bool loaded_only = audit.outlook && audit.outlook->fit != Fit::nothing;
  std::map<std::string_view, Listed> by_name;
  for (const auto& build : audit.inventory.builds) {
    if (loaded_only && build.fit == Fit::nothing) continue;
    for (const auto& kernel : build.kernels) {
      auto& listed = by_name.try_emplace(kernel.name, Listed{kernel.name}).first->second;
      const int interest =
          kernel.tensor_core == true ? 2 : static_cast<int>(kernel.code && kernel.code->multiply_loop);
      listed.interest = std::max(listed.interest, interest);
      listed.builds.emplace(std::pair(build.kind, build.architecture), &kernel);
    }
  }
  std::vector<Listed> kernels;
  kernels.reserve(by_name.size());
  for (auto& [name, listed] : by_name) kernels.push_back(std::move(listed));
  std::ranges::stable_sort(kernels, std::greater(), &Listed::interest);
  return kernels;
}

// "sm_75: none; sm_80, sm_86: HMMA"
std::string builds_text(const Listed& listed) {
  std::string text;
  std::string pending;
  for (const auto& [build, kernel] : listed.builds) {
    auto instructions = instructions_text(*kernel);
    if (!text.empty()) text += instructions == pending ? ", " : formatted(": {}; ", pending);
    text += build_name(build.first, build.second);
    pending = std::move(instructions);
  }
  return formatted("{}: {}", text, pending);
}

std::string kernels_text(const Audit& audit, const TextStyle& style, bool all_kernels) {
  const auto kernels = listed_kernels(audit);
  if (kernels.empty()) return "\n  No kernels.\n";
  const auto shown = all_kernels ? kernels.size() : std::min(kernels.size(), kKernelsShown);
  std::string text = "\n  Kernels and their matrix instructions\n";
  for (const auto& kernel : std::span(kernels).first(shown)) {
    const auto name = all_kernels ? demangled(kernel.name) : short_kernel_name(kernel.name, style.width - 4);
    text += formatted("    {}\n      {}\n", printable(name), builds_text(kernel));
  }
  if (shown < kernels.size()) {
    text += formatted("    and {} more: --all lists them, and --match TEXT picks by name\n",
                      number(kernels.size() - shown));
  }
  return text;
}

}  // namespace

std::string scan_text(std::span<const Audit> audits, const TextStyle& style, bool all_kernels) {
  std::string text;
  for (const auto& audit : audits) {
    if (!text.empty()) text += '\n';
    text += style.paint(Ink::bold, printable(audit.inventory.path)) + '\n';
    if (audit.inventory.builds.empty()) {
      text += "  No CUDA machine code or PTX.\n";
      continue;
    }
    text += architectures_text(audit);
    if (audit.outlook) text += outlook_text(*audit.outlook, style);
    text += kernels_text(audit, style, all_kernels);
  }
  return text;
}

}  // namespace tcwatch::scan
