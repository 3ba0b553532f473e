# Third-party libraries, each as the target dep::NAME.

include("${CMAKE_CURRENT_LIST_DIR}/Fetch.cmake")

option(TCWATCH_STATIC "Link these libraries and the C++ runtime statically, as the portable wheel does" OFF)
if(TCWATCH_STATIC)
  add_link_options(-static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL)
endif()

# tcwatch_dependency(NAME HEADER PACKAGE [LIBRARY MAJOR]): PACKAGE is the Debian and Ubuntu package that holds
# it. scripts/setup installs the packages that it finds in these calls.
function(tcwatch_dependency name header package)
  set(remedy "${name} was not found. Run scripts/setup, or install its development package (${package}).")
  set(include TCWATCH_${name}_INCLUDE)
  tcwatch_forget_if_gone(${include})
  find_path(${include} ${header})
  if(NOT ${include})
    tcwatch_fetch(deb "${remedy}" ${package})
    find_path(${include} ${header} PATHS "${TCWATCH_DEBS}/usr/include")
  endif()
  if(NOT ${include})
    message(FATAL_ERROR "${remedy}")
  endif()
  add_library(dep::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(dep::${name} INTERFACE "${${include}}")
  if(ARGC EQUAL 3)
    return()
  endif()

  # A fetched package has the headers and the archive, and the system nearly always has the shared library.
  set(files lib${ARGV3}.so lib${ARGV3}.so.${ARGV4} lib${ARGV3}.a)
  if(TCWATCH_STATIC)
    set(files lib${ARGV3}.a)
  endif()
  set(library TCWATCH_${name}_LIBRARY)
  tcwatch_forget_if_gone(${library})
  find_library(${library} NAMES ${files} PATHS "${TCWATCH_DEBS}/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}")
  if(NOT ${library})
    message(FATAL_ERROR "${remedy}")
  endif()
  target_link_libraries(dep::${name} INTERFACE "${${library}}")
endfunction()

# The null device is preloaded, so a shared library that it needs would displace the job's own copy. It takes
# the archive instead, where that was built in a way that lets a shared object use FUNCTION.
function(tcwatch_prefer_archive name function)
  string(REGEX REPLACE "\\.so[.0-9]*$" ".a" archive "${TCWATCH_${name}_LIBRARY}")
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -shared -u ${function} "${archive}" -Wl,--exclude-libs,ALL,-z,text
                          -o "${PROJECT_BINARY_DIR}/CMakeFiles/${name}_probe.so"
                  RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(NOT failed)
    set_target_properties(dep::${name} PROPERTIES INTERFACE_LINK_LIBRARIES "${archive}"
                          INTERFACE_LINK_OPTIONS "LINKER:--exclude-libs,lib${name}.a")
  endif()
endfunction()

find_package(Threads REQUIRED)
tcwatch_dependency(fmt fmt/core.h libfmt-dev)
tcwatch_dependency(json nlohmann/json.hpp nlohmann-json3-dev)
tcwatch_dependency(utf8 utf8cpp/utf8.h libutfcpp-dev)
tcwatch_dependency(toml toml++/toml.h libtomlplusplus-dev)
tcwatch_dependency(sqlite sqlite3.h libsqlite3-dev sqlite3 0)
target_link_libraries(dep::sqlite INTERFACE Threads::Threads ${CMAKE_DL_LIBS})  # for its archive
tcwatch_dependency(zlib zlib.h zlib1g-dev z 1)
tcwatch_dependency(zstd zstd.h libzstd-dev zstd 1)
tcwatch_dependency(lz4 lz4.h liblz4-dev lz4 1)
tcwatch_prefer_archive(zstd ZSTD_decompress)
tcwatch_prefer_archive(lz4 LZ4_decompress_safe)

# libbacktrace comes with GCC, as an archive that a shared object can take in.
execute_process(COMMAND gcc -print-file-name= OUTPUT_VARIABLE gcc_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
find_file(TCWATCH_backtrace_HEADER backtrace.h PATHS "${gcc_folder}/include" REQUIRED)
find_library(TCWATCH_backtrace_LIBRARY libbacktrace.a PATHS "${gcc_folder}" REQUIRED)
# By itself, since GCC's other headers there would displace Clang's.
configure_file("${TCWATCH_backtrace_HEADER}" libbacktrace/backtrace.h COPYONLY)
add_library(dep::backtrace INTERFACE IMPORTED GLOBAL)
target_include_directories(dep::backtrace INTERFACE "${PROJECT_BINARY_DIR}/libbacktrace")
target_link_libraries(dep::backtrace INTERFACE "${TCWATCH_backtrace_LIBRARY}")
