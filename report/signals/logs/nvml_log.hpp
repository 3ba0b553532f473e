// The samples that `tcwatch run` saves: rows of CSV, each known by its first cell.
//
//   tcwatch-nvml,VERSION,RUN ID,HOST,START IN NS SINCE THE EPOCH
//   device,NUMBER,UUID,NAME,CAPABILITY
//   sample,DEVICE NUMBER,MS SINCE THE START,then each of NvmlValue, in watts or as a fraction, or empty
//   note,CODE,MESSAGE
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "report/model/run.hpp"

namespace tcwatch {

TCWATCH_ENUM(NvmlValue, utilization, power, engine, sm, occupancy, tensor, dram)
using NvmlSample = EnumArray<NvmlValue, std::optional<double>>;

std::string nvml_header_row(const Source& source);
std::string nvml_device_row(std::size_t number, const Device& device);
std::string nvml_sample_row(std::size_t device, std::int64_t milliseconds, const NvmlSample& sample);
std::string nvml_note_row(const Warning& note);

bool is_nvml_log(std::string_view head);
Run read_nvml_log(std::string_view text, const std::string& path);  // throws Error

}  // namespace tcwatch
