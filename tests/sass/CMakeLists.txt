tcwatch_unit_tests(sass tcwatch_sass)

# fuzz/run builds this with libFuzzer. Compiling it here keeps it in step with the readers.
add_library(sass_fuzz_target OBJECT fuzz/target.cpp)
target_link_libraries(sass_fuzz_target PRIVATE tcwatch_sass_unpack)
