// Offsets in CPython's own structures on 64-bit Linux. tests/stack checks them on real interpreters.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace tcwatch::stack {

struct PythonLayout {
  std::string_view version;
  std::optional<std::size_t> c_frame;  // in the thread state, which otherwise holds `frame` itself
  std::size_t frame;
  std::size_t previous, code, instruction, locals;  // in a frame
  std::optional<std::size_t> owner;                 // marks frames that the interpreter keeps for itself
  std::optional<std::size_t> bytecode;              // in a code object; without it, `instruction` is an index
  std::size_t arguments, filename, name, qualified_name;
  std::size_t ascii_text, wide_text;  // in a string
  std::size_t tuple_items;
  std::size_t dict_values;  // in the array of a dictionary that shares its keys
  bool typed_keys;          // a dictionary's keys state their kind, and their sizes as logarithms
};

// clang-format off
inline constexpr PythonLayout kPythonLayouts[] = {
  //        thread   frame                 code                     string  tuple dict
  {"3.10.", {}, 24,  24, 32, 96, 352, {},  {},  16, 104, 112, 112,  48, 72, 24,   0, false},
  {"3.11.", 56,  8,  48, 32, 56,  72, {},  184, 56, 112, 120, 128,  48, 72, 24,   0, true},
  {"3.12.", 56,  0,   8,  0, 56,  72, 70,  192, 52, 112, 120, 128,  40, 56, 24,   0, true},
  {"3.13.", {}, 72,   8,  0, 56,  72, 70,  200, 52, 112, 120, 128,  40, 56, 24,   8, true},
  {"3.14.", {}, 72,   8,  0, 56,  80, 74,  208, 52, 112, 120, 128,  40, 56, 32,   8, true},
  {"3.15.", {}, 72,   8,  0, 56,  80, 74,  208, 52, 112, 120, 128,  40, 56, 32,   8, true},
};
// clang-format on

}  // namespace tcwatch::stack
