add_executable(guard_libc_calls libc_calls.cpp)
target_link_libraries(guard_libc_calls PRIVATE ${CMAKE_DL_LIBS})

# Found only through the RUNPATH of the program that opens it.
add_library(guard_plugin MODULE plugin.cpp)
set_target_properties(guard_libc_calls PROPERTIES BUILD_RPATH "$<TARGET_FILE_DIR:guard_plugin>")
target_link_options(guard_libc_calls PRIVATE -Wl,--enable-new-dtags)
add_dependencies(guard_libc_calls guard_plugin)

add_executable(forbid ../support/forbid.cpp)
add_executable(guard_static_program static_program.cpp)
target_link_options(guard_static_program PRIVATE -static -fno-sanitize=all)
target_compile_options(guard_static_program PRIVATE -fno-sanitize=all)
