// What no client can time: the periodic sync of a journal, in the midst of its agent's deletion.
#include "server/hosting/host.h"
#include "tests/server/faulty_disk.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

TEST(Deleting, IsNotTakenForAFailingDisk) {
  FaultyDisk disk;
  Host host{.envs = BuiltinEnvs(),
            .algorithms = BuiltinAlgorithms(),
            .team = Team(1),
            .store = Store(disk.root(), disk)};
  const Spaces spaces{Space::Discrete(2), Space::Discrete(2)};
  const std::shared_ptr<Agent> agent = Must(host.agents.Create(
      "a", Must(Blueprint::New(*Must(host.algorithms.Find("q-learning")), spaces, {}))));
  StreamOpening opening{.stream = 1, .lane_count = 1};
  ASSERT_OK(agent->Lock().Commit(&opening));

  disk.after_rename = [&] { agent->SyncJournal(); };
  ASSERT_OK(host.agents.Delete("a"));
  EXPECT_EQ(host.counters.store.journal_failures.load(), 0);
}

}  // namespace
}  // namespace rlserve
