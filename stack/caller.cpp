#include "stack/caller.hpp"

#include <dlfcn.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <memory>
#include <mutex>

#include "capture/autotuners.hpp"
#include "stack/framework/frameworks.hpp"
#include "stack/framework/layers.hpp"
#include "stack/native/native_frames.hpp"
#include "stack/python/authorship.hpp"
#include "stack/python/python.hpp"

namespace tcwatch::stack {
namespace {

constexpr std::size_t kMostNativeFrames = 512;

// Built against a glibc before 2.35, the unwinder locks the list of libraries. Python code that goes through
// that list, as threadpoolctl does, holds the lock while it waits for the GIL.
#ifdef DLFO_STRUCT_HAS_EH_DBASE
constexpr bool kMayUnwindUnderGil = true;
#else
constexpr bool kMayUnwindUnderGil = false;
#endif

using Stack = std::vector<std::uintptr_t>;

// Each address lies within a call instruction, innermost first.
Stack native_stack() {
  Stack stack;
  stack.reserve(kMostNativeFrames);
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* argument) {
        auto& addresses = *static_cast<Stack*>(argument);
        if (const auto next = _Unwind_GetIP(context); next != 0) addresses.push_back(next - 1);
        return addresses.size() < kMostNativeFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &stack);
  return stack;
}

// Nothing that holds its lock waits for any other.
class Sampler {
 public:
  bool belongs_to_this_process() const { return pid_ == getpid(); }

  Caller sample() {
    Caller caller;
    std::unique_lock lock(mutex_);
    if (modules_.loaded().empty()) refresh();
    if (python_) add_python_frames(caller);
    const bool may_unwind = kMayUnwindUnderGil || !caller.site || !python_->holds_gil();
    if (!may_unwind && on_autograd_thread()) caller.backward = true;
    lock.unlock();
    const auto stack = may_unwind ? native_stack() : Stack{};
    lock.lock();
    if (std::ranges::any_of(stack, [&](auto address) { return frames_.needs_fresh_modules(address); }))
      refresh();
    const bool interpreted = add_operators(stack, caller);
    caller.unreadable_python = interpreted && !python_;
    if (!caller.site && python_) add_python_frames(caller);
    // PyTorch's own lines would only hide the forward line that a backward operation can be matched to.
    if (caller.site && caller.backward == true &&
        authorship_.origin_of(caller.site->file).author >= Author::framework)
      caller.site.reset();
    if (!caller.site && !interpreted) caller.site = native_site(stack);
    return caller;
  }

  std::optional<Layer> layer(bool afresh, const void* context) {
    const std::scoped_lock lock(mutex_);
    const auto frames = python_ ? python_->frames() : std::vector<Python::Frame>{};
    return frames.empty() ? std::nullopt : std::optional(layers_->of(frames, afresh, context));
  }

  bool in_autotuner() {
    const std::scoped_lock lock(mutex_);
    return python_ && std::ranges::any_of(python_->frames(), [&](const Python::Frame& frame) {
             return is_autotuner(python_->file_of(frame), python_->name_of(frame));
           });
  }

  void name_line(const std::string& file, int line, Layer layer) {
    const std::scoped_lock lock(mutex_);
    if (!python_) refresh();
    if (layers_) layers_->name_line(file, line, std::move(layer));
  }

  std::optional<FrameworkVersion> framework() {
    const std::scoped_lock lock(mutex_);
    const Module* library = framework_on_stack_;
    if (library == nullptr) {
      refresh();
      const auto& loaded = modules_.loaded();
      const auto found =
          std::ranges::find_if(loaded, [](auto* module) { return !framework_of(module->path()).empty(); });
      if (found == loaded.end()) return std::nullopt;
      library = *found;
    }
    return FrameworkVersion{framework_of(library->path()), framework_version(library->path())};
  }

