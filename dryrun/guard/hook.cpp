#include "dryrun/guard/hook.hpp"

#include <cstdlib>

namespace tcwatch::guard {
namespace {

// Never freed, since the host's exit handlers write files too.
std::atomic<const Overlay*> the_overlay;

[[gnu::tls_model("initial-exec")]] thread_local bool in_session = false;

// Not on first use, which can be an allocator that reads its settings before it can allocate.
[[gnu::constructor]] void open_overlay() {
  const int saved = errno;
  if (const char* scratch = std::getenv(kScratchVariable)) the_overlay = new Overlay(scratch);
  errno = saved;
}

template <class Action>
Diversion divert(int folder, const char* path, const Action& action) {
  return Diversion(with_overlay(folder, path, Target{kUnaffected}, action));
}

}  // namespace

Session::Session() : overlay_(in_session ? nullptr : the_overlay.load()), errno_(errno) {
  if (overlay_ != nullptr) in_session = true;
}

Session::~Session() {
  if (overlay_ != nullptr) in_session = false;
  errno = errno_;
}

bool Diversion::apply(const char*& path) const {
  if (target_.error == 0) path = target_.path.c_str();
  return target_.error == kUnaffected || result_of(target_.error) == 0;
}

Diversion reading(int folder, const char* path, Links links) {
  return divert(folder, path, [&](auto& overlay, auto& whole) { return overlay.to_read(whole, links); });
}

Diversion changing(int folder, const char* path, Links links) {
  return divert(folder, path, [&](auto& overlay, auto& whole) { return overlay.to_change(whole, links); });
}

Diversion creating(int folder, const char* path) {
  return divert(folder, path, [](auto& overlay, auto& whole) { return overlay.to_create(whole); });
}

Diversion opening(int folder, const char* path, int flags) {
  return divert(folder, path, [&](auto& overlay, auto& whole) { return overlay.to_open(whole, flags); });
}

int result_of(int error) {
  if (error == 0) return 0;
  errno = error;
  return -1;
}

}  // namespace tcwatch::guard
