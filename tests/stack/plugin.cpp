extern "C" void wait_for_sample();

[[gnu::constructor]] static void construct() {
  wait_for_sample();
}
