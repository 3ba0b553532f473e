tcwatch_library(base dep::fmt)
target_compile_definitions(tcwatch_base PRIVATE TCWATCH_VERSION="${PROJECT_VERSION}")
