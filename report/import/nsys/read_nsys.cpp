#include "report/import/nsys/read_nsys.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <unordered_map>

#include "base/text.hpp"
#include "gpus/catalogue.hpp"
#include "report/import/nsys/database.hpp"
#include "report/import/timeline/to_run.hpp"

namespace tcwatch {
namespace {

using nsys::Row;

constexpr std::string_view kHowToProfile =
    "Record one with: nsys profile --trace=cuda,nvtx --cuda-graph-trace=node --export=sqlite COMMAND";

// A global id is a machine's, a process's and a thread's id in one number.
constexpr int kIdBits = 24;
std::uint32_t pid_of(std::optional<std::int64_t> global_id) {
  return static_cast<std::uint32_t>(global_id.value_or(0) >> kIdBits & ((1 << kIdBits) - 1));
}

int count_in(const Row& row, int column) {
  return static_cast<int>(
      std::clamp<std::int64_t>(row.number(column).value_or(0), 0, std::numeric_limits<int>::max()));
}

// From a row's first two columns.
Interval time_in(const Row& row, Nanoseconds end_if_missing) {
  return {std::clamp(row.number(0).value_or(0), -kFarthestTime, kFarthestTime),
          std::clamp(row.number(1).value_or(end_if_missing), -kFarthestTime, kFarthestTime)};
}

// PyTorch's emit_nvtx() names a range "aten::mm, seq = 5, op_id = 9, sizes = [[2, 3], [3, 4]]".
std::optional<OperatorEvent> operator_in(std::string_view range, Interval time) {
  const auto field = [&](std::string_view label, std::string_view terminator) {
    const std::size_t at = range.find(label);
    const std::string_view rest = at == std::string_view::npos ? "" : range.substr(at + label.size());
    return rest.substr(0, rest.find(terminator));
  };
  const std::size_t name_end =
      std::min({range.find(", seq = "), range.find(", op_id = "), range.find(", sizes = ")});
  if (name_end == std::string_view::npos) return std::nullopt;
  return OperatorEvent{.time = time,
                       .name = range.substr(0, name_end),
                       .arguments = {.sizes = field(", sizes = ", ", input_op_ids")},
                       .sequence = parse_integer(field(", seq = ", ","))};
}

class ExportReader {
 public:
  explicit ExportReader(InputStream& input) : path_(input.path()), database_(input) {}

  Run read() {
    read_devices();
    read_kernels();
    bool has_graphs = false;
    database_.for_each_row("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", {"start"},
                           [&](const Row&) { has_graphs = true; });
    require_kernels();
    read_launches();
    read_ranges();
    Source source = read_source();
    source.complete = database_.damage().empty() && !has_graphs;
    Run run = to_run(timeline_, source);
    if (has_graphs) {
      run.warnings.push_back({"graphs_not_traced",
                              "CUDA graphs were recorded without their kernels, which this report lacks. "
                              "Profile with --cuda-graph-trace=node."});
    }
    if (!database_.damage().empty()) {
      run.warnings.push_back(
          {"trace_damaged", formatted("{} is cut off or damaged ({}). What could not be read is left out.",
                                      path_, database_.damage())});
    }
    return run;
  }

 private:
  void read_devices() {
    constexpr int kWarp = 32;
    database_.for_each_row(
        "TARGET_INFO_GPU",
        {"id", "name", "computeMajor", "computeMinor", "uuid", "smCount", "maxWarpsPerSm",
         "maxRegistersPerSm", "maxShmemPerSm"},
        [&](const Row& row) {
          timeline_.devices[count_in(row, 0)] = {
              .name = std::string(row.text(1)),
              .capability = gpus::capability_of(count_in(row, 2), count_in(row, 3)),
              .uuid = row.text(4).empty() ? "" : "GPU-" + valid_utf8(row.text(4)),
              .sm_count = count_in(row, 5),
              .max_threads_per_sm =
                  std::min(count_in(row, 6), std::numeric_limits<int>::max() / kWarp) * kWarp,
              .registers_per_sm = count_in(row, 7),
              .shared_per_sm = count_in(row, 8)};
        });
    // CUDA_VISIBLE_DEVICES lets each process number the GPUs in its own way.
    database_.for_each_row("TARGET_INFO_CUDA_DEVICE", {"pid", "cudaId", "gpuId"}, [&](const Row& row) {
      if (row.number(2)) gpu_by_process_and_ordinal_[{count_in(row, 0), count_in(row, 1)}] = count_in(row, 2);
    });
  }

