tcwatch_library(sass_unpack tcwatch_sass dep::zstd dep::lz4)
