#include "interpose/python_start.hpp"

#include <array>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "capture/host/loader.hpp"
#include "capture/host/settings.hpp"

namespace tcwatch::interpose {
namespace {

// `site` imports a module of this name, and finds a built-in one first. Python keeps the pointer.
constinit auto module_name = std::to_array("sitecustomize");
constinit const std::string *start_up_file = nullptr, *start_up_source = nullptr;

// These are all in Python's stable interface.
template <class Result = void*>
Result call_python(const char* function, auto... arguments) {
  return reinterpret_cast<Result (*)(decltype(arguments)...)>(host::global_symbol(function))(arguments...);
}

// start_up.py always raises, so no module comes of it.
void* run_start_up() {
  constexpr int kFileInput = 257;
  module_name[0] = '\0';  // from now on the name finds the job's own module
  void* code = call_python("Py_CompileString", start_up_source->c_str(), start_up_file->c_str(), kFileInput);
  if (code == nullptr) return nullptr;
  void* globals = call_python("PyDict_New");
  call_python<int>("PyDict_SetItemString", globals, "__builtins__", call_python("PyEval_GetBuiltins"));
  call_python("PyEval_EvalCode", code, globals, globals);
  return nullptr;
}

bool is_recent_python() {
  if (host::global_symbol("PyImport_AppendInittab") == nullptr) return false;
  const auto version = split(call_python<const char*>("Py_GetVersion"), '.');
  return version.size() > 1 && version[0] == "3" && parse_integer(version[1]) >= 9;
}

}  // namespace

void offer_python_package() try {
  const std::string_view folder = host::variable(host::kPythonFolderVariable);
  // The driver may load the shim into a Python that is running already.
  if (folder.empty() || !is_recent_python() || call_python<int>("Py_IsInitialized") != 0) return;
  start_up_file = new std::string(formatted("{}/start_up.py", folder));
  start_up_source = new std::string(read_file(*start_up_file, SIZE_MAX));
  call_python<int>("PyImport_AppendInittab", module_name.data(), run_start_up);
} catch (const Error&) {
  return;  // as in a container that has the shim alone
}

}  // namespace tcwatch::interpose