  void read_kernels() {
    database_.for_each_row(
        "CUPTI_ACTIVITY_KIND_KERNEL",
        {"start", "end", "correlationId", "globalPid", "deviceId", "demangledName", "shortName", "gridX",
         "gridY", "gridZ", "blockX", "blockY", "blockZ", "registersPerThread", "staticSharedMemory",
         "dynamicSharedMemory"},
        [&](const Row& row) {
          const auto count = [&](int column) { return static_cast<std::uint32_t>(count_in(row, column)); };
          const LaunchConfig config{{count(7), count(8), count(9)},
                                    {count(10), count(11), count(12)},
                                    count(13),
                                    count(14) + count(15)};
          const std::uint32_t pid = pid_of(row.number(3));
          const auto gpu = gpu_by_process_and_ordinal_.find({pid, count_in(row, 4)});
          timeline_.kernels.push_back(
              {.time = time_in(row, -kFarthestTime),
               .correlation = row.number(2).value_or(kNoCorrelation),
               .process = pid,
               .device = gpu != gpu_by_process_and_ordinal_.end() ? gpu->second : count_in(row, 4),
               .name = kernel_name(row.number(5).value_or(row.number(6).value_or(-1))),
               .config = timeline_.add_config(config)});
        });
  }

  TextId kernel_name(std::int64_t string_id) {
    const auto [entry, is_new] = kernel_names_.try_emplace(string_id);
    if (is_new) entry->second = timeline_.kernel_names.id_of(database_.string_by_id(string_id));
    return entry->second;
  }

  void require_kernels() {
    if (!timeline_.kernels.empty()) return;
    const bool is_export = database_.has_table("StringIds");
    if (!database_.damage().empty()) {
      throw Error("{} is cut off or damaged ({}), and no GPU kernel could be read. Export it again", path_,
                  database_.damage());
    }
    if (!is_export) {
      throw NotAnInput("{} is a database, but not an Nsight Systems export. {}", path_, kHowToProfile);
    }
    throw NothingRecorded("{} is an Nsight Systems export without GPU events: it holds no kernel. {}", path_,
                          kHowToProfile);
  }

  HostThread& thread_of(std::optional<std::int64_t> global_tid) {
    HostThread*& thread = threads_[global_tid.value_or(0)];
    if (thread == nullptr)
      thread = &timeline_.threads.emplace_back(HostThread{.process = pid_of(global_tid)});
    return *thread;
  }

  // The table holds the driver's calls too.
  void read_launches() {
    database_.for_each_row("CUPTI_ACTIVITY_KIND_RUNTIME", {"start", "end", "globalTid", "correlationId"},
                           [&](const Row& row) {
                             const Interval time = time_in(row, row.number(0).value_or(0));
                             if (row.number(3) >= 0)
                               thread_of(row.number(2))
                                   .launches.push_back({std::midpoint(time.start, time.end), *row.number(3)});
                           });
  }

  void read_ranges() {
    // Push/pop and start/end ranges, from the library and from .nvtxt files.
    constexpr std::array kRangeTypes{59, 60, 70, 71};
    database_.for_each_row(
        "NVTX_EVENTS", {"start", "end", "globalTid", "eventType", "text", "textId"}, [&](const Row& row) {
          if (std::ranges::find(kRangeTypes, count_in(row, 3)) == kRangeTypes.end()) return;
          const std::string name =
              row.number(5) ? database_.string_by_id(*row.number(5)) : std::string(row.text(4));
          const Interval time = time_in(row, kFarthestTime);
          HostThread& thread = thread_of(row.number(2));
          if (const auto event = operator_in(name, time)) {
            timeline_.add_operator(thread, *event);
          } else {
            timeline_.add_range(thread, time, name);
          }
        });
  }

  Source read_source() {
    Source source{.kind = SourceKind::nsys, .path = path_};
    const std::uint32_t pid = timeline_.kernels.front().process;
    if (pid != 0 && std::ranges::all_of(timeline_.kernels,
                                        [&](const KernelRun& kernel) { return kernel.process == pid; })) {
      source.pid = static_cast<int>(pid);
    }
    database_.for_each_row("TARGET_INFO_SESSION_START_TIME", {"utcEpochNs"},
                           [&](const Row& row) { source.start_time_ns = row.number(0); });
    database_.for_each_row("TARGET_INFO_SYSTEM_ENV", {"name", "value"}, [&](const Row& row) {
      if (row.text(0) == "Hostname") source.host = row.text(1);
      if (row.text(0) == "CudaDriverVersion" && row.number(1) >= 1000)
        source.libraries["driver"] = cuda_version_text(*row.number(1));
    });
    return source;
  }

  std::string path_;
  nsys::Database database_;
  Timeline timeline_;
  std::map<std::pair<std::uint32_t, int>, int> gpu_by_process_and_ordinal_;
  std::unordered_map<std::int64_t, TextId> kernel_names_;
  std::unordered_map<std::int64_t, HostThread*> threads_;
};

}  // namespace

bool is_sqlite(std::string_view head) {
  return head.starts_with("SQLite format 3");
}

Run read_nsys(InputStream& input) {
  return ExportReader(input).read();
}

}  // namespace tcwatch
