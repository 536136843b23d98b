// Random numbers, archives, the thread team and suggestions.
#include <atomic>
#include <chrono>
#include <numeric>

#include "core/archive.h"
#include "core/batch.h"
#include "core/random.h"
#include "core/suggest.h"
#include "core/team.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

// The expected draws were printed by NumPy.
TEST(Random, MatchesNumPy) {
  EXPECT_EQ(Random(0).Uniform(), 0.6369616873214543);
  EXPECT_EQ(Random(42).Uniform(), 0.7739560485559633);
  EXPECT_EQ(Random(uint64_t{1} << 40).Uniform(), 0.3608095734199638);
  EXPECT_EQ(Random(7, 3).Uniform(), 0.9823227993863488);
  Random random(1);
  std::vector<uint32_t> draws(5);
  for (uint32_t& draw : draws) draw = random.Below(13);
  EXPECT_THAT(draws, ElementsAre(6, 6, 9, 12, 0));
}

TEST(Random, NormalHasUnitVariance) {
  constexpr int kDraws = 40'000;
  Random random(0);
  double sum = 0;
  double squares = 0;
  for (int i = 0; i < kDraws; ++i) {
    const double draw = random.Normal();
    sum += draw;
    squares += draw * draw;
  }
  EXPECT_NEAR(sum / kDraws, 0, 0.02);
  EXPECT_NEAR(squares / kDraws, 1, 0.03);
}

TEST(Random, ContinuesAfterSavingBetweenHalvesOfADraw) {
  Random original(5);
  original.Below(1000);
  Random copy;
  ASSERT_OK(LoadFromBytes(SaveToBytes(original), copy));
  EXPECT_EQ(copy.Below(1 << 30), original.Below(1 << 30));
  EXPECT_EQ(copy.Next(), original.Next());
}

struct Record {
  void Serialize(Archive& archive) { archive(name, numbers, maybe, pairs); }
  bool operator==(const Record&) const = default;

  std::string name;
  std::vector<float> numbers;
  std::optional<int> maybe;
  std::deque<std::pair<bool, double>> pairs;
};

TEST(Archive, RoundTripsAndRefusesEveryTruncation) {
  Record original{"depot", {1, 2.5}, 7, {{true, -1}}};
  const std::string bytes = SaveToBytes(original);
  Record copy;
  ASSERT_OK(LoadFromBytes(bytes, copy));
  EXPECT_EQ(copy, original);
  for (size_t length = 0; length < bytes.size(); ++length) {
    EXPECT_FALSE(LoadFromBytes(bytes.substr(0, length), copy).ok()) << length;
  }
  EXPECT_THAT(LoadFromBytes(bytes + "x", copy), Fails(absl::StatusCode::kDataLoss, "longer"));
}

TEST(Archive, DoesNotAllocateForAFalseLength) {
  std::vector<double> numbers;
  EXPECT_FALSE(LoadFromBytes(std::string(8, '\x7f'), numbers).ok());
  EXPECT_EQ(numbers.capacity(), 0);
}

TEST(Archive, RefusesABatchOutsideItsSpace) {
  Batch wide(Space::Discrete(10), 1);
  wide.leaf<int64_t>()[0] = 9;
  Batch narrow(Space::Discrete(3));
  EXPECT_THAT(LoadFromBytes(SaveToBytes(wide), narrow),
              Fails(absl::StatusCode::kDataLoss, "space"));
}

TEST(Team, RunsEachShardOnceForConcurrentCallers) {
  Team team(3);
  const auto caller = [&] {
    std::vector<int> visits(7);
    for (int job = 0; job < 2000; ++job) team.Run(7, [&](int shard) { ++visits[shard]; });
    EXPECT_THAT(visits, Each(2000));
  };
  const std::jthread other(caller);
  caller();
}

TEST(Team, WaitsForAShardThatOutlastsTheCallers) {
  Team team(2);
  std::atomic<bool> begun = false, done = false;
  team.Run(2, [&](int shard) {
    if (shard == 0) return begun.wait(false);
    begun = true;
    begun.notify_one();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    done = true;
  });
  EXPECT_TRUE(done);
}

TEST(Suggest, NamesTheClosestOrListsAll) {
  const std::vector<std::string> known = {"CartPole-v1", "Taxi-v4"};
  EXPECT_EQ(Suggest("cartpole", known), "; did you mean 'CartPole-v1'?");
  EXPECT_EQ(Suggest("Taxi-v3", known), "; did you mean 'Taxi-v4'?");
  EXPECT_EQ(Suggest("Pong", known), "; choose from CartPole-v1, Taxi-v4");
}

TEST(Quote, EscapesAndShortensWithoutSplittingACharacter) {
  EXPECT_EQ(Quote("a\nb"), "'a\\nb'");
  EXPECT_EQ(Quote(std::string(79, 'x') + "é"), "'" + std::string(79, 'x') + "...'");
}

}  // namespace
}  // namespace rlserve
