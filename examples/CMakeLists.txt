add_executable(gemms gemms.cpp)
target_link_libraries(gemms PRIVATE cuda::cublas cuda::cudart)
# With debug information, the report names the calling line.
target_compile_options(gemms PRIVATE -g)
set_target_properties(gemms PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/examples")
