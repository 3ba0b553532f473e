tcwatch_command(tcwatch_gpus)

# The program writes these itself, so a cross-build goes without.
if(NOT CMAKE_CROSSCOMPILING)
  set(share "${PROJECT_BINARY_DIR}/share")
  add_custom_command(
    OUTPUT "${share}/man/man1/tcwatch.1"
    COMMAND "${CMAKE_COMMAND}" -E make_directory man/man1 bash-completion/completions zsh/site-functions
            fish/vendor_completions.d
    COMMAND tcwatch completion bash > bash-completion/completions/tcwatch
    COMMAND tcwatch completion zsh > zsh/site-functions/_tcwatch
    COMMAND tcwatch completion fish > fish/vendor_completions.d/tcwatch.fish
    COMMAND tcwatch manual > man/man1/tcwatch.1
    DEPENDS tcwatch
    WORKING_DIRECTORY "${share}")
  file(MAKE_DIRECTORY "${share}")
  add_custom_target(tcwatch_reference ALL DEPENDS "${share}/man/man1/tcwatch.1")
  install(DIRECTORY "${share}/" TYPE DATA)
endif()
