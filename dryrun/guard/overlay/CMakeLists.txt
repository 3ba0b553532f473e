tcwatch_library(overlay)
