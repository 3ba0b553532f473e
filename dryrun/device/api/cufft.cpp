// cuFFT's plans, for the spectrograms that audio models compute on the GPU. Its header is not needed to
// build.
#include "dryrun/device/api/entry.hpp"

namespace tcwatch::dryrun {

TCWATCH_EXPORT int cufftCreate(int* plan) {
  store(plan, 1);
  return 0;
}

TCWATCH_EXPORT int cufftXtMakePlanMany(int /*plan*/, int /*rank*/, void* /*sizes*/, void* /*input_sizes*/,
                                       long long /*input_stride*/, long long /*input_distance*/,
                                       int /*input_type*/, void* /*output_sizes*/,
                                       long long /*output_stride*/, long long /*output_distance*/,
                                       int /*output_type*/, long long /*batch*/, std::size_t* workspace) {
  store(workspace, 0);
  return 0;
}

}  // namespace tcwatch::dryrun
