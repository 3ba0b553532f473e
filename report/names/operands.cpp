#include "report/names/operands.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace tcwatch::names {
namespace {

using enum DataType;

template <class Value>
struct Spelling {
  std::string_view words;
  Value value;
};

constexpr Spelling<DataType> kTypeWords[] = {
    {"bf16 bfloat16 b_float16 tensorptrbf16*", bf16},
    {"f16 fp16 half half2 float16 hmma_fp32 tensorptrf16*", fp16},
    {"e4m3 e4m3fn f8 fp8 float_e4m3", fp8_e4m3},
    {"e5m2 float_e5m2", fp8_e5m2},
    {"e2m3 float_e2m3", fp6_e2m3},
    {"e3m2 float_e3m2", fp6_e3m2},
    {"e2m1 fp4 nvfp4 mxfp4 float_e2m1 ue4m3xe2m1 ue8m0xe2m1", fp4_e2m1},
    {"cf32 float2 complex_float", complex64},
    {"cf64 double2 complex_double", complex128},
    {"f32 fp32 tf32 float tfloat32", fp32},
    {"f64 fp64 double", fp64},
    {"ci8", complex_int8},
    {"i8 s8 int8", int8},
    {"u8 uint8", uint8},
    {"i32 s32 int32", int32},
    {"s4 i4 int4", int4},
};

// BLAS's letters, as in `sgemm` and `h884gemm`. With a tile size they name the accumulator.
constexpr Spelling<DataType> kBlasLetters[] = {
    {"s*", fp32}, {"h*", fp16}, {"d*", fp64}, {"c* gc*", complex64}, {"z* gz*", complex128}, {"i*", int8},
};
constexpr std::string_view kBlasOperations =
    "[sdczhi]gemm g[cz]gemm [shi]cudnn [sdczh]gemv [shidcz]#*gemm g[cz]#gemm [shi]#*cudnn [shidcz]#*fprop "
    "[shidcz]#*grad";

// `nvjet_tst`: the inputs, the accumulator and the output.
constexpr Spelling<DataType> kNvjetLetters[] = {
    {"t", bf16},     {"h", fp16},     {"s", fp32}, {"d", fp64},  {"q", fp8_e4m3},
    {"r", fp8_e5m2}, {"o", fp4_e2m1}, {"b", int8}, {"i", int32},
};

constexpr Spelling<int> kGenerations[] = {
    {"maxwell", 50}, {"pascal", 60}, {"volta", 70},  {"turing", 75},
    {"ampere", 80},  {"ada", 89},    {"hopper", 90}, {"blackwell", 100},
};

// FlashAttention's `Is_causal`, as a position among the flags that follow the element type.
constexpr Spelling<std::size_t> kCausalFlags[] = {
    {"flash_fwd_kernel flash_bwd_dq_dk_dv", 1},  // after `Is_dropout`
    {"flash_fwd_splitkv_kernel flash_attn_fwd_sm# flash_attn_bwd_sm# compute_attn_ws", 0},
};

template <class Value, std::size_t Count>
Value lookup(const Spelling<Value> (&table)[Count], std::string_view word) {
  for (const auto& [words, value] : table) {
    if (word_matches(word, words)) return value;
  }
  return {};
}

DataType type_at(const Words& words, std::size_t index) {
  for (const auto& [spellings, type] : kTypeWords) {
    if (words.matches_at(index, spellings)) return type;
  }
  return unknown;
}

DataType first_type(const Words& words, std::size_t from = 0) {
  for (std::size_t index = from; index < words.size(); ++index) {
    if (const DataType type = type_at(words, index); type != unknown) return type;
  }
  return unknown;
}

int number_in(std::string_view word) {
  const auto* first = std::ranges::find_if(word, is_digit);
  const auto* last = std::find_if_not(first, word.end(), is_digit);
  return last - first > 4 ? 0 : static_cast<int>(parse_integer({first, last}).value_or(0));
}

bool read_nvjet_types(const Words& title, KernelName& name) {
  if (title[0] != "nvjet") return false;
  const std::string_view letters = title[title.matches_at(1, "sm#*") ? 2 : 1];
  if (letters.size() < 3) return false;
  name.input = lookup(kNvjetLetters, letters.substr(0, 1));
  name.output = lookup(kNvjetLetters, letters.substr(letters.size() - 1));
  return true;
}

// TensorRT-LLM's `bmm_Bfloat16_MxE2m1MxE4m3_...`: the output, then the inputs.
bool read_generated_types(const Words& title, KernelName& name) {
  if (!title.has("^bmm ^gemm") || !title.has("t#x#x#*")) return false;
  name.output = first_type(title);
  name.input = first_type(title, title[1] == "mx" ? 3 : 2);
  return true;
}

// `xmma_gemm_bf16f32_...`: the first word of two types holds the input and the output.
bool read_paired_types(const Words& title, KernelName& name) {
  const auto index = title.find("*f#*f# *f#i# i#*f# i#i# e#m#*f# e#m#e#m#");
  const std::string_view word = index ? title[*index] : "";
  for (std::size_t cut = 2; cut < word.size(); ++cut) {
    const DataType input = lookup(kTypeWords, word.substr(0, cut));
    const DataType output = lookup(kTypeWords, word.substr(cut));
    if (input != unknown && output != unknown) {
      name.input = input;
      name.output = output;
      return true;
    }
  }
  return false;
}

// `fp16_s16816gemm_fp16`: the output before the operation and the input after it, each only where it differs
// from the letter.
bool read_blas_types(const NameWords& words, KernelName& name) {
  const auto index = words.title.find(kBlasOperations);
  if (!index) return false;
  const DataType letter = lookup(kBlasLetters, words.title[*index]);
  const DataType before = *index > 0 ? type_at(words.title, *index - 1) : unknown;
  DataType after = first_type(words.title, *index + 1);
  // `magma_sgemmEx<float, __half, __half>` has the accumulator first.
  if (after == unknown) after = first_type(words.arguments, words.title[0] == "magma" ? 1 : 0);
  name.input = after != unknown ? after : letter;
  // The input's type may have been next. Only TF32 has this tile on Ampere.
  const bool type_is_cut = words.title_is_truncated && after == unknown && *index + 2 >= words.title.size();
  if (type_is_cut && words.title.matches_at(*index, "s#*") && !words.title.has("80_tensorop_s1688*"))
    name.input = unknown;
  if (words.title[0] == "cutlass3x") {
    // A, B, the accumulator, C and D stand before the tile.
    name.output = type_at(words.title, words.title.find("#x#x#").value_or(1) - 1);
  } else if (words.arguments.size() == 0 || words.title.has("^cutlass")) {
    name.output = before != unknown ? before : letter == int8 ? unknown : letter;
  }
  return true;
}

int generation_of(const NameWords& words) {
  for (const Words* part : {&words.title, &words.arguments}) {
    if (const auto index = part->find("sm# sm#[af]")) return number_in((*part)[*index]);
    if (const auto index = part->find("cutlass_#")) return number_in((*part)[*index + 1]);
    for (const auto& [word, capability] : kGenerations) {
      if (part->has(word)) return capability;
    }
  }
  return 0;
}

bool flag_after_type(const Words& arguments, std::size_t position) {
  std::size_t index = 0;
  while (index < arguments.size() && type_at(arguments, index) == unknown) ++index;
  for (; index < arguments.size(); ++index) {
    if (arguments.matches_at(index, "true false") && position-- == 0) return arguments[index] == "true";
  }
  return false;
}

bool is_causal(const NameWords& words) {
  for (const auto& [kernels, position] : kCausalFlags) {
    if (words.title.has(kernels)) return flag_after_type(words.arguments, position);
  }
  return words.title.has("causal") && !words.title.has("sliding chunked non_causal no_causal");
}

}  // namespace

void read_operands(const NameWords& words, KernelName& name) {
  const Words& title = words.title;
  if (!read_nvjet_types(title, name) && !read_paired_types(title, name) && !read_blas_types(words, name) &&
      !read_generated_types(title, name)) {
    name.input = first_type(title);
    if (name.input == unknown) name.input = first_type(words.arguments);
  }
  name.generation = generation_of(words);
  // Volta and Turing have no TF32, and `s1688bf16gemm` names what it rounds to instead.
  const bool rounds_to_half =
      name.generation == 70 || name.generation == 75 || title.has("[sc]#f16gemm [sc]#bf16gemm");
  name.tf32 = name.input == fp32 && name.tensor_core == true && !rounds_to_half;
  name.causal = name.work == KernelWork::attention && is_causal(words);
  if (const auto index = title.find("align#")) name.alignment = number_in(title[*index]);
  name.alignment_is_cut = words.title_is_truncated && name.alignment == 0 && name.tensor_core != false &&
                          title.has("cutlass_7# cutlass_8# ^cutlass_tensorop*");
}

}  // namespace tcwatch::names
