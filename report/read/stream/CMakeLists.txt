tcwatch_library(read_stream tcwatch_base dep::zlib)
