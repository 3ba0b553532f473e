// The described GPU's properties, in each form that NVIDIA's interfaces give them.
#pragma once

#include <cstdint>
#include <string>

namespace tcwatch::dryrun {

// `attribute` is a CUdevice_attribute or a cudaDeviceAttr, which count alike. A feature not listed reads 0.
int device_attribute(int attribute, int device);

// Fills a cudaDeviceProp, whose layout changed in CUDA 13.
enum class PropertyLayout : std::uint8_t { cuda12, cuda13 };
void fill_properties(void* properties, PropertyLayout layout, int device);

// The value of CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION.
std::string cudnn_description();

}  // namespace tcwatch::dryrun
