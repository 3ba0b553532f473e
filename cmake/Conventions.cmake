# Compiler settings and the helpers that every folder's CMakeLists.txt uses.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# -O1 compiles in two thirds of the time of -O2, which is kept for the targets named in tcwatch_hot_path().
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")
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
  add_compile_options(-fsanitize=${TCWATCH_SANITIZE} -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${TCWATCH_SANITIZE})
endif()

# Most of a file's compile time goes on the standard library's headers and templates, so the files of a library are
# compiled as one. Their private names must therefore differ.
option(TCWATCH_UNITY "Compile the sources of each library as one unit" ON)

# tcwatch_sources(TARGET FOLDER...): adds the sources in these folders, as one unit. A folder that ends in /** includes
# the subfolders that no earlier call took.
function(tcwatch_sources target)
  string(REGEX REPLACE "/\\*\\*$" "" unit "${ARGV1}")
  string(MAKE_C_IDENTIFIER "${unit}" unit)
  foreach(folder IN LISTS ARGN)
    if(folder MATCHES "(.*)/\\*\\*$")
      file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${CMAKE_MATCH_1}/*.cpp")
    else()
      file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
    endif()
    foreach(source IN LISTS sources)
      get_source_file_property(taken "${source}" UNITY_GROUP)
      if(NOT taken)
        target_sources(${target} PRIVATE "${source}")
        set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${unit})
      endif()
    endforeach()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TCWATCH_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# tcwatch_library(NAME FOLDER DEPENDENCY...): the static library tcwatch_NAME.
function(tcwatch_library name folder)
  add_library(tcwatch_${name} STATIC)
  tcwatch_sources(tcwatch_${name} ${folder})
  target_link_libraries(tcwatch_${name} PUBLIC ${ARGN})
endfunction()

# tcwatch_hot_path(TARGET...): for the code that runs on each call, kernel or module of the watched job, or on
# each byte of a report.
function(tcwatch_hot_path)
  if(NOT TCWATCH_SANITIZE)
    set_property(TARGET ${ARGN} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
  endif()
endfunction()
