#include "stack/python/python.hpp"

#include <algorithm>

namespace tcwatch::stack {
namespace {

constexpr std::size_t kCellContents = 16;
constexpr std::uintptr_t kReferenceTag = 3;
constexpr std::uint8_t kFirstInternalOwner = 3;
constexpr std::size_t kUsualFrames = 64, kMostFrames = 4096;

// Only free-threaded builds, and those that trace references, export these. Their objects' headers differ.
constexpr std::string_view kOtherLayouts[] = {"_Py_DecRefShared", "PyModule_Create2TraceRefs"};

template <class Function>
bool bind(Function*& function, Module& module, std::string_view name) {
  const auto address = module.exported(name);
  function = reinterpret_cast<Function*>(address);
  return module.matches_file_at(address);
}

const PythonLayout* layout_of(std::string_view banner) {
  const auto version = banner.substr(0, banner.find(' '));
  // Layouts are settled only by the first release candidate.
  if (version.find_first_of("ab") != std::string_view::npos) return nullptr;
  const auto* found =
      std::ranges::find_if(kPythonLayouts, [&](auto& layout) { return version.starts_with(layout.version); });
  return found != std::end(kPythonLayouts) ? found : nullptr;
}

}  // namespace

std::optional<Python> Python::in(Module& module) {
  Python python;
  const char* (*banner)() = nullptr;
  if (!bind(banner, module, "Py_GetVersion") || module.exported("_PyRuntime") == 0) return std::nullopt;
  if (std::ranges::any_of(kOtherLayouts, [&](auto symbol) { return module.exported(symbol) != 0; }))
    return std::nullopt;
  python.layout_ = layout_of(banner());
  const bool bound = bind(python.is_initialized_, module, "Py_IsInitialized") &&
                     bind(python.holds_gil_, module, "PyGILState_Check") &&
                     bind(python.thread_state_, module, "PyGILState_GetThisThreadState") &&
                     bind(python.line_at_, module, "PyCode_Addr2Line");
  return bound && python.layout_ != nullptr ? std::optional(python) : std::nullopt;
}

bool Python::holds_gil() const {
  return is_initialized_() != 0 && holds_gil_() != 0;
}

Python::Address Python::innermost_frame() const {
  Address holder = is_initialized_() != 0 ? thread_state_() : 0;
  if (holder != 0 && layout_->c_frame) holder = objects().at(holder + *layout_->c_frame);
  return holder != 0 ? objects().at(holder + layout_->frame) : 0;
}

Python::Address Python::code_of(Address frame) const {
  if (layout_->owner && objects().at<std::uint8_t>(frame + *layout_->owner) >= kFirstInternalOwner) return 0;
  const Address code = objects().at(frame + layout_->code) & ~kReferenceTag;
  return code != 0 && objects().is_a(code, "code") ? code : 0;
}

int Python::offset_of(Address frame, Address code) const {
  const Address instruction = frame + layout_->instruction;
  return layout_->bytecode ? static_cast<int>(objects().at(instruction) - code - *layout_->bytecode)
                           : objects().at<int>(instruction) * 2;
}

Python::Address Python::module_of(Address frame, Address code) const {
  if (objects().at<int>(code + layout_->arguments) == 0) return 0;
  Address argument = objects().at(frame + layout_->locals) & ~kReferenceTag;
  // An argument that an inner function uses is kept in a cell.
  if (argument != 0 && objects().is_a(argument, "cell")) argument = objects().at(argument + kCellContents);
  return argument != 0 && objects().inherits_from(argument, "Module") ? argument : 0;
}

// An interpreter that is shutting down frees the frames of its daemon threads, so each step asks again.
std::vector<Python::Frame> Python::frames() const {
  std::vector<Frame> found;
  Address frame = innermost_frame();
  if (frame != 0) found.reserve(kUsualFrames);
  for (std::size_t depth = 0; frame != 0 && depth < kMostFrames && is_initialized_() != 0; ++depth) {
    if (const Address code = code_of(frame))
      found.push_back({code, offset_of(frame, code), module_of(frame, code)});
    frame = objects().at(frame + layout_->previous);
  }
  return found;
}

std::string Python::text_in(const Frame& frame, std::size_t field) const {
  return is_initialized_() != 0 ? objects().text_of(objects().at(frame.code + field)) : "";
}

std::string Python::file_of(const Frame& frame) const {
  return text_in(frame, layout_->filename);
}

int Python::line_of(const Frame& frame) const {
  return is_initialized_() != 0 ? std::max(line_at_(frame.code, frame.offset), 0) : 0;
}

std::string Python::name_of(const Frame& frame) const {
  return text_in(frame, layout_->name);
}

std::string Python::qualified_name_of(const Frame& frame) const {
  return text_in(frame, layout_->qualified_name);
}

}  // namespace tcwatch::stack
