// What no client can time: a journal at work in the midst of its agent's deletion.
#include "server/hosting/host.h"
#include "tests/server/faulty_disk.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

class Deleting : public ::testing::Test {
 protected:
  absl::Status OpenStream(uint64_t number) {
    StreamOpening opening{.stream = number, .lane_count = 1};
    return agent_->Lock().Commit(&opening);
  }

  FaultyDisk disk_;
  Host host_{.envs = BuiltinEnvs(),
             .algorithms = BuiltinAlgorithms(),
             .team = Team(1),
             .store = Store(disk_.root(), disk_)};
  const std::shared_ptr<Agent> agent_ = Must(
      host_.agents.Create("a", Must(Blueprint::New(*Must(host_.algorithms.Find("q-learning")),
                                                   {Space::Discrete(2), Space::Discrete(2)}, {}))));
};

TEST_F(Deleting, IsNotTakenForAFailingDiskByASync) {
  ASSERT_OK(OpenStream(1));
  disk_.after_rename = [&] { agent_->SyncJournal(); };
  ASSERT_OK(host_.agents.Delete("a"));
  EXPECT_EQ(host_.counters.store.journal_failures.load(), 0);
}

TEST_F(Deleting, RefusesWhatComesMeanwhile) {
  absl::Status opened;
  disk_.after_rename = [&] { opened = OpenStream(1); };
  ASSERT_OK(host_.agents.Delete("a"));
  EXPECT_THAT(opened, Fails(absl::StatusCode::kFailedPrecondition, "is being deleted"));
  EXPECT_EQ(host_.counters.store.journal_failures.load(), 0);
}

}  // namespace
}  // namespace rlserve
