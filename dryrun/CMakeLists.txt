tcwatch_add_subfolders(.)
