// Who made the current call. It never takes the GIL or a lock of the loader's dlopen, and runs no Python.
// A sample walks the stack, so it belongs off the steady path.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tcwatch::stack {

struct Site {
  std::string file;  // for native code without line information, its executable or library
  int line = 0;      // 0 if not known
  std::string function;
};

struct Layer {
  std::string name;  // "model.layers.3.mlp.down_proj"; empty outside a model, and in its root
  std::string type;  // "Linear"
  bool operator==(const Layer&) const = default;
};

struct Caller {
  // Empty on a framework's own thread, such as the one that runs autograd's backward pass.
  std::optional<Site> site;
  std::optional<Site> library;        // the installed library's innermost line beneath `site`
  std::vector<std::string> packages;  // the installed ones on the Python stack: "transformers.trainer"
  // PyTorch's enclosing operators, innermost first: "aten::addmm", "aten::linear". In the backward pass they
  // end with autograd's node: "AddmmBackward0".
  std::vector<std::string> scopes;
  std::optional<bool> backward;    // empty outside PyTorch
  bool by_inductor = false;        // Inductor's generated code made the call
  bool trial = false;              // beneath an autotuner
  bool unreadable_python = false;  // an interpreter is on the stack, and its frames cannot be read
};

// Of the calling thread, past the frames of the library that this code is linked into. Keeps errno.
Caller find_caller() noexcept;

// The torch.nn.Module that the calling thread is in. Empty if the thread runs no Python, or before the first
// sample. Far cheaper than a sample for a stack that was seen before with the same `context`, unless
// `afresh`.
std::optional<Layer> find_layer(bool afresh, const void* context = nullptr) noexcept;

// A line that a compiler generated does the work of this layer of the module that it compiled.
void name_generated_line(const std::string& file, int line, Layer layer);

// Caller::trial alone, at a fraction of the cost.
bool in_autotuner() noexcept;

bool on_autograd_thread();

struct FrameworkVersion {
  std::string_view name;  // "pytorch", "jax", "tensorflow", "cupy" or "onnxruntime"
  std::string version;    // empty if not known
};

// The framework that was first seen on a sampled stack, or else one that is loaded. It reads files, so call
// it once, after the first sample.
std::optional<FrameworkVersion> find_framework() noexcept;

}  // namespace tcwatch::stack
