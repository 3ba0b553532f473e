# Programs for test_device.py, linked to NVIDIA's real libraries.
add_custom_command(
  OUTPUT kernels.o
  COMMAND "${TCWATCH_NVCC}" -c "${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu" -o kernels.o -Xcompiler -fPIC
          "-I${PROJECT_SOURCE_DIR}" "-I${TCWATCH_INCLUDE_cuda_h}" "-I${TCWATCH_INCLUDE_crt_host_defines_h}"
          "-I${TCWATCH_INCLUDE_nv_target}" -gencode arch=compute_80,code=sm_80
          -gencode "arch=compute_90,code=[sm_90,compute_90]"
  DEPENDS kernels.cu kernels.hpp
  VERBATIM)
add_library(dryrun_kernels STATIC kernels.o)
set_target_properties(dryrun_kernels PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(dryrun_kernels INTERFACE dep::cuda_headers)

add_executable(dryrun_contract contract.cpp)
target_link_libraries(dryrun_contract PRIVATE catch_main dryrun_kernels cuda::cudart cuda::cublas cuda::cudnn cuda::cupti)
target_compile_options(dryrun_contract PRIVATE -Wno-deprecated-declarations)

add_executable(dryrun_program program.cpp)
target_link_libraries(dryrun_program PRIVATE dryrun_kernels cuda::cudart cuda::cublas)

cmake_path(REPLACE_FILENAME TCWATCH_LIBRARY_cudart libcudart_static.a OUTPUT_VARIABLE static_runtime)
add_executable(dryrun_static_program program.cpp)
target_link_libraries(dryrun_static_program PRIVATE dryrun_kernels "${static_runtime}" cuda::cublas Threads::Threads
                      ${CMAKE_DL_LIBS} rt)

# cuDNN 9.1, as far as its version goes.
add_library(dryrun_old_cudnn SHARED old_cudnn.cpp)
set_target_properties(dryrun_old_cudnn PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME libcudnn.so.9
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/old_cudnn" CXX_VISIBILITY_PRESET default)
