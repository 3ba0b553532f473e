# The null device. It has the driver's name, so a process that preloads it never loads the real one.
include(api/defaults.cmake)
set(defaults "${CMAKE_CURRENT_BINARY_DIR}/defaults.cpp")
set(scripts "${CMAKE_CURRENT_SOURCE_DIR}/api/aliases.ld" "${CMAKE_CURRENT_BINARY_DIR}/per_thread_aliases.ld")
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map")
list(GET scripts 1 generated_script)
write_defaults("${defaults}" "${generated_script}")

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/tcwatch")

# Each library is a regular file under its versioned name, because a wheel cannot hold symbolic links.
function(null_device_library target file)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file} BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${target} LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/tcwatch")
endfunction()

null_device_library(tcwatch_null_driver libcuda.so.1 autograd_exit.cpp process.cpp "${defaults}")
foreach(folder api model)
  tcwatch_sources(tcwatch_null_driver ${folder})
endforeach()
# Their headers declare the runtime's functions, which the other files define with only the parameters that they use.
file(GLOB library_sources api/cublas*.cpp api/cudnn*.cpp)
set_source_files_properties(${library_sources} PROPERTIES UNITY_GROUP libraries)
# It defines functions without their prototypes, so it must not see NVIDIA's headers.
set_source_files_properties(api/no_effect.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(tcwatch_null_driver PRIVATE tcwatch_gpus tcwatch_sass_unpack dep::cuda_headers Threads::Threads
                      ${CMAKE_DL_LIBS})
target_compile_definitions(tcwatch_null_driver PRIVATE CUDA_ENABLE_DEPRECATED)
target_compile_options(tcwatch_null_driver PRIVATE -Wno-deprecated-declarations)
target_link_options(tcwatch_null_driver PRIVATE -static-libstdc++ -static-libgcc -Wl,-Bsymbolic -Wl,-z,nodelete
                    -Wl,--no-undefined "-Wl,--version-script=${exports}" ${scripts})
set_target_properties(tcwatch_null_driver PROPERTIES LINK_DEPENDS "${exports};${scripts}")

add_custom_target(tcwatch_null_device)
foreach(file libcuda.so libnvidia-ml.so.1)
  string(MAKE_C_IDENTIFIER "tcwatch_null_${file}" target)
  null_device_library(${target} ${file} forwarding_library.cpp)
  target_link_libraries(${target} PRIVATE tcwatch_null_driver)
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN")
  add_dependencies(tcwatch_null_device ${target})
endforeach()
