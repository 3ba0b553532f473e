# The guard enters every program of a dry run, where a sanitizer's runtime cannot follow, and its dlopen
# hook needs the optimiser's tail call.
add_compile_options(-fno-sanitize=all -O2)
add_link_options(-fno-sanitize=all)
tcwatch_library(overlay overlay)
tcwatch_library(guard_filter filter tcwatch_overlay)
tcwatch_library(guard_kernel kernel tcwatch_guard_filter tcwatch_base Threads::Threads)

add_library(tcwatch_guard MODULE)
tcwatch_sources(tcwatch_guard .)
target_link_libraries(tcwatch_guard PRIVATE tcwatch_guard_filter Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(tcwatch_guard PRIVATE -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL -Wl,-z,defs
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(tcwatch_guard PROPERTIES OUTPUT_NAME tcwatch-guard
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/tcwatch")
install(TARGETS tcwatch_guard LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/tcwatch")
