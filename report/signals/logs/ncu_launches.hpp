// The launches in Nsight Compute's CSV: a row each on the raw page, and a row for each metric on the details
// page.
#pragma once

#include "report/import/rows/table.hpp"

namespace tcwatch::counters {

using namespace rows;

// `tensor_pipe_part` is the busiest of the pipes for one kind of instruction.
TCWATCH_ENUM(Metric, duration, registers, static_shared, dynamic_shared, sm_count, theoretical_occupancy,
             achieved_occupancy, eligible_warps, issue_slot_use, dram_activity, tensor_pipe, tensor_pipe_part,
             limit_warps, limit_registers, limit_shared_memory, limit_blocks, limit_barriers)

struct Reading {
  std::string metric;           // Nsight Compute's name for it; empty if it was not collected
  std::optional<double> value;  // in nanoseconds or bytes, or as a fraction; empty for `nan`
};

struct ProfiledLaunch {
  std::string kernel;
  Device device;
  std::array<std::uint32_t, 3> grid{}, block{};
  EnumArray<Metric, Reading> readings;
};

std::optional<std::vector<std::string>> ncu_header(const Row& row);

// Adds to the run's warnings. Throws Error.
std::vector<ProfiledLaunch> read_launches(const Table& table, Run& run);

}  // namespace tcwatch::counters
