tcwatch_library(gpus tcwatch_base)
