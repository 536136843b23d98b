// The self-play calls and the worker's job, against a real server in this process.
#include <filesystem>
#include <thread>

#include "absl/time/clock.h"
#include "client/cpp/remote_agent.h"
#include "client/worker/game_job.h"
#include "server/server.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

class SelfPlayTest : public testing::Test {
 protected:
  ~SelfPlayTest() override {
    server_.reset();
    std::filesystem::remove_all(state_dir_);
  }

  RemoteAgent Create(const std::string& game) {
    v1::CreateAgentRequest request;
    request.set_name("player");
    request.set_algorithm("alphazero");
    request.mutable_env()->set_id(game);
    (*request.mutable_settings()->mutable_fields())["simulations"].set_number_value(2);
    return Must(RemoteAgent::Create(client_, request));
  }

  static void AwaitGames(const Job& job, int64_t count) {
    while (job.held() < count) absl::SleepFor(absl::Milliseconds(1));
  }

  const std::filesystem::path state_dir_ =
      std::filesystem::temp_directory_path() / absl::StrCat("rlserve-test-", Entropy());
  std::unique_ptr<Server> server_ = Must(Server::Start(
      {.listen = "127.0.0.1:0", .http = "127.0.0.1:0", .state_dir = state_dir_, .quiet = true},
      BuiltinEnvs(), BuiltinAlgorithms()));
  const Client client_ = Must(Client::Connect(server_->address()));
};

TEST_F(SelfPlayTest, SearchesAndUploads) {
  RemoteAgent agent = Create("TicTacToe-v0");
  EXPECT_EQ(Must(agent.Search({0, 3, 1, 4})).action(), 2);
  EXPECT_THAT(agent.Search({0, 0}), Fails(absl::StatusCode::kInvalidArgument, "moves[1]"));

  std::vector<v1::GameRecord> games(2);
  for (v1::GameRecord& game : games) game.add_moves(4);
  EXPECT_EQ(Must(agent.UploadGames(games)), 2);
  EXPECT_EQ(Must(agent.UploadGames(games)), 4);
}

TEST_F(SelfPlayTest, AJobThatIsFullBeginsNoGameUntilItHasDelivered) {
  const RemoteAgent agent = Create("TicTacToe-v0");
  GameJob job("player", BuiltinEnvs(), {.games = 20});
  ASSERT_OK(job.Fetch(client_));
  job.SetPaused(false);
  const std::jthread producer([&](const std::stop_token& stop) { job.Produce(stop); });
  AwaitGames(job, 20);
  absl::SleepFor(absl::Milliseconds(200));  // Long enough for hundreds of games.
  const int packed = job.Pack();
  EXPECT_LT(packed, 100);
  EXPECT_EQ(Must(job.Send(client_)).stored, packed);
  EXPECT_EQ(Must(agent.Info()).episodes(), packed);
  AwaitGames(job, 20);
}

TEST_F(SelfPlayTest, AJobDropsWhatItPlayedForAnotherGame) {
  const RemoteAgent first = Create("TicTacToe-v0");
  GameJob job("player", BuiltinEnvs(), {.games = 5});
  ASSERT_OK(job.Fetch(client_));
  job.SetPaused(false);
  const std::jthread producer([&](const std::stop_token& stop) { job.Produce(stop); });
  AwaitGames(job, 5);

  ASSERT_OK(first.Delete());
  Create("ConnectFour-v0");
  EXPECT_GE(Must(job.Fetch(client_)).dropped, 5);
  AwaitGames(job, 5);
  const int packed = job.Pack();
  EXPECT_EQ(Must(job.Send(client_)).stored, packed);
}

}  // namespace
}  // namespace rlserve
