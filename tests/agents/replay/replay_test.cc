#include "agents/replay/replay.h"

#include <map>
#include <set>
#include <tuple>

#include "agents/replay/step_windows.h"
#include "core/archive.h"
#include "tests/agents/replay/rows.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using ::testing::ElementsAre;

// State, return, discount and next state.
using Record = std::tuple<int64_t, double, double, int64_t>;

struct Memory {
  Memory(int capacity, int steps)
      : replay(Must(Replay::Make(spaces, capacity))), windows(spaces, steps, 0.5) {}

  void Add(const std::vector<Row>& rows) {
    const Transitions transitions = FromRows(spaces, rows);
    for (int row = 0; row < transitions.rows(); ++row) windows.Add(transitions, row, replay);
  }
  // Step t goes from state t to t + 1 and pays t.
  void AddSteps(int first, int last) {
    for (double t = first; t <= last; ++t) {
      Add({{.state = t, .reward = t, .next_state = t + 1, .lane = 0}});
    }
  }
  Experience Sample(int rows) {
    Random random(0);
    Experience batch(spaces);
    batch.Resize(rows);
    replay.Sample(random, batch);
    return batch;
  }
  std::set<Record> Records() {
    const Experience batch = Sample(300);
    std::set<Record> records;
    for (int row = 0; row < batch.rows(); ++row) {
      records.emplace(batch.observations.leaf<int64_t>()[row], batch.returns[row],
                      batch.discounts[row], batch.next_observations.leaf<int64_t>()[row]);
    }
    return records;
  }
  std::string Save(int64_t from, int64_t to) {
    Archive archive;
    replay.SerializeRecords(from, to, archive);
    return archive.Take();
  }
  absl::Status Load(int64_t from, int64_t to, const std::string& bytes) {
    Archive archive(bytes);
    replay.SerializeRecords(from, to, archive);
    return archive.Finish();
  }

  Spaces spaces = {Space::Discrete(100), Space::Discrete(2)};
  Replay replay;
  StepWindows windows;
};

TEST(StepWindows, NeverJoinsTheNewestStepToTheOldest) {
  Memory memory(4, 2);
  memory.AddSteps(1, 6);
  EXPECT_THAT(memory.Records(), ElementsAre(Record(2, 3.5, 0.25, 4), Record(3, 5, 0.25, 5),
                                            Record(4, 6.5, 0.25, 6), Record(5, 8, 0.25, 7)));
}

TEST(StepWindows, StopsAtTheEndOfAnEpisode) {
  for (const bool terminated : {false, true}) {
    Memory memory(10, 3);
    memory.Add({{.state = 0, .reward = 1, .next_state = 1, .lane = 0},
                {1, 0, 2, 2, terminated, !terminated, {}, 0},
                {.state = 5, .reward = 100, .next_state = 6, .lane = 0}});
    EXPECT_THAT(memory.Records(), ElementsAre(Record(0, 2, terminated ? 0 : 0.25, 2),
                                              Record(1, 2, terminated ? 0 : 0.5, 2)));
  }
}

TEST(StepWindows, KeepsLanesApartAndRowsWithoutLanesSingle) {
  Memory memory(10, 2);
  memory.Add({{.state = 0, .reward = 1, .next_state = 1, .lane = 3},
              {.state = 10, .reward = 100, .next_state = 11, .lane = 0}});
  memory.Add({{.state = 20, .reward = 7, .next_state = 21}});
  memory.Add({{.state = 1, .reward = 2, .next_state = 2, .lane = 3}});
  memory.windows.Cut(0, memory.replay);
  memory.windows.Cut(9, memory.replay);
  EXPECT_THAT(memory.Records(),
              ElementsAre(Record(0, 2, 0.25, 2), Record(10, 100, 0.5, 11), Record(20, 7, 0.5, 21)));
}

TEST(StepWindows, KeepsTheMaskOfTheLastStep) {
  Memory memory(10, 2);
  memory.Add({{.next_mask = {1, 0}, .lane = 0}, {.next_mask = {0, 1}, .lane = 0}});
  EXPECT_THAT(memory.Sample(1).next_masks.legal, ElementsAre(0, 1));
}

TEST(Replay, DrawsUniformly) {
  Memory memory(5, 1);
  memory.AddSteps(0, 6);
  std::map<double, int> counts;
  for (const double reward : memory.Sample(50'000).returns) ++counts[reward];
  for (int reward = 2; reward <= 6; ++reward) EXPECT_NEAR(counts[reward], 10'000, 350);
  EXPECT_EQ(counts.size(), 5);
}

TEST(Replay, TakesMemoryOnlyAsItFills) {
  Memory memory(100'000'000, 1);
  EXPECT_EQ(memory.replay.allocated_bytes(), 0);
  memory.AddSteps(0, 50);
  EXPECT_LE(memory.replay.allocated_bytes(), 1 << 20);
  EXPECT_THAT(Replay::Make(memory.spaces, 2'000'000'000),
              Fails(absl::StatusCode::kResourceExhausted, "replay_capacity"));
}

TEST(Replay, IsRestoredFromRangesThatOutliveItsCapacity) {
  Memory original(7, 1), restored(7, 1);
  original.AddSteps(0, 9);
  ASSERT_OK(restored.Load(3, 10, original.Save(3, 10)));
  original.AddSteps(10, 14);
  ASSERT_OK(restored.Load(10, 15, original.Save(10, 15)));
  EXPECT_EQ(restored.replay.begin(), 8);
  for (Memory* memory : {&original, &restored}) memory->AddSteps(15, 16);
  EXPECT_EQ(restored.Sample(50).returns, original.Sample(50).returns);
}

TEST(Replay, RefusesDamagedRanges) {
  Memory original(7, 1), restored(7, 1);
  original.AddSteps(0, 5);
  const auto is_data_loss = Fails(absl::StatusCode::kDataLoss, "");
  EXPECT_THAT(Memory(7, 1).Load(0, 5, original.Save(0, 4)), is_data_loss);
  EXPECT_THAT(Memory(7, 1).Load(0, 3, original.Save(0, 4)), is_data_loss);
  ASSERT_OK(restored.Load(0, 2, original.Save(0, 2)));
  EXPECT_THAT(restored.Load(3, 5, original.Save(3, 5)), is_data_loss);
}

}  // namespace
}  // namespace rlserve
