// What the null device (dryrun/device/process.cpp) and python/tcwatch/_values.py tell the shim.

#include "base/format.hpp"
#include "capture/live/session.hpp"
#include "interpose/lifecycle.hpp"

namespace tcwatch::interpose {

extern "C" [[gnu::visibility("default")]] void tcwatch_warn(const char* code, const char* message) {
  live::guarded([&] {
    if (!live::Session::get().enabled()) return;
    start_watching(cupti::Caller::library);
    live::Session::get().recorder().writer().property(capture::Topic::warning, code,
                                                      formatted("{}.", message));
  });
}

}  // namespace tcwatch::interpose
