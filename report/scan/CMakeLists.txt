tcwatch_library(scan tcwatch_sass_unpack tcwatch_gpus tcwatch_names dep::json Threads::Threads)
