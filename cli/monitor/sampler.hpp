#pragma once

#include <array>
#include <string>
#include <vector>

#include "cli/monitor/nvml_api.hpp"
#include "report/signals/logs/nvml_log.hpp"

namespace tcwatch::cli {

// Reads every GPU of the host through NVML. A GPU that is split up is read as its MIG instances.
class Sampler {
 public:
  // Throws Error where NVML is absent, refuses to start, or shows no GPU.
  Sampler();
  ~Sampler();
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  std::size_t size() const { return targets_.size(); }
  const Device& device(std::size_t index) const { return targets_[index].device; }

  // GPM's figures cover the time since the last call, which must be over 100 ms.
  NvmlSample sample(std::size_t index);

  // New warnings about what could not be read. Each kind is returned once.
  std::vector<Warning> take_notes();

 private:
  struct Target {
    Device device;
    nvml::Handle gpu = nullptr;
    std::optional<unsigned> instance;
    std::array<nvml::GpmSample, 2> counters{};  // the earlier and the later; null without GPM
    bool has_earlier = false;
  };

  void add_gpu(nvml::Handle gpu);
  void add_target(nvml::Handle gpu, nvml::Handle named, std::optional<unsigned> instance);
  bool advance_counters(Target& target);
  void read_counters(Target& target, NvmlSample& sample);
  bool succeeded(nvml::Status status, std::string_view what);
  std::string reason(nvml::Status status) const;

  nvml::Api api_;
  std::vector<Target> targets_;
  std::vector<std::string_view> failed_;
  std::vector<Warning> notes_;
};

}  // namespace tcwatch::cli
