#pragma once

namespace tcwatch::cli {

// Parses the command line and runs the command that it names. Returns the exit code, or throws Error.
int dispatch(int argc, char** argv);

}  // namespace tcwatch::cli
