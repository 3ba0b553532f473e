tcwatch_library(read_nsys tcwatch_read_timeline dep::sqlite)
