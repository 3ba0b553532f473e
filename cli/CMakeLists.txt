file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tcwatch ${sources})
target_link_libraries(tcwatch PRIVATE tcwatch_analysis tcwatch_read_inputs dep::cli11 Threads::Threads)
file(RELATIVE_PATH libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_source_files_properties(installation.cpp PROPERTIES COMPILE_DEFINITIONS
                            TCWATCH_INSTALLED_LIBRARIES="${libraries}")
install(TARGETS tcwatch)

# Each command is a subfolder, whose CMakeLists.txt calls this with the libraries that it needs.
function(tcwatch_command)
  file(GLOB command_sources CONFIGURE_DEPENDS *.cpp)
  target_sources(tcwatch PRIVATE ${command_sources})
  target_link_libraries(tcwatch PRIVATE ${ARGN})
endfunction()
tcwatch_add_subfolders(.)
