// Reads kernel names, one a line, and prints what each says, separated by tabs.
#include <iostream>
#include <string>

#include "report/names/kernel_name.hpp"

int main() {
  using namespace tcwatch;
  for (std::string line; std::getline(std::cin, line);) {
    const KernelName name = parse_kernel_name(line);
    const char* tensor_core = !name.tensor_core ? "unknown" : *name.tensor_core ? "yes" : "no";
    std::cout << tensor_core << '\t' << name_of(name.role) << '\t' << name_of(name.work) << '\t'
              << name_of(name.origin) << '\t' << name_of(name.input) << '\t' << name_of(name.output) << '\t'
              << short_kernel_name(line, 150) << '\n';
  }
}
