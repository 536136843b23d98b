// The fuzz targets on seeded inputs. Other inputs come from --gtest_random_seed=N.
#include <gtest/gtest.h>

#include "core/random.h"
#include "tests/fuzz/target.h"

namespace rlserve::fuzz {
namespace {

// A target aborts on a broken promise. This checks that its inputs get past the first checks, and
// that they are not all harmless.
void Exercise(const char* name, int inputs) {
  const std::unique_ptr<Target> target = MakeTarget(name);
  Random random(GTEST_FLAG_GET(random_seed));
  int accepted = 0;
  for (int input = 0; input < inputs; ++input) {
    std::string bytes(256, 0);
    for (char& byte : bytes) byte = static_cast<char>(random.Below(256));
    Choices choices(bytes);
    accepted += target->Try(choices);
  }
  EXPECT_GT(accepted, inputs / 20);
  EXPECT_LT(accepted, inputs - inputs / 20);
}

TEST(Spoiled, RequestsAreAnsweredOrBlamed) { Exercise("requests", 400); }
TEST(Spoiled, SnapshotsAreRefusedOrCanBeSteppedFrom) { Exercise("snapshots", 5000); }
TEST(Spoiled, CheckpointsAreRefusedOrCanBeUsed) { Exercise("checkpoints", 200); }
TEST(Spoiled, JournalsAreRefusedOrCanBeUsed) { Exercise("journal", 200); }
TEST(Spoiled, FilesAreRefusedOrGiveSoundData) { Exercise("files", 3000); }

}  // namespace
}  // namespace rlserve::fuzz
