// The parts of taking games that no client can time or fill.
#include "server/hosting/workers/game_intake.h"

#include <filesystem>
#include <future>

#include "server/hosting/host.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using std::chrono::seconds;
using testing::ElementsAre;
using testing::Pair;

// Returns how many were repeats.
int Enter(GameLedger& ledger, const std::string& worker, uint64_t first, std::vector<Fate> fates) {
  return Must(ledger.Enter(worker, first, fates, [](int) { return absl::OkStatus(); }));
}

TEST(GameLedger, ForgetsOnlyTheWorkersThatHaveBeenSilentLongest) {
  GameLedger ledger;
  for (size_t worker = 0; worker < GameLedger::kMaxWorkers; ++worker) {
    Enter(ledger, std::to_string(worker), 1, {Fate::kStored});
  }
  EXPECT_EQ(Enter(ledger, "0", 1, {Fate::kStored}), 1);
  Enter(ledger, "one too many", 1, {Fate::kStored});
  EXPECT_EQ(Enter(ledger, "0", 1, {Fate::kStored}), 1);
  EXPECT_EQ(Enter(ledger, "20000", 1, {Fate::kStored}), 1);
  EXPECT_EQ(Enter(ledger, "1", 1, {Fate::kStored}), 0);
}

TEST(GameLedger, GoesOnFromTheGameThatCouldNotBeStored) {
  GameLedger ledger;
  std::vector<Fate> fates(3, Fate::kStored);
  const auto fails_at_one = [](int index) {
    return index == 1 ? absl::InternalError("no room") : absl::OkStatus();
  };
  EXPECT_FALSE(ledger.Enter("a", 1, fates, fails_at_one).ok());
  EXPECT_EQ(Enter(ledger, "a", 1, fates), 1);
  Measurements counts;
  ledger.Report(counts);
  EXPECT_THAT(counts, ElementsAre(Pair("worker_games", 3)));
}

TEST(WorkerTraffic, ReportsTheLastHalfMinute) {
  const WorkerTraffic::Clock::time_point start;
  WorkerTraffic traffic("games_per_second", 1000, start);
  const auto report = [&](int second) {
    Measurements statistics;
    traffic.Report(start + seconds(second), statistics);
    return statistics;
  };
  traffic.HearFrom("a", start + seconds(1));
  traffic.HearFrom("b", start + seconds(1));
  traffic.CountResults(1040, start + seconds(1));
  traffic.CountLag(40, 100, start + seconds(1));
  EXPECT_THAT(report(10), ElementsAre(Pair("games_per_second", 4), Pair("policy_lag", 2.5),
                                      Pair("workers", 2)));
  traffic.HearFrom("a", start + seconds(20));
  traffic.CountResults(1100, start + seconds(20));
  EXPECT_THAT(report(40), ElementsAre(Pair("games_per_second", 2), Pair("workers", 1)));
  EXPECT_THAT(report(60), ElementsAre(Pair("games_per_second", 0), Pair("workers", 0)));
}

class SubmissionLine : public testing::Test {
 protected:
  static constexpr int64_t kJournalBytes = 1 << 16;

  ~SubmissionLine() override { std::filesystem::remove_all(state_dir_); }

  std::shared_ptr<Agent> MakePlayer() {
    v1::EnvConfig env;
    env.set_id("TicTacToe-v0");
    Blueprint blueprint = Must(Blueprint::New(*Must(host_.algorithms.Find("alphazero")),
                                              Must(MakeEnv(host_.envs, env))->spec().spaces, {}));
    blueprint.env = env;
    EXPECT_OK(blueprint.FindGame(host_.envs));
    return Must(host_.agents.Create("ttt", blueprint));
  }

  static absl::Status Submit(Agent& agent, size_t worker, size_t games) {
    Submission submission{std::to_string(worker), 1, std::vector(games, Fate::kStored),
                          std::vector(games, GameRecord{.moves = {0, 3, 1, 4, 2}, .result = 1})};
    return agent.submissions().Store(submission, agent);
  }

  const std::filesystem::path state_dir_ =
      std::filesystem::temp_directory_path() / absl::StrCat("rlserve-test-", Entropy());
  Host host_{.envs = BuiltinEnvs(),
             .algorithms = BuiltinAlgorithms(),
             .team = Team(1),
             .store = Store(state_dir_),
             .journal_bytes = kJournalBytes};
};

TEST_F(SubmissionLine, LeavesACheckpointToOthersUntilTheJournalHasTwiceItsSize) {
  const std::shared_ptr<Agent> agent = MakePlayer();
  size_t worker = 0;
  const auto fill = [&](int64_t bytes) {
    for (int64_t before = 0; before <= bytes;) {
      ASSERT_OK(Submit(*agent, worker++, 20));
      const int64_t after = agent->Summary().journal_bytes();
      ASSERT_LT(std::exchange(before, after), after);
    }
  };
  fill(kJournalBytes);
  agent->SaveIfDue();
  EXPECT_EQ(agent->Summary().journal_bytes(), 0);
  fill(2 * kJournalBytes);
  ASSERT_OK(Submit(*agent, worker, 20));
  EXPECT_LT(agent->Summary().journal_bytes(), kJournalBytes);
}

TEST_F(SubmissionLine, RefusesAtOnceWhenItIsFullAndServesAllWhoWaited) {
  const std::shared_ptr<Agent> agent = MakePlayer();
  constexpr size_t kGames = 10;
  std::optional<Agent::Turn> busy(agent->Lock());
  std::promise<absl::Status> first_answer;
  std::atomic<size_t> answers = 0;
  std::vector<std::jthread> callers;
  for (size_t worker = 0; worker <= SubmissionQueue::kMaxWaiting; ++worker) {
    callers.emplace_back([&, worker] {
      const absl::Status status = Submit(*agent, worker, kGames);
      if (answers++ == 0) return first_answer.set_value(status);
      EXPECT_OK(status);
    });
  }
  EXPECT_THAT(first_answer.get_future().get(),
              Fails(absl::StatusCode::kResourceExhausted, "try again"));
  busy.reset();
  callers.clear();
  EXPECT_EQ(agent->Summary().episodes(), kGames * SubmissionQueue::kMaxWaiting);
}

}  // namespace
}  // namespace rlserve
