// Copies, fills and device variables. Arguments after the ones named here choose a direction or a stream, and
// make no difference.
#include <map>

#include "dryrun/device/api/entry.hpp"
#include "dryrun/device/model/contents.hpp"
#include "dryrun/device/model/memory.hpp"

namespace tcwatch::dryrun {
namespace {

struct Variable {
  std::size_t size;
  void* address = nullptr;  // allocated at its first use
};

struct Variables : std::map<const void*, Variable> {};

cudaError_t find_variable(const void* symbol, Variable* result) {
  if (const auto status = start_device(); status != cudaSuccess) return status;
  const auto lock = lock_device();
  const auto found = global_state<Variables>().find(symbol);
  if (found == global_state<Variables>().end()) return cudaErrorInvalidSymbol;
  Variable& variable = found->second;
  const auto status = variable.address == nullptr
                          ? allocate(&variable.address, variable.size, MemoryKind::device)
                          : cudaSuccess;
  *result = variable;
  return status;
}

cudaError_t copy_variable(const void* symbol, std::size_t size, std::size_t offset, const auto& copy) {
  Variable variable{};
  if (const auto status = find_variable(symbol, &variable); status != cudaSuccess)
    return runtime_result(status);
  if (offset + size > variable.size) return runtime_result(cudaErrorInvalidValue);
  return runtime_result(copy(static_cast<char*>(variable.address) + offset));
}

template <class Word>
CUresult fill_words(CUdeviceptr to, Word word, std::size_t count) {
  const std::string_view pattern(reinterpret_cast<const char*>(&word), sizeof word);
  return driver_result(fill_memory(reinterpret_cast<void*>(to), count * sizeof word, pattern));
}

}  // namespace

// For python/tcwatch/_values.py: the range now repeats `pattern`, or is unknown if that is empty.
TCWATCH_EXPORT void tcwatchNullDeviceFill(std::uintptr_t address, std::size_t size, const char* pattern,
                                          std::size_t length) {
  contents::remember(address, size, {pattern, length});
}

TCWATCH_EXPORT void tcwatchNullDeviceInOperator(bool inside) {
  contents::inside_operator = inside;
}

TCWATCH_EXPORT cudaError_t cudaMemcpy(void* to, const void* from, std::size_t size) {
  return runtime_result(copy_memory(to, from, size));
}

TCWATCH_EXPORT cudaError_t cudaMemcpyPeer(void* to, int /*device*/, const void* from, int /*peer*/,
                                          std::size_t size) {
  return cudaMemcpy(to, from, size);
}

TCWATCH_EXPORT cudaError_t cudaMemcpy2D(char* to, std::size_t to_pitch, const char* from,
                                        std::size_t from_pitch, std::size_t width, std::size_t height) {
  return runtime_result(copy_rows(to, to_pitch, from, from_pitch, width, height));
}

TCWATCH_EXPORT cudaError_t cudaMemset(void* to, int value, std::size_t size) {
  return runtime_result(fill_memory(to, size, std::string(1, static_cast<char>(value))));
}

TCWATCH_EXPORT cudaError_t cudaMemset2D(char* to, std::size_t pitch, int value, std::size_t width,
                                        std::size_t height) {
  cudaError_t status = cudaSuccess;
  for (std::size_t row = 0; row < height && status == cudaSuccess; ++row) {
    status = cudaMemset(to + row * pitch, value, width);
  }
  return status;
}

TCWATCH_EXPORT CUresult cuMemsetD16_v2(CUdeviceptr to, unsigned short value, std::size_t count) {
  return fill_words(to, value, count);
}

TCWATCH_EXPORT CUresult cuMemsetD32_v2(CUdeviceptr to, unsigned value, std::size_t count) {
  return fill_words(to, value, count);
}

TCWATCH_EXPORT CUresult cuStreamWriteValue32_v2(CUstream /*stream*/, CUdeviceptr to, cuuint32_t value,
                                                unsigned /*flags*/) {
  return fill_words(to, value, 1);
}

TCWATCH_EXPORT void __cudaRegisterVar(void** /*module*/, char* symbol, char* /*address*/,
                                      const char* /*name*/, int /*external*/, std::size_t size) {
  const auto lock = lock_device();
  global_state<Variables>()[symbol] = {size};
}

// The program reaches a __managed__ variable through this pointer. Its initial value is lost.
TCWATCH_EXPORT void __cudaRegisterManagedVar(void** /*module*/, void** pointer, char* /*address*/,
                                             const char* /*name*/, int /*external*/, std::size_t size) {
  *pointer = new char[size]();
  const auto lock = lock_device();
  global_state<Variables>()[*pointer] = {size, *pointer};
}

TCWATCH_EXPORT cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
  Variable variable{};
  return answer(find_variable(symbol, &variable), address, [&] { return variable.address; });
}

TCWATCH_EXPORT cudaError_t cudaGetSymbolSize(std::size_t* size, const void* symbol) {
  Variable variable{};
  return answer(find_variable(symbol, &variable), size, [&] { return variable.size; });
}

TCWATCH_EXPORT cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, std::size_t size,
                                              std::size_t offset) {
  return copy_variable(symbol, size, offset,
                       [&](char* variable) { return copy_memory(variable, from, size); });
}

TCWATCH_EXPORT cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, std::size_t size,
                                                std::size_t offset) {
  return copy_variable(symbol, size, offset, [&](char* variable) { return copy_memory(to, variable, size); });
}

}  // namespace tcwatch::dryrun
