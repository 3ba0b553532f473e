// libFuzzer's entry. Any bytes must give a result or an Error, in the parser that FUZZ_PARSER names.
#include <sys/mman.h>

#include <cstdlib>
#include <filesystem>
#include <map>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/layer_names.hpp"
#include "capture/host/labels.hpp"
#include "report/analysis/analyse.hpp"
#include "report/analysis/regions.hpp"
#include "report/diff/render/formats.hpp"
#include "report/fleet/render/formats.hpp"
#include "report/gate/config/config_file.hpp"
#include "report/gate/config/settings.hpp"
#include "report/gate/render/formats.hpp"
#include "report/import/inputs/inputs.hpp"
#include "report/import/json/read_report.hpp"
#include "report/names/identity.hpp"
#include "report/names/kernel_name.hpp"
#include "report/render/html/html_report.hpp"
#include "report/render/json/json_report.hpp"
#include "report/render/markdown/markdown_report.hpp"
#include "report/render/prometheus/prometheus_report.hpp"
#include "report/render/text/text_report.hpp"
#include "report/repro/script.hpp"
#include "sass/choice.hpp"
#include "sass/cubin.hpp"
#include "sass/modules.hpp"
#include "sass/ptx.hpp"
#include "sass/unpack/unpacker.hpp"

namespace tcwatch {
namespace {

// As scan and the shim read it.
void read_machine_code(std::string_view file) {
  // The sanitizer touches all that is allocated, so a large image would only slow the search.
  constexpr std::uint64_t kLargestWorthUnpacking = 1 << 22;
  sass::Unpacker unpacker;
  for (const auto module : sass::find_modules(file)) {
    const auto images = sass::module_images(module);
    choose_image(images, 90);
    for (const auto& image : images) {
      if (image.unpacked_size > kLargestWorthUnpacking && image.unpacked_size <= sass::kLargestImage)
        continue;
      const auto bytes = unpacker.unpack(image);
      if (image.kind == sass::ImageKind::ptx) sass::ptx_kernels(bytes);
      if (image.kind != sass::ImageKind::cubin) continue;
      const sass::Cubin cubin(bytes);
      for (const auto& kernel : cubin.kernels()) cubin.code(kernel);
    }
  }
}

void read_name(std::string_view name) {
  parse_kernel_name(name);
  short_kernel_name(name, name.size() / 2);
  kernel_identity(name);
  folded_layers(name, layer_pattern(name));
}

void read_settings(std::string_view text) {
  if (text.starts_with("--suppress ")) {
    gate::parse_suppression(text.substr(text.find(' ') + 1));
  } else {
    gate::parse_config(text, "tcwatch.toml");
  }
}

void read_back(const Report& report) try {
  read_report(json_report(report), "its own");
} catch (const Error& error) {
  write_all(STDERR_FILENO, error.what());
  std::abort();
}

void write_check(const Report& report) {
  const Report renewed = judged_again(report);
  gate::check(report, {}, &renewed);
  const auto result = gate::check(report, {}, nullptr);
  const gate::SourceTree tree(".");
  check_text(result, {});
  check_junit(result, tree);
  check_github(result, tree);
  check_sarif(result, tree, "input");
}

void write_diff(const Report& report) {
  const Report nothing = analyse({Run{}});
  for (const Report* before : {&report, &nothing}) {
    const auto comparison = diff::compare(*before, report);
    diff_text(comparison, {});
    diff_markdown(comparison);
    diff_json(comparison);
  }
}

void write_region(const Report& report) {
  for (const Op& op : report.ops) {
    if (op.by_region.empty()) continue;
    Run run = report;
    narrow_to_region(run, op.by_region.front().region);
    return read_back(analyse({std::move(run)}));
  }
}

// A number that a reader lets through does its harm later. Each input takes one of these, to keep the pace.
constexpr std::array kUses = std::to_array<void (*)(const Report&)>({
    read_back,
    write_check,
    write_diff,
    write_region,
    [](const Report& report) { text_report(report, {}, true); },
    [](const Report& report) { html_report(report); },
    [](const Report& report) { markdown_report(report); },
    [](const Report& report) { prometheus_report(report, ""); },
    [](const Report& report) {
      for (const Finding& finding : report.findings) repro::script_of(report, finding);
    },
});

void read_recording(std::string_view bytes) {
  const Descriptor file(memfd_create("input", 0));
  if (!write_all(file.get(), bytes)) std::abort();
  Inputs inputs = read_inputs({formatted("/proc/self/fd/{}", file.get())});
  const std::size_t draw = std::hash<std::string_view>{}(bytes);
  const auto use = kUses[draw / 2 % kUses.size()];
  // Among other inputs, a report is analysed anew.
  const bool as_saved = inputs.analysis && draw % 2 == 0;
  const Report report = as_saved ? std::move(inputs).saved_report() : analyse(std::move(inputs.runs));
  use(report);
}

void read_label_list(std::string_view text) {
  const std::string given(text.substr(0, text.find('\0')));
  std::vector<std::string> complaints;
  setenv(host::kLabelsVariable, given.c_str(), 1);
  const auto labels = host::read_labels(complaints);
  // As `tcwatch run --label` passes them on.
  std::string again;
  for (const auto& [key, value] : labels) again = host::with_label(again, formatted("{}={}", key, value));
  setenv(host::kLabelsVariable, again.c_str(), 1);
  if (host::read_labels(complaints) != labels) std::abort();
}

// Several files, with a line "---" between them. None may stop the fleet.
void read_fleet(std::string_view bytes) noexcept {
  static const std::filesystem::path folder = formatted("fleet-input-{}", getpid());
  std::filesystem::create_directory(folder);
  for (int number = 0; !bytes.empty() && number < 4; ++number) {
    const std::string_view file = bytes.substr(0, bytes.find("\n---\n"));
    replace_file(folder / formatted("{}.json", number), file);
    bytes.remove_prefix(std::min(bytes.size(), file.size() + 5));
  }
  const fleet::Fleet all({.paths = {folder}});
  std::filesystem::remove_all(folder);
  std::string text;
  const fleet::Output out{[&](std::string_view part) { text += part; }};
  fleet::write_json(all, out);
  if (!syntax_error_in(text).empty()) std::abort();
  for (const auto write : {fleet::write_text, fleet::write_jsonl, fleet::write_html, fleet::write_prometheus})
    write(all, out);
}

using Parser = void (*)(std::string_view);

// Recordings are known by their content, so their corpus alone chooses the reader.
Parser parser_named(const char* name) {
  const std::map<std::string_view, Parser> others{{"cubin", read_machine_code}, {"fatbin", read_machine_code},
                                                  {"ptx", read_machine_code},   {"names", read_name},
                                                  {"labels", read_label_list},  {"fleet", read_fleet},
                                                  {"settings", read_settings}};
  const auto other = others.find(name == nullptr ? "" : name);
  return other == others.end() ? read_recording : other->second;
}

}  // namespace
}  // namespace tcwatch

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  static const auto parse = tcwatch::parser_named(std::getenv("FUZZ_PARSER"));
  parse({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const tcwatch::Error&) {
  return 0;
}