 private:
  void refresh() {
    constexpr std::string_view kBindings = "lib/libtorch_python.so";
    modules_.refresh();
    for (Module* module : modules_.loaded()) {
      if (!python_ && is_interpreter(*module)) python_ = Python::in(*module);
      if (python_ && !layers_) layers_.emplace(*python_);
      const auto& path = module->path();
      if (path.ends_with(kBindings))
        authorship_.add_framework_folder(path.substr(0, path.size() - kBindings.size()));
    }
  }

  // The site is the innermost frame of the most useful author.
  void add_python_frames(Caller& caller) {
    std::optional<Author> best;
    std::optional<Site> library;
    for (const Python::Frame& frame : python_->frames()) {
      const std::string file = python_->file_of(frame);
      if (file.empty()) continue;
      const auto& [author, package, by_inductor] = authorship_.origin_of(file);
      caller.trial |= is_autotuner(file, python_->name_of(frame));
      // A custom operator that generated code calls is still its author's code.
      caller.by_inductor |= by_inductor && (!best || *best >= Author::framework);
      if (!package.empty() && std::ranges::count(caller.packages, package) == 0)
        caller.packages.push_back(package);
      if (best && author >= *best) continue;
      best = author;
      caller.site = Site{file, python_->line_of(frame), python_->name_of(frame)};
      if (author == Author::library)
        library = Site{file, caller.site->line, python_->qualified_name_of(frame)};
    }
    if (best == Author::user) caller.library = std::move(library);
  }

  // Returns whether an interpreter is on the stack.
  bool add_operators(const Stack& stack, Caller& caller) {
    bool interpreted = false;
    for (const auto address : stack) {
      const auto& frame = frames_.at(address);
      interpreted |= frame.owner == Owner::interpreter;
      if (frame.owner == Owner::framework && framework_on_stack_ == nullptr)
        framework_on_stack_ = frame.module;
      if (frame.pytorch) caller.backward = caller.backward.value_or(false) || frame.autograd_engine;
      if (!frame.scope.empty() && std::ranges::count(caller.scopes, frame.scope) == 0)
        caller.scopes.push_back(frame.scope);
    }
    return interpreted;
  }

  std::optional<Site> native_site(const Stack& stack) {
    for (const auto address : stack) {
      if (frames_.at(address).owner != Owner::program) continue;
      if (const auto& site = frames_.site_at(address)) return site;
    }
    return std::nullopt;
  }

  pid_t pid_ = getpid();
  std::mutex mutex_;
  Modules modules_;
  NativeFrames frames_{modules_};
  Authorship authorship_;
  std::optional<Python> python_;
  std::optional<Layers> layers_;
  const Module* framework_on_stack_ = nullptr;
};

// Never destroyed, since other threads may sample during exit. A forked child starts afresh: the thread that
// held its parent's lock is gone.
Sampler& sampler() {
  static constinit std::atomic<Sampler*> current = nullptr;
  Sampler* known = current;
  if (known != nullptr && known->belongs_to_this_process()) return *known;
  auto fresh = std::make_unique<Sampler>();
  return current.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
}

// A sample that fails is an empty one.
template <class Result, class... Arguments>
Result harmlessly(Result (Sampler::*member)(Arguments...), Arguments... arguments) noexcept {
  const int saved = errno;
  Result result{};
  try {
    result = (sampler().*member)(arguments...);
  } catch (const std::exception&) {
    result = {};
  }
  errno = saved;
  return result;
}

}  // namespace

bool on_autograd_thread() {
  std::array<char, 16> name{};
  return prctl(PR_GET_NAME, name.data()) == 0 && std::string_view(name.data()).starts_with("pt_autograd");
}

Caller find_caller() noexcept {
  return harmlessly(&Sampler::sample);
}

bool in_autotuner() noexcept {
  return harmlessly(&Sampler::in_autotuner);
}

std::optional<Layer> find_layer(bool afresh, const void* context) noexcept {
  return harmlessly(&Sampler::layer, afresh, context);
}

void name_generated_line(const std::string& file, int line, Layer layer) {
  sampler().name_line(file, line, std::move(layer));
}

std::optional<FrameworkVersion> find_framework() noexcept {
  return harmlessly(&Sampler::framework);
}

}  // namespace tcwatch::stack
