tcwatch_library(policy tcwatch_model)
tcwatch_add_subfolders(.)
