// Runs the target that RLSERVE_FUZZ_TARGET names under libFuzzer.
#include <cstdlib>

#include "tests/fuzz/target.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace rlserve::fuzz;
  // Never destroyed, since libFuzzer exits while its server runs.
  static Target* const target = [] {
    const char* const name = std::getenv("RLSERVE_FUZZ_TARGET");
    return MakeTarget(name != nullptr ? name : "").release();
  }();
  Choices choices({reinterpret_cast<const char*>(data), size});
  target->Try(choices);
  return 0;
}
