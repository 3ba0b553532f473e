#include "gpus/catalogue.hpp"

#include <fstream>
#include <set>

#include "base/text.hpp"
#include "report/model/hardware.hpp"
#include "tests/support/catch.hpp"

using namespace tcwatch;

namespace {

std::string id_of(std::string_view name) {
  const gpus::Gpu* gpu = gpus::identify(name);
  return gpu == nullptr ? "unlisted" : std::string(gpu->id);
}

}  // namespace

TEST_CASE("each entry is found by its own name, and is complete") {
  for (const gpus::Gpu& gpu : gpus::catalogue()) {
    INFO(std::string(gpu.id));
    CHECK(gpus::identify(gpu.name) == &gpu);
    CHECK(&gpus::gpu_named(gpu.id) == &gpu);
    CHECK(gpus::limits_of(gpu.capability) != nullptr);
    // A sparse peak or a wrong SM count shows as an impossible clock, or an impossible width.
    const double cycles = gpus::sm_cycles_per_second(gpu);
    CHECK(cycles / gpu.sm_count == Approx(2e9).margin(0.75e9));
    CHECK(gpu.peaks.fp16 * 1e12 / cycles <=
          (gpu.capability / 10 == 10 || gpu.capability == 110 ? 8500 : 4200));
    CHECK((gpu.peaks.tf32 > 0) == (gpu.capability >= 80));
    CHECK((gpu.peaks.fp8 > 0) == (gpu.capability >= 89));
    CHECK((gpu.peaks.fp4 > 0) == (gpu.capability >= 100));
  }
  CHECK(Hardware({"NVIDIA GeForce RTX 5090"}).tensor_core_peak(DataType::fp4_e2m1) == 1676e12);
}

TEST_CASE("the other names that drivers report") {
  CHECK(id_of("NVIDIA A100-PCIE-40GB") == "a100-40gb");
  CHECK(id_of("NVIDIA A800 40GB Active") == "a800-40gb");
  CHECK(id_of("NVIDIA GH200 120GB") == "gh200");
  CHECK(id_of("NVIDIA GH200 144GB HBM3e") == "gh200-144gb");
  CHECK(id_of("NVIDIA B300") == "b300");
  CHECK(id_of("Orin (nvgpu)") == "orin");
  CHECK(id_of("NVIDIA L40-24Q") == "l40");
  CHECK(id_of("NVIDIA H100 NVL MIG 1g.12gb") == "h100-nvl");
  for (const char* name :
       {"NVIDIA RTX A5000 Laptop GPU", "Quadro RTX 6000", "NVIDIA H800 NVL", "NVIDIA L2",
        "NVIDIA GeForce RTX 4090 D", "NVIDIA RTX 5000 Ada Generation", "MIG 1g.10gb", ""}) {
    CHECK(id_of(name) == "unlisted");
  }
}

TEST_CASE("a MIG instance has its share of the SMs and of the memory") {
  const Hardware slice({.name = "NVIDIA A100-SXM4-80GB MIG 3g.40gb", .capability = 80, .sm_count = 42});
  CHECK(*slice.tensor_core_peak(DataType::bf16) == Approx(312e12 * 42 / 108));
  CHECK(*slice.bandwidth() == Approx(2039e9 / 2));
  CHECK(Hardware({"NVIDIA A100 80GB PCIe MIG 1g.10gb"}).gpu->sm_count == 14);
}

TEST_CASE("an unlisted GPU is estimated, and the estimate is never taken for a limit") {
  // Its published figures: 29.1 TFLOP/s in FP32, 58.3 in FP16, and 504 GB/s.
  const Hardware card({.name = "NVIDIA GeForce RTX 4070", .capability = 89, .sm_count = 46});
  CHECK(card.gpu->figures == gpus::Figures::estimated);
  CHECK(card.gpu->peaks.fp32 == Approx(29.1).epsilon(0.1));
  CHECK(card.gpu->peaks.fp16 == Approx(58.3).epsilon(0.1));
  CHECK(card.gpu->bandwidth_gb_s == Approx(504).epsilon(0.1));
  CHECK(!card.cuda_core_peak(DataType::fp32));
  CHECK(!card.bandwidth());

  const Hardware nano({.name = "Orin", .capability = 87, .sm_count = 8});
  CHECK(!nano.is_listed());
  CHECK(nano.gpu->peaks.fp16 == Approx(gpus::gpu_named("orin").peaks.fp16 / 2));

  CHECK(Hardware({.capability = 80}).gpu->figures == gpus::Figures::proportions);
  CHECK(!Hardware({.name = "Quadro GP100", .capability = 60, .sm_count = 56}).gpu);
  CHECK(!Hardware(Device{}).gpu);
}

TEST_CASE("the manual lists exactly the catalogue's GPUs") {
  std::ifstream page("docs/dry-runs.md");
  std::set<std::string> documented;
  bool in_section = false;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("#")) in_section = line == "## GPUs";
    if (!in_section || !line.starts_with("|")) continue;
    const auto parts = split(line, '`');
    for (std::size_t i = 1; i < parts.size(); i += 2) documented.emplace(parts[i]);
  }
  std::set<std::string> listed;
  for (const gpus::Gpu& gpu : gpus::catalogue()) listed.emplace(gpu.id);
  CHECK(documented == listed);
}

TEST_CASE("an unlisted GPU is estimated from its own generation") {
  const auto rubin = gpus::describe("NVIDIA Rubin", 107, 224);
  REQUIRE(rubin);
  CHECK(rubin->bandwidth_gb_s > 8000);
  CHECK(gpus::limits_of(107)->max_blocks_per_sm == 16);
}
