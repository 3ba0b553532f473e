// Every function that the shim wraps: X(name, handler). A handler's parameters are the function's own.
#pragma once

#define TCWATCH_HOOKS(X)                                                                      \
  TCWATCH_GEMM(X, S)                                                                          \
  TCWATCH_GEMM(X, D)                                                                          \
  TCWATCH_GEMM(X, C)                                                                          \
  TCWATCH_GEMM(X, Z)                                                                          \
  TCWATCH_TYPED(X, cublasHgemm, gemm, H)                                                      \
  TCWATCH_BATCHED(X, cublasHgemm, gemm, H)                                                    \
  TCWATCH_TYPED(X, cublasCgemm3m, gemm, C)                                                    \
  TCWATCH_BATCHED(X, cublasCgemm3m, gemm, C)                                                  \
  TCWATCH_TYPED(X, cublasZgemm3m, gemm, Z)                                                    \
  TCWATCH_TYPED(X, cublasSgemmEx, gemm_mixed, S)                                              \
  TCWATCH_TYPED(X, cublasCgemmEx, gemm_mixed, C)                                              \
  TCWATCH_TYPED(X, cublasCgemm3mEx, gemm_mixed, C)                                            \
  TCWATCH_TYPED(X, cublasSgemmGroupedBatched, gemm_grouped, S)                                \
  TCWATCH_TYPED(X, cublasDgemmGroupedBatched, gemm_grouped, D)                                \
  TCWATCH_BATCHED(X, cublasHSHgemv, gemv, HSH)                                                \
  TCWATCH_BATCHED(X, cublasHSSgemv, gemv, HSS)                                                \
  TCWATCH_BATCHED(X, cublasTSTgemv, gemv, TST)                                                \
  TCWATCH_BATCHED(X, cublasTSSgemv, gemv, TSS)                                                \
  TCWATCH_ANY_TYPE(X, cublasGemmEx, gemm_ex)                                                  \
  TCWATCH_ANY_TYPE(X, cublasGemmBatchedEx, gemm_batched_ex)                                   \
  TCWATCH_ANY_TYPE(X, cublasGemmStridedBatchedEx, gemm_strided_ex)                            \
  TCWATCH_ANY_TYPE(X, cublasGemmGroupedBatchedEx, gemm_grouped_ex)                            \
  X(cublasLtMatmul, recorded<blas::lt_matmul>)                                                \
  TCWATCH_CONVOLUTION(X, Forward, forward)                                                    \
  TCWATCH_CONVOLUTION(X, BackwardData, backward_data)                                         \
  TCWATCH_CONVOLUTION(X, BackwardFilter, backward_filter)                                     \
  X(cudnnConvolutionBiasActivationForward, recorded<dnn::convolution_bias_activation>)        \
  X(cudnnRNNForward, recorded<dnn::RnnCall<Pass::forward, 15>::with_mode>)                    \
  X(cudnnRNNBackwardData_v8, recorded<dnn::RnnCall<Pass::backward_data, 18>::without_mode>)   \
  X(cudnnRNNBackwardWeights_v8, recorded<dnn::RnnCall<Pass::backward_filter, 11>::with_mode>) \
  X(cudnnBackendExecute, recorded<backend::execute>)                                          \
  X(cudnnBackendPopulateCudaGraph, recorded<backend::populate_graph>)                         \
  X(cudnnBackendSetAttribute, set_attribute)                                                  \
  X(cudnnBackendGetAttribute, get_attribute)                                                  \
  X(cudnnBackendDestroyDescriptor, destroy_descriptor)                                        \
  X(cublasCreate_v2, create_handle)                                                           \
  X(cublasLtCreate, create_handle)                                                            \
  X(cudnnCreate, create_handle)                                                               \
  X(cuptiSubscribe, yielding<cupti::Claim::everything, void*, void*, void*>)                  \
  X(cuptiSubscribe_v2, yielding<cupti::Claim::everything, void*, void*, void*, void*>)        \
  X(cuptiFinalize, yielding<cupti::Claim::everything>)                                        \
  X(cuptiActivityRegisterCallbacks, yielding<cupti::Claim::records, void*, void*>)            \
  X(cuptiActivityRegisterTimestampCallback, yielding<cupti::Claim::records, void*>)           \
  X(cuptiActivityEnable, yielding<cupti::Claim::records, int>)                                \
  X(cudnnRNNForwardInference, recorded<dnn::RnnCall<Pass::forward, 15>::by_step>)             \
  X(cudnnRNNForwardTraining, recorded<dnn::RnnCall<Pass::forward, 17>::by_step>)              \
  X(cudnnRNNBackwardData, recorded<dnn::RnnCall<Pass::backward_data, 23>::by_step>)           \
  X(cudnnRNNBackwardWeights, recorded<dnn::RnnCall<Pass::backward_filter, 11>::by_step>)

// The families. Each cuBLAS function has a twin with 64-bit sizes.
#define TCWATCH_ANY_TYPE(X, name, form) \
  X(name, recorded<blas::form<int>>)    \
  X(name##_64, recorded<blas::form<std::int64_t>>)

#define TCWATCH_TYPED(X, name, form, letters)          \
  X(name, recorded<blas::form<int, blas::k##letters>>) \
  X(name##_64, recorded<blas::form<std::int64_t, blas::k##letters>>)

#define TCWATCH_BATCHED(X, name, form, letters)            \
  TCWATCH_TYPED(X, name##Batched, form##_batched, letters) \
  TCWATCH_TYPED(X, name##StridedBatched, form##_strided, letters)

#define TCWATCH_GEMM(X, letter)                           \
  TCWATCH_TYPED(X, cublas##letter##gemm_v2, gemm, letter) \
  TCWATCH_TYPED(X, cublas##letter##gemv_v2, gemv, letter) \
  TCWATCH_BATCHED(X, cublas##letter##gemm, gemm, letter)  \
  TCWATCH_BATCHED(X, cublas##letter##gemv, gemv, letter)

#define TCWATCH_CONVOLUTION(X, Name, pass)                                   \
  X(cudnnConvolution##Name, recorded<dnn::convolution<Pass::pass>>)          \
  X(cudnnFindConvolution##Name##Algorithm, recorded<dnn::trial<Pass::pass>>) \
  X(cudnnFindConvolution##Name##AlgorithmEx, recorded<dnn::trial_ex<Pass::pass>>)
