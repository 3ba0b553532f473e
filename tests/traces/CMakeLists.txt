# Linked only by fuzz/run, which builds with libFuzzer's instrumentation.
if(TCWATCH_SANITIZE MATCHES fuzzer)
  add_executable(fuzz_inputs fuzz/fuzz_inputs.cpp)
  target_link_options(fuzz_inputs PRIVATE -fsanitize=fuzzer)
else()
  add_library(fuzz_inputs OBJECT fuzz/fuzz_inputs.cpp)
endif()
target_link_libraries(fuzz_inputs PRIVATE tcwatch_read_inputs tcwatch_analysis tcwatch_render_json)
