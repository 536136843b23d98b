// What no client can time: leaving a table while a hosted seat searches.
#include "server/hosting/games/game_table.h"

#include <thread>

#include "absl/synchronization/notification.h"
#include "envs/registry.h"
#include "rlserve/v1/env.pb.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

// Its search ends only when it is cancelled.
struct Ponderer final : HostedOpponent {
  Move ChooseUnless(absl::FunctionRef<bool()> cancelled, const Position& position,
                    std::vector<float>&, Random& random) const override {
    begun.Notify();
    while (!cancelled()) std::this_thread::yield();
    return position.RandomMove(random);
  }
  uint32_t checksum() const override { return 0; }

  mutable absl::Notification begun;
};

class HostedSearch : public testing::Test {
 protected:
  HostedSearch() { Must(table_.Take(1)); }

  static std::shared_ptr<const Game> TicTacToe() {
    v1::EnvConfig env;
    env.set_id("TicTacToe-v0");
    return Must(MakeGame(BuiltinEnvs(), env));
  }

  const std::shared_ptr<Ponderer> ponderer_ = std::make_shared<Ponderer>();
  GameTable table_{{.game = TicTacToe(), .hosted = {{0, ponderer_}}}};
};

TEST_F(HostedSearch, EndsWhenTheClientThatWaitsHasGone) {
  const auto interruption = [&] {
    return ponderer_->begun.HasBeenNotified() ? absl::CancelledError("gone") : absl::OkStatus();
  };
  EXPECT_THAT(table_.Wait(1, interruption), Fails(absl::StatusCode::kCancelled, "gone"));
}

TEST_F(HostedSearch, EndsWithTheTable) {
  const std::jthread other([&] {
    ponderer_->begun.WaitForNotification();
    table_.End(absl::AbortedError("left"));
  });
  EXPECT_THAT(table_.Wait(1, [] { return absl::OkStatus(); }),
              Fails(absl::StatusCode::kAborted, "left"));
}

}  // namespace
}  // namespace rlserve
