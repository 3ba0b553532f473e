// cuDNN's graph interface. The real library builds every plan, by its own heuristics: it is given a
// description of the GPU wherever the program gives a handle.
#include <span>

#include "dryrun/device/api/cudnn.hpp"
#include "dryrun/device/model/properties.hpp"
#include "dryrun/device/model/work.hpp"

struct cudnnContext {
  cudaStream_t stream = nullptr;
};

namespace tcwatch::dryrun {
namespace {

constexpr std::size_t kOldestWithDescriptions = 90800;

cudnnBackendDescriptor_t describe_device() {
  const std::size_t version = REAL_CUDNN(cudnnGetVersion)();
  const auto name = formatted("cuDNN {}.{}.{}", version / 10000, version / 100 % 100, version % 100);
  if (version < kOldestWithDescriptions) {
    refuse_once(
        name +
        " is too old to plan for a GPU that is only described, so its convolutions and attention fail. "
        "Install 9.8 or later (pip install --upgrade nvidia-cudnn-cu12)");
    return nullptr;
  }
  const std::string json = cudnn_description();
  cudnnBackendDescriptor_t device = nullptr;
  if (REAL_CUDNN(cudnnBackendCreateDescriptor)(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &device) == 0 &&
      REAL_CUDNN(cudnnBackendSetAttribute)(device, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                                           std::ssize(json), json.c_str()) == 0 &&
      REAL_CUDNN(cudnnBackendFinalize)(device) == 0) {
    return device;
  }
  refuse_once(formatted("{} does not support the {}, so its convolutions and attention fail", name,
                        machine().gpu->name));
  return nullptr;
}

cudnnStatus_t set_device(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t attribute) {
  if (start_device() != cudaSuccess) return CUDNN_STATUS_NOT_INITIALIZED;
  static const cudnnBackendDescriptor_t device = describe_device();
  if (device == nullptr) return CUDNN_STATUS_NOT_SUPPORTED;
  return REAL_CUDNN(cudnnBackendSetAttribute)(descriptor, attribute, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                                              &device);
}

}  // namespace

int skip_cudnn(const void* handle, const char* function) {
  if (handle != nullptr && computes(function))
    launch_library_kernel(function, static_cast<const cudnnContext*>(handle)->stream);
  return check_cudnn(handle);
}

TCWATCH_EXPORT cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  if (handle == nullptr || start_device() != cudaSuccess) return CUDNN_STATUS_NOT_INITIALIZED;
  if (REAL_CUDNN(cudnnGetVersion) == nullptr) {
    refuse_once("the program's cuDNN is not libcudnn.so.9, the only one that a dry run can use");
    return CUDNN_STATUS_NOT_INITIALIZED;
  }
  *handle = new cudnnContext;
  return CUDNN_STATUS_SUCCESS;
}

TCWATCH_EXPORT cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

TCWATCH_EXPORT cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  if (handle != nullptr) handle->stream = stream;
  return check_cudnn(handle);
}

TCWATCH_EXPORT cudnnStatus_t cudnnGetStream(cudnnHandle_t handle, cudaStream_t* stream) {
  if (handle != nullptr) store(stream, handle->stream);
  return check_cudnn(handle);
}

TCWATCH_EXPORT cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                                          cudnnBackendDescriptor_t* descriptor) {
  const cudnnStatus_t status = REAL_CUDNN(cudnnBackendCreateDescriptor)(type, descriptor);
  if (status != CUDNN_STATUS_SUCCESS) return status;
  switch (type) {
    case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR:
      return set_device(*descriptor, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP);
    case CUDNN_BACKEND_ENGINE_DESCRIPTOR:
      return set_device(*descriptor, CUDNN_ATTR_ENGINE_DEVICEPROP);
    case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR:
      return set_device(*descriptor, CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP);
    default:
      return status;
  }
}

TCWATCH_EXPORT cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                                      cudnnBackendAttributeName_t attribute,
                                                      cudnnBackendAttributeType_t type, std::int64_t count,
                                                      const void* values) {
  const auto real = REAL_CUDNN(cudnnBackendSetAttribute);
  const bool names_device =
      attribute == CUDNN_ATTR_DEVICEPROP_HANDLE || attribute == CUDNN_ATTR_DEVICEPROP_DEVICE_ID;
  if (names_device && start_device() == cudaSuccess) {
    const std::string json = cudnn_description();
    return real(descriptor, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, std::ssize(json),
                json.c_str());
  }
  if (type == CUDNN_TYPE_HANDLE) return CUDNN_STATUS_SUCCESS;
  return real(descriptor, attribute, type, count, values);
}

}  // namespace tcwatch::dryrun
