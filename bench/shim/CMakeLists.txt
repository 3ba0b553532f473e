add_library(bench_idle_gpu SHARED idle_gpu.cpp)
add_library(bench_forwarder SHARED forwarder.cpp)
foreach(library bench_idle_gpu bench_forwarder)
  target_link_libraries(${library} PRIVATE dep::cuda_headers ${CMAKE_DL_LIBS})
  set_target_properties(${library} PROPERTIES CXX_VISIBILITY_PRESET default)
endforeach()

add_executable(bench_calls calls.cpp)
target_link_libraries(bench_calls PRIVATE bench_idle_gpu cuda::cublasLt cuda::cudnn Threads::Threads)
