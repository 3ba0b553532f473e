tcwatch_library(diff tcwatch_model tcwatch_names tcwatch_signals)
tcwatch_add_subfolders(.)
