#include "cupti/modules.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "cupti/handles.hpp"
#include "sass/cubin.hpp"

namespace tcwatch::cupti {
namespace {

using capture::CodeRecord;
using live::Digest;

CodeRecord code_record(const std::optional<sass::KernelCode>& code, int device) {
  if (!code) return {.device = device};
  return {.device = device,
          .families = code->families,
          .instructions = code->instructions,
          .sm = code->architecture.sm,
          .source_sm = code->source_sm,
          .suffix = code->architecture.suffix,
          .multiply_loop = code->multiply_loop};
}

std::vector<std::pair<Digest, CodeRecord>> read_module(std::string_view bytes, int device) try {
  const sass::Cubin cubin(bytes);
  std::vector<std::pair<Digest, CodeRecord>> kernels;
  for (const sass::CubinKernel& kernel : cubin.kernels()) {
    kernels.emplace_back(live::mix(live::digest(kernel.name), device),
                         code_record(cubin.code(kernel), device));
  }
  return kernels;
} catch (const Error&) {
  // Not every module arrives readable. Its kernels are then judged on weaker evidence.
  return {};
}

}  // namespace

void Modules::load(int device, std::uint32_t module, std::string_view cubin) {
  const auto kernels = read_module(cubin, device);
  const std::lock_guard lock(mutex_);
  std::vector<Digest>& content = contents_[live::mix(module, device)];
  for (const auto& [key, code] : kernels) {
    content.push_back(key);
    Symbol& symbol = symbols_[key];
    symbol.definitions.push_back({module, code});
    if (symbol.name != 0) write(symbol);
  }
}

void Modules::unload(int device, std::uint32_t module) {
  const std::lock_guard lock(mutex_);
  const auto content = contents_.extract(live::mix(module, device));
  if (content.empty()) return;
  for (const Digest key : content.mapped()) {
    Symbol& symbol = symbols_[key];
    std::erase_if(symbol.definitions, [&](const Definition& each) { return each.module == module; });
    if (symbol.definitions.empty() && symbol.name == 0) symbols_.erase(key);
  }
}

live::Id Modules::launched(live::Writer& writer, int device, std::string_view name, unsigned kind) {
  const std::lock_guard lock(mutex_);
  writer_ = &writer;
  Symbol& symbol = symbols_[live::mix(live::digest(name), device)];
  symbol.name = writer.text(name);
  write(symbol);
  const auto found = std::ranges::find(symbol.written, kind, [](const auto& code) { return code->kind(); });
  return found != symbol.written.end() ? found->id : 0;
}

unsigned Modules::kind_of(int device, std::string_view name, std::optional<std::uint32_t> module) {
  const std::lock_guard lock(mutex_);
  const auto symbol = symbols_.find(live::mix(live::digest(name), device));
  if (symbol == symbols_.end() || symbol->second.definitions.empty()) return 0;
  const std::vector<Definition>& all = symbol->second.definitions;
  if (const auto own = std::ranges::find(all, module, &Definition::module); own != all.end())
    return own->code.kind();
  if (module == kUnannounced) return 0;
  const unsigned kind = all.front().code.kind();
  return std::ranges::all_of(all, [&](const Definition& each) { return each.code.kind() == kind; }) ? kind
                                                                                                    : 0;
}

void Modules::write(Symbol& symbol) {
  for (const Definition& definition : symbol.definitions) {
    CodeRecord code = definition.code;
    code.name = symbol.name;
    const auto says_the_same = [&](const live::Stored<CodeRecord>& other) {
      return other->families == code.families && other->sm == code.sm && other->source_sm == code.source_sm &&
             other->kind() == code.kind();
    };
    if (std::ranges::none_of(symbol.written, says_the_same)) symbol.written.push_back(writer_->append(code));
  }
}

}  // namespace tcwatch::cupti
