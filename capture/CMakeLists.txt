tcwatch_library(capture tcwatch_base)
tcwatch_add_subfolders(.)
