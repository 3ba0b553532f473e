# The program that `tcwatch doctor --self-test` watches. It opens NVIDIA's libraries at run time.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tcwatch_workload ${sources})
target_link_libraries(tcwatch_workload PRIVATE tcwatch_base dep::cuda_headers ${CMAKE_DL_LIBS})
target_compile_options(tcwatch_workload PRIVATE -Wno-deprecated-declarations)
set_target_properties(tcwatch_workload PROPERTIES OUTPUT_NAME self-test-workload
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/tcwatch")
add_dependencies(tcwatch tcwatch_workload)
install(TARGETS tcwatch_workload RUNTIME DESTINATION "${CMAKE_INSTALL_LIBDIR}/tcwatch")
