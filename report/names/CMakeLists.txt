tcwatch_library(names tcwatch_base)
