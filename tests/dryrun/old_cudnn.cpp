#include <cstddef>

extern "C" std::size_t cudnnGetVersion() {
  return 90100;
}

extern "C" int cudnnBackendCreateDescriptor(int /*type*/, void** descriptor) {
  *descriptor = descriptor;
  return 0;
}
