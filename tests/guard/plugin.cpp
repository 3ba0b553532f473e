extern "C" [[gnu::visibility("default")]] int plugin_answer() {
  return 42;
}
