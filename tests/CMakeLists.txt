find_package(Catch2 REQUIRED)
if(Catch2_VERSION VERSION_LESS 3)
  add_library(catch_main STATIC support/catch_main.cpp)
  target_link_libraries(catch_main PUBLIC Catch2::Catch2)
else()
  add_library(catch_main INTERFACE)
  target_link_libraries(catch_main INTERFACE Catch2::Catch2WithMain)
endif()

# Test programs and stand-ins stay apart from the product.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/lib")
set(CMAKE_CXX_FLAGS_RELEASE "-O0")

# tcwatch_unit_tests(FOLDER DEPENDENCY...): the Catch2 program FOLDER_test, from that folder's *_test.cpp.
function(tcwatch_unit_tests name)
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/${name}/*_test.cpp")
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE catch_main ${ARGN})
  add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
endfunction()

tcwatch_unit_tests(base tcwatch_base tcwatch_gpus)
tcwatch_unit_tests(names tcwatch_names)
tcwatch_unit_tests(sass tcwatch_sass)
tcwatch_unit_tests(timing tcwatch_timing)
tcwatch_unit_tests(tune tcwatch_tune)
tcwatch_unit_tests(judge tcwatch_analysis tcwatch_import tcwatch_gate tcwatch_diff)
add_test(NAME public_cases COMMAND sh -c "test -f ../shared/cases.jsonl || exit 77; exec \"$0\" [cases]"
                                   $<TARGET_FILE:judge_test> WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set_tests_properties(public_cases PROPERTIES SKIP_RETURN_CODE 77)

foreach(folder stack dryrun fixes guard shim signals standin)
  add_subdirectory(${folder})
endforeach()

add_library(doctor_libraries SHARED doctor/libraries.cpp)
target_link_libraries(doctor_libraries PRIVATE standin cuda::cublasLt)

# fuzz/run links this with libFuzzer. Compiling it here keeps it in step with the parsers.
if(TCWATCH_SANITIZE MATCHES fuzzer)
  add_executable(fuzz fuzz/target.cpp)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  set_property(TARGET tcwatch_base tcwatch_gate APPEND PROPERTY COMPILE_OPTIONS
               "-fsanitize-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/fuzz/ignored.txt")
else()
  add_library(fuzz OBJECT fuzz/target.cpp)
endif()
target_link_libraries(fuzz PRIVATE tcwatch_import tcwatch_repro tcwatch_gate tcwatch_diff tcwatch_fleet tcwatch_host
                      tcwatch_sass_unpack)
