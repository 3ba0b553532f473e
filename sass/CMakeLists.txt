tcwatch_library(sass tcwatch_base)
