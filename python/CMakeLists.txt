# `tcwatch run` has the shim bring in this folder, since the job's Python need not be one that has the wheel.
file(GLOB_RECURSE files RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS *.py py.typed)
foreach(file IN LISTS files)
  set(copy "${PROJECT_BINARY_DIR}/lib/tcwatch-python/${file}")
  add_custom_command(OUTPUT "${copy}" DEPENDS "${file}"
                     COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_CURRENT_SOURCE_DIR}/${file}" "${copy}")
  list(APPEND copies "${copy}")
  cmake_path(GET file PARENT_PATH folder)
  install(FILES "${file}" DESTINATION "${CMAKE_INSTALL_LIBDIR}/tcwatch-python/${folder}")
endforeach()
add_custom_target(tcwatch_python ALL DEPENDS ${copies})
