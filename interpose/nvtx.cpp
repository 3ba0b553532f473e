// NVTX ranges, with TCWATCH_NVTX=1. NVTX is compiled into each library that uses it, and each copy offers its
// table of functions to the library that NVTX_INJECTION64_PATH names.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <cwchar>
#include <mutex>
#include <set>

#include "base/text.hpp"
#include "capture/live/ranges.hpp"
#include "capture/live/session.hpp"

namespace tcwatch::interpose {
namespace {

using live::OpenRanges;

// A program that never pops must not fill the memory.
constexpr std::size_t kDeepestRange = 1024, kLongestName = 256;

std::string text_of(const char* text) {
  return text != nullptr ? shortened(text, kLongestName) : "";
}

std::string text_of(const wchar_t* text) {
  std::string utf8;
  for (; text != nullptr && *text != 0 && utf8.size() < kLongestName; ++text) append_utf8(*text, utf8);
  return utf8;
}

std::string text_of(const nvtxEventAttributes_t* event) {
  if (event == nullptr) return "";
  if (event->messageType == NVTX_MESSAGE_TYPE_ASCII) return text_of(event->message.ascii);
  if (event->messageType == NVTX_MESSAGE_TYPE_UNICODE) return text_of(event->message.unicode);
  const bool registered = event->messageType == NVTX_MESSAGE_TYPE_REGISTERED;
  return registered ? text_of(reinterpret_cast<const char*>(event->message.registered)) : "";
}

// The handle of a domain or a registered string is its text.
template <class Character>
const void* handle_for(const Character* text) {
  static constinit std::mutex mutex;
  const void* handle = nullptr;
  live::guarded([&] {
    const std::lock_guard lock(mutex);
    static std::set<std::string> texts;
    handle = texts.insert(text_of(text)).first->c_str();
  });
  return handle;
}

template <class Character>
const void* register_string(const void* /*domain*/, const Character* text) {
  return handle_for(text);
}

// A library's ranges inside its own call are no regions, and nor are those that PyTorch gives each operator.
std::string_view region_name(std::string_view range) {
  return live::this_thread.in_call || contains(range, ", op_id = ") || contains(range, ", seq = ") ? ""
                                                                                                   : range;
}

// Both return the range's depth.
template <class Message>
int push_in(const void* domain, const Message* message) {
  int depth = -1;
  live::guarded([&] {
    auto& stack = host::PerThread<OpenRanges>::get().stack;
    if (stack.size() >= kDeepestRange) stack.erase(stack.begin());
    depth = static_cast<int>(std::ranges::count(stack, domain, &OpenRanges::Range::domain));
    stack.push_back({domain, text_of(message)});
    live::open_region(domain, region_name(stack.back().name));
  });
  return depth;
}

int pop_in(const void* domain) {
  OpenRanges* open = host::PerThread<OpenRanges>::existing();
  if (open == nullptr) return -1;
  auto& stack = open->stack;
  const auto last = std::ranges::find(stack.rbegin(), stack.rend(), domain, &OpenRanges::Range::domain);
  if (last == stack.rend()) return -1;
  stack.erase(std::prev(last.base()));
  live::guarded([&] { live::close_region(domain); });
  return static_cast<int>(std::ranges::count(stack, domain, &OpenRanges::Range::domain));
}

template <class Message>
int push(const Message* message) {
  return push_in(nullptr, message);
}

int pop() {
  return pop_in(nullptr);
}

bool install(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module, unsigned id,
             auto* function) {
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  if (callbacks.GetModuleFunctionTable(module, &table, &size) == 0 || id >= size || table[id] == nullptr)
    return false;
  *table[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  return true;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t export_table) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return 0;
  install(*callbacks, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainCreateA, &handle_for<char>);
  install(*callbacks, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainCreateW, &handle_for<wchar_t>);
  install(*callbacks, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringA, &register_string<char>);
  install(*callbacks, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRegisterStringW, &register_string<wchar_t>);
  install(*callbacks, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePushEx,
          &push_in<nvtxEventAttributes_t>);
  install(*callbacks, NVTX_CB_MODULE_CORE2, NVTX_CBID_CORE2_DomainRangePop, &pop_in);
  install(*callbacks, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushEx, &push<nvtxEventAttributes_t>);
  install(*callbacks, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushW, &push<wchar_t>);
  install(*callbacks, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushA, &push<char>);
  return install(*callbacks, NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePop, &pop) ? 1 : 0;
}

}  // namespace tcwatch::interpose
