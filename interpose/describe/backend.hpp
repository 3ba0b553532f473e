// Describes the calls of cuDNN's backend interface, which is how frameworks convolve today.
#pragma once

#include "interpose/describe/backend_descriptors.hpp"

namespace tcwatch::interpose::backend {

// A plan with no matrix operation, such as a normalisation, gives the kind `kernel`: it is no call to record.
void execute(Call& call, const Library& library, cudnnHandle_t handle, Handle plan, Handle variant_pack);
void populate_graph(Call& call, const Library& library, cudnnHandle_t handle, Handle plan,
                    Handle variant_pack, cudaGraph_t graph);

}  // namespace tcwatch::interpose::backend
