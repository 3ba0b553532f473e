#include <exception>

#include "cli/command.hpp"
#include "cli/parser.hpp"
#include "cli/terminal.hpp"

int main(int argc, char** argv) {
  try {
    return tcwatch::cli::dispatch(argc, argv);
  } catch (const std::exception& error) {
    tcwatch::cli::tell(error.what());
    return tcwatch::cli::kBadInput;
  }
}
