# Compiler settings and the helpers that every folder's CMakeLists.txt uses.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

# pip installs a wheel's scripts in the environment's bin folder, and its data beside that.
if(SKBUILD)
  set(CMAKE_INSTALL_BINDIR "${SKBUILD_SCRIPTS_DIR}")
  set(CMAKE_INSTALL_LIBDIR "${SKBUILD_DATA_DIR}/lib")
  set(CMAKE_INSTALL_DATADIR "${SKBUILD_DATA_DIR}/share")
endif()

# Not for users, whose compiler may know warnings that ours does not.
option(TCWATCH_WERROR "Treat compiler warnings as errors" ${TCWATCH_BUILD_TESTS})
set(TCWATCH_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as thread or address,undefined")

include_directories("${PROJECT_SOURCE_DIR}")
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 and 13 report these falsely inside std::string and std::optional.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(TCWATCH_WERROR)
  add_compile_options(-Werror)
endif()
if(TCWATCH_SANITIZE)
  add_compile_options(-fsanitize=${TCWATCH_SANITIZE} -fno-omit-frame-pointer -g1 -O1)
  add_link_options(-fsanitize=${TCWATCH_SANITIZE})
endif()

# tcwatch_library(NAME DEPENDENCY...): the static library tcwatch_NAME, from this folder's sources.
function(tcwatch_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(tcwatch_${name} STATIC ${sources})
  target_link_libraries(tcwatch_${name} PUBLIC ${ARGN})
endfunction()

# Adds every subfolder of FOLDER that has a CMakeLists.txt.
function(tcwatch_add_subfolders folder)
  file(GLOB lists CONFIGURE_DEPENDS "${folder}/*/CMakeLists.txt")
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH subfolder)
    add_subdirectory("${subfolder}")
  endforeach()
endfunction()

# The target `product` is all that gets installed: everything but the tests, the examples and the benchmarks.
function(tcwatch_add_to_product folder)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  list(REMOVE_ITEM targets product)
  foreach(target IN LISTS targets)
    add_dependencies(product ${target})
  endforeach()
  get_directory_property(subfolders DIRECTORY "${folder}" SUBDIRECTORIES)
  list(FILTER subfolders EXCLUDE REGEX "/(tests|examples|bench/[^/]+)$")
  foreach(subfolder IN LISTS subfolders)
    tcwatch_add_to_product("${subfolder}")
  endforeach()
endfunction()
add_custom_target(product)
cmake_language(DEFER CALL tcwatch_add_to_product "${PROJECT_SOURCE_DIR}")
