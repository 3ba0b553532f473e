#include <elf.h>

#include <array>
#include <string>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sass/choice.hpp"
#include "sass/opcodes.hpp"
#include "sass/ptx.hpp"
#include "tests/support/catch.hpp"

using namespace tcwatch;
using namespace tcwatch::sass;

namespace {

// "compatible sm_86", from builds such as "sm_80 sm_86 ptx_80".
std::string chosen(std::string_view builds, int capability) {
  const auto names = split(builds, ' ');
  std::vector<Image> images;
  for (const auto name : names) {
    const auto architecture = parse_architecture("sm" + std::string(name.substr(name.find('_'))));
    images.push_back({name.starts_with("sm") ? ImageKind::cubin : ImageKind::ptx, *architecture});
  }
  const auto [fit, image] = choose_image(images, capability);
  return formatted("{} {}", name_of(fit), image != nullptr ? names[image - images.data()] : "-");
}

std::string instruction(std::uint64_t low, std::uint64_t high = 0) {
  const std::array words{low, high};
  return {reinterpret_cast<const char*>(words.data()), sizeof words};
}

std::string families(std::uint16_t sm, const std::string& code) {
  return join(family_names(InstructionSet::of({sm})->read(code)), " ");
}

}  // namespace

TEST_CASE("a GPU gets the newest machine code of its major version, or else the newest PTX") {
  CHECK(chosen("sm_80 sm_86 sm_90 ptx_89", 89) == "compatible sm_86");
  CHECK(chosen("sm_86 ptx_70 ptx_75 ptx_90", 80) == "ptx ptx_75");
  CHECK(chosen("sm_90 sm_90a", 90) == "native sm_90a");
  CHECK(chosen("sm_90a ptx_90a", 100) == "nothing -");
  CHECK(chosen("sm_100a sm_100f", 103) == "compatible sm_100f");
  CHECK(chosen("ptx_100f", 103) == "ptx ptx_100f");
  CHECK(chosen("sm_100f ptx_100f", 120) == "nothing -");
  CHECK(chosen("sm_80 sm_87", 89) == "compatible sm_80");
}

TEST_CASE("an opcode means what it does on its own architecture") {
  CHECK(families(90, instruction(0x79f0) + instruction(0x723c)) == "HMMA HGMMA");
  CHECK(families(120, instruction(0x79f0)).empty());
  CHECK(families(80, instruction(0x7235)).empty());  // HFMA2.MMA
  CHECK(families(100, instruction(0x75ea, 0x100)) == "UTCIMMA");
  CHECK(families(100, instruction(0x75ea, 0x200)) == "UTCHMMA");  // a modifier that no form has
  CHECK(families(61, instruction(0x723c)).empty());
  CHECK_FALSE(InstructionSet::of({130}));
  CHECK_THROWS_AS(families(80, instruction(0x723c) + "x"), Error);
}

TEST_CASE("a module is measured from its address") {
  const std::string ptx = "// a comment\n.version 8.0\n.target sm_90a, debug\n";
  CHECK(module_at(ptx.c_str()) == ptx);
  CHECK(module_images(ptx).front().architecture == Architecture{90, 'a'});

  const std::array<std::uint64_t, 4> fatbin{0x00100001ba55ed50, 8};
  const std::array<std::uint64_t, 3> wrapper{0x1466243b1, reinterpret_cast<std::uint64_t>(fatbin.data())};
  CHECK(module_at(wrapper.data()).data() == reinterpret_cast<const char*>(fatbin.data()));
  CHECK(module_at(wrapper.data()).size() == 24);

  const Elf64_Ehdr cubin{.e_ident = {0x7f, 'E', 'L', 'F'},
                         .e_phoff = 1000,
                         .e_shoff = 500,
                         .e_phentsize = 56,
                         .e_phnum = 2,
                         .e_shentsize = 64,
                         .e_shnum = 3};
  CHECK(module_at(&cubin).size() == 1112);
}

TEST_CASE("PTX's comments, strings and loads of fragments are not matrix instructions") {
  const auto kernels = ptx_kernels(R"(
    .file 1 "mma.sync.cu"
    .func (.param .b32 out) later(.param .b32 in);
    .entry quiet() { /* mma.sync */ wmma.load.a.sync.aligned {%r}, [%rd]; // mma.sync
    }
    .entry caller() .pragma "nounroll"; { { call.uni (out), later, (in); } }
    .func (.param .b32 out) later(.param .b32 in) { @%p tcgen05.mma.cta_group::1.kind::f16 [%r]; call later; }
  )");
  REQUIRE(kernels.size() == 2);
  CHECK(kernels[0].matrix_instructions == false);
  CHECK(kernels[1].name == "caller");
  CHECK(kernels[1].matrix_instructions == true);
}
