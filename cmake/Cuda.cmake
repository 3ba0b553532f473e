# NVIDIA's headers as dep::cuda_headers. The product links no CUDA library; tests and examples get
# cuda::NAME for the real ones, and TCWATCH_NVCC.

set(TCWATCH_CUDA_ROOT "" CACHE STRING "Folders that hold a CUDA toolkit or NVIDIA's unpacked packages")
find_program(TCWATCH_NVCC nvcc HINTS ${TCWATCH_CUDA_ROOT} ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda
             PATH_SUFFIXES bin)
set(cuda_roots ${TCWATCH_CUDA_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH})
if(TCWATCH_NVCC)
  file(REAL_PATH "${TCWATCH_NVCC}" nvcc)
  cmake_path(SET nvcc_root NORMALIZE "${nvcc}/../..")
  list(APPEND cuda_roots "${nvcc_root}")
endif()

add_library(dep::cuda_headers INTERFACE IMPORTED GLOBAL)
foreach(header cuda.h crt/host_defines.h cublasLt.h cudnn.h cupti.h)
  string(MAKE_C_IDENTIFIER "TCWATCH_INCLUDE_${header}" folder)
  find_path(${folder} ${header} HINTS ${cuda_roots} PATH_SUFFIXES include extras/CUPTI/include)
  if(NOT ${folder})
    message(FATAL_ERROR "NVIDIA's ${header} was not found. Run scripts/setup, or set TCWATCH_CUDA_ROOT.")
  endif()
  target_include_directories(dep::cuda_headers INTERFACE "${${folder}}")
endforeach()

if(TCWATCH_BUILD_TESTS)
  foreach(name cudart cublas cublasLt cudnn cupti)
    # NVIDIA's Python packages have no unversioned names.
    find_library(TCWATCH_LIBRARY_${name} NAMES ${name} lib${name}.so.13 lib${name}.so.12 lib${name}.so.9
                 HINTS ${cuda_roots} PATH_SUFFIXES lib64 lib extras/CUPTI/lib64 REQUIRED)
    add_library(cuda::${name} INTERFACE IMPORTED GLOBAL)
    target_link_libraries(cuda::${name} INTERFACE "${TCWATCH_LIBRARY_${name}}" dep::cuda_headers)
  endforeach()
endif()
