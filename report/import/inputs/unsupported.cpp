#include "report/import/inputs/unsupported.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "report/import/stream/input_stream.hpp"

namespace tcwatch {
namespace {

struct Unsupported {
  std::string_view description;
  std::string_view mark;       // in the head of the file, or after `^` at its very start
  std::string_view also;       // in the head as well
  std::string_view extension;  // which decides by itself
  std::string_view command;    // `{}` is the file
};

constexpr std::string_view kRecord = "tcwatch run -- COMMAND";
constexpr std::string_view kExport = "nsys export --type sqlite --output profile.sqlite {}";
constexpr std::string_view kRecordTensorRt = "tcwatch run -- trtexec --loadEngine=ENGINE";

// clang-format off
constexpr Unsupported kUnsupported[] = {
  {"an Nsight Systems report",     "^NVIDIA Tegra Profiler Report", "", ".nsys-rep", kExport},
  {"an Nsight Systems report",     "^NVIDIA Tegra Profiler Report", "", ".qdrep", kExport},
  {"an Nsight Compute report",     {"^NVR\0", 5}, "", ".ncu-rep", "ncu --csv --page raw --log-file profile.csv --import {}"},
  {"an XLA profile (JAX or TensorFlow)", "/device:GPU:", "XLA", ".xplane.pb", kRecord},
  {"an XLA profile (JAX or TensorFlow)", "/device:GPU:", "\"process_name\"", "", kRecord},
  {"an XLA profile (JAX or TensorFlow)", "/host:CPU", "", "", kRecord},
  {"an XLA profile (JAX or TensorFlow)", "/host:metadata", "", "", kRecord},
  {"a TensorRT profile",           "\"averageMs\"", "\"percentage\"", "", kRecordTensorRt},
  {"a TensorRT profile",           "\"computeMs\"", "\"latencyMs\"", "", kRecordTensorRt},
  {"a log of TensorRT's trtexec",  "TensorRT.trtexec", "", "", kRecordTensorRt},
  {"a TensorRT profile",           "=== Profile (", "iterations", "", kRecordTensorRt},
  {"an ONNX Runtime profile",      "\"session_initialization\"", "\"Session\"", "", kRecord},
  {"an ONNX Runtime profile",      "_kernel_time\"", "\"op_name\"", "", kRecord},
  {"a log of cuBLAS's calls",      "! cuBLAS (v", "", "", kRecord},
  {"a log of cuBLASLt's calls",    "][cublasLt][", "", "", kRecord},
  {"a log of cuDNN's calls",       "! CuDNN (v", "", "", kRecord},
  {"a dump of XLA's HLO",          "HloModule ", "", "", kRecord},
  {"a notebook",                   "\"cells\"", "\"cell_type\"", ".ipynb", "jupyter nbconvert --to markdown {}"},
  {"a log of nvidia-smi dmon",     "# gpu ", "# Idx", "", "tcwatch monitor"},
  {"a list of launches from nsys stats", "Duration (", "CorrId", "", "nsys stats --report cuda_gpu_kern_sum REPORT.nsys-rep"},
  {"the output of nsys stats, without a kernel summary", "Total Time (", "Num Calls", "", "nsys stats --report cuda_gpu_kern_sum REPORT.nsys-rep"},
};
// clang-format on

bool is_in_format(const Unsupported& format, std::string_view head, std::string_view path) {
  if (!format.extension.empty() && path.ends_with(format.extension)) return true;
  const bool marked =
      format.mark.starts_with('^') ? head.starts_with(format.mark.substr(1)) : contains(head, format.mark);
  return marked && contains(head, format.also);
}

std::string shell_word(std::string_view path) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || contains("/._-", std::string(1, static_cast<char>(letter)));
  };
  if (std::ranges::all_of(path, is_plain)) return std::string(path);
  std::string word = "'";
  for (const char letter : path) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

}  // namespace

void refuse_unsupported(std::string_view head, const std::string& path) {
  for (const Unsupported& format : kUnsupported) {
    if (!is_in_format(format, head, path)) continue;
    if (!format.command.ends_with("{}")) {
      throw NotAnInput("{} is {}, which tcwatch does not read. Use this instead: {}", path,
                       format.description, format.command);
    }
    throw NotAnInput("{} is {}. Convert it, and give tcwatch the result: {}{}", path, format.description,
                     format.command.substr(0, format.command.size() - 2), shell_word(path));
  }
}

}  // namespace tcwatch
