add_executable(parse_names parse_names.cpp)
target_link_libraries(parse_names PRIVATE tcwatch_names)
set_target_properties(parse_names PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
