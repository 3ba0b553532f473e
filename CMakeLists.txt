cmake_minimum_required(VERSION 3.22)
project(tcwatch VERSION 0.1.0 LANGUAGES C CXX)

option(TCWATCH_BUILD_TESTS "Build the tests, the examples and the benchmarks" OFF)
option(TCWATCH_BUILD_EXAMPLES "Build the examples" OFF)

include(GNUInstallDirs)
include(cmake/Conventions.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)

tcwatch_library(base base dep::fmt dep::json dep::utf8)
target_compile_definitions(tcwatch_base PRIVATE TCWATCH_VERSION="${PROJECT_VERSION}")
# Newer releases of fmt need their full header before the first use of the light one.
set_source_files_properties(base/format.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
tcwatch_library(gpus gpus tcwatch_base)
tcwatch_library(sass sass tcwatch_base)
tcwatch_library(sass_unpack sass/unpack tcwatch_sass dep::zstd dep::lz4)
tcwatch_library(capture capture tcwatch_base)
tcwatch_library(host capture/host tcwatch_base Threads::Threads ${CMAKE_DL_LIBS})
# The shim is loaded at start-up, so a thread-local variable can be one instruction away.
target_compile_options(tcwatch_host PUBLIC -ftls-model=initial-exec)
tcwatch_library(stack stack/** tcwatch_base tcwatch_sass dep::backtrace)
target_link_options(tcwatch_stack INTERFACE -Wl,--wrap=dl_iterate_phdr,--undefined=__wrap_dl_iterate_phdr)  # source_lines.cpp
tcwatch_library(live capture/live tcwatch_capture tcwatch_host tcwatch_stack)
tcwatch_library(cupti cupti tcwatch_live tcwatch_sass dep::cuda_headers)

foreach(folder report interpose dryrun/device dryrun/guard cli python)
  add_subdirectory(${folder})
endforeach()
tcwatch_hot_path(tcwatch_base tcwatch_shim tcwatch_live tcwatch_cupti tcwatch_sass)

# All that gets installed.
add_custom_target(product)
add_dependencies(product tcwatch tcwatch_shim tcwatch_null_device tcwatch_guard tcwatch_workload tcwatch_reference
                 tcwatch_python)

if(TCWATCH_BUILD_EXAMPLES OR TCWATCH_BUILD_TESTS)
  add_subdirectory(examples)
endif()
if(TCWATCH_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
