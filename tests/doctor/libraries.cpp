// Scripts the stand-in GPU to choose kernels as NVIDIA's libraries do, or with the fault that DOCTOR_FAULT
// names.
#include <cublasLt.h>

#include <cstdlib>
#include <string_view>

#include "tests/standin/standin.hpp"

namespace {

bool has_fault(std::string_view name) {
  const char* fault = std::getenv("DOCTOR_FAULT");
  return fault != nullptr && name == fault;
}

bool may_use_tensor_cores(StandinCall call) {
  const std::string_view api = call.api;
  if (api.starts_with("cudnn")) return true;
  if (api == "cublasLtMatmul") {
    cublasLtMatmulDescGetAttribute(static_cast<cublasLtMatmulDesc_t>(call.operation),
                                   CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, &call.compute_type, sizeof(int),
                                   nullptr);
    cublasLtMatrixLayoutGetAttribute(static_cast<cublasLtMatrixLayout_t>(call.input),
                                     CUBLASLT_MATRIX_LAYOUT_TYPE, &call.type, sizeof(int), nullptr);
  }
  if (call.compute_type == CUBLAS_COMPUTE_32F_FAST_TF32) return !has_fault("ignores_tf32");
  return call.compute_type != CUBLAS_COMPUTE_32F_PEDANTIC && call.type != CUDA_R_32F;
}

int launch_for(const StandinCall* call) {
  [[maybe_unused]] static const unsigned module =
      standin_load(has_fault("unreadable_code") ? nullptr : STANDIN_FOLDER "/kernels.cubin");
  if (has_fault("crashes") && call->type == CUDA_R_16BF) std::abort();
  if (has_fault("refuses_bf16") && call->type == CUDA_R_16BF) return CUBLAS_STATUS_NOT_SUPPORTED;
  const unsigned quirks = has_fault("no_times") ? unsigned{kStandinZeroTime} : 0;
  const bool fast = may_use_tensor_cores(*call);
  standin_launch(fast ? "alpha" : "beta", fast ? 60'000 : 600'000, quirks);
  return 0;
}

// In the self-test's dry run, the null device has taken the stand-in's place.
[[gnu::constructor]] void install() {
  if (std::getenv("TCWATCH_DRY_RUN") == nullptr) standin_script(launch_for);
}

}  // namespace
