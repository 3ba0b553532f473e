tcwatch_library(sass tcwatch_base)
add_subdirectory(unpack)
