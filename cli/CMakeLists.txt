add_executable(tcwatch)
tcwatch_sources(tcwatch . check diff doctor fleet monitor reference report repro run scan tune)
target_link_libraries(tcwatch PRIVATE tcwatch_import tcwatch_analysis tcwatch_gate tcwatch_diff tcwatch_scan tcwatch_live
                                      tcwatch_repro tcwatch_fleet tcwatch_tune tcwatch_guard_kernel dep::cuda_headers)
file(RELATIVE_PATH libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
target_compile_definitions(tcwatch PRIVATE TCWATCH_INSTALLED_LIBRARIES="${libraries}")
install(TARGETS tcwatch)

# The program that `tcwatch doctor --self-test` watches. It opens NVIDIA's libraries at run time.
add_executable(tcwatch_workload doctor/workload/workload.cpp)
target_link_libraries(tcwatch_workload PRIVATE tcwatch_base dep::cuda_headers ${CMAKE_DL_LIBS})
target_compile_options(tcwatch_workload PRIVATE -Wno-deprecated-declarations)
set_target_properties(tcwatch_workload PROPERTIES OUTPUT_NAME self-test-workload
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/tcwatch")
install(TARGETS tcwatch_workload RUNTIME DESTINATION "${CMAKE_INSTALL_LIBDIR}/tcwatch")

# The program writes its own manual page and shell completions, so a cross-build goes without.
set(share "${PROJECT_BINARY_DIR}/share")
add_custom_target(tcwatch_reference ALL DEPENDS "$<$<NOT:$<BOOL:${CMAKE_CROSSCOMPILING}>>:${share}/man/man1/tcwatch.1>")
add_custom_command(
  OUTPUT "${share}/man/man1/tcwatch.1"
  COMMAND "${CMAKE_COMMAND}" -E make_directory man/man1 bash-completion/completions zsh/site-functions
          fish/vendor_completions.d
  COMMAND tcwatch completion bash > bash-completion/completions/tcwatch
  COMMAND tcwatch completion zsh > zsh/site-functions/_tcwatch
  COMMAND tcwatch completion fish > fish/vendor_completions.d/tcwatch.fish
  COMMAND tcwatch manual > man/man1/tcwatch.1
  DEPENDS tcwatch
  WORKING_DIRECTORY "${share}")
file(MAKE_DIRECTORY "${share}")
install(DIRECTORY "${share}/" TYPE DATA)
