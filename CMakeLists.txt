cmake_minimum_required(VERSION 3.22)
project(tcwatch VERSION 0.1.0 LANGUAGES C CXX)

option(TCWATCH_BUILD_TESTS "Build the tests, the examples and the benchmarks" OFF)

include(GNUInstallDirs)
include(cmake/Conventions.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)

foreach(folder base gpus sass capture report callsite cupti interpose dryrun cli)
  add_subdirectory(${folder})
endforeach()

if(TCWATCH_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  tcwatch_add_subfolders(bench)
  add_subdirectory(examples)
endif()
