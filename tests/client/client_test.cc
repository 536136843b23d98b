// The C++ library against a real server in this process.
#include "client/cpp/client.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "absl/synchronization/notification.h"
#include "agents/registry.h"
#include "client/cpp/planning.h"
#include "client/cpp/remote_agent.h"
#include "client/cpp/remote_env.h"
#include "envs/registry.h"
#include "rlserve/v1/training_service.pb.h"
#include "server/server.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using absl::StatusCode;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

Batch Numbers(const Space& space, const std::vector<int64_t>& numbers) {
  Batch batch(space, static_cast<int>(numbers.size()));
  std::ranges::copy(numbers, batch.leaf<int64_t>().begin());
  return batch;
}

template <class T>
std::vector<T> Leaf(const Batch& batch) {
  return {batch.leaf<T>().begin(), batch.leaf<T>().end()};
}

// A loopback port that is ours, and on which nothing answers. Unless it accepts, a server may be
// started on it.
class SilentPort {
 public:
  explicit SilentPort(bool accepts) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int yes = 1;
    setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    EXPECT_EQ(bind(socket_, reinterpret_cast<sockaddr*>(&address), size), 0);
    if (accepts) listen(socket_, 1);
    getsockname(socket_, reinterpret_cast<sockaddr*>(&address), &size);
    address_ = absl::StrCat("127.0.0.1:", ntohs(address.sin_port));
  }
  ~SilentPort() { close(socket_); }

  const std::string& address() const { return address_; }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
  std::string address_;
};

class ClientTest : public testing::Test {
 protected:
  ~ClientTest() override {
    server_.reset();
    std::filesystem::remove_all(state_dir_);
  }

  std::unique_ptr<Server> Start(const std::string& listen, EnvRegistry envs = BuiltinEnvs()) {
    return Must(Server::Start(
        {.listen = listen, .http = "127.0.0.1:0", .state_dir = state_dir_, .quiet = true},
        std::move(envs), BuiltinAlgorithms()));
  }

  void Stop() { server_.reset(); }

  // A table of 3 states and 2 actions, whose values can be worked by hand.
  RemoteAgent MakeTable() {
    return Must(RemoteAgent::Create(client_, "table", "q-learning", {states_, actions_},
                                    R"({"discount": 0.5, "learning_rate": 1, "seed": 0})"));
  }

  std::vector<double> ValuesOf(const RemoteAgent& agent, int64_t state) {
    return Must(agent.Values(Numbers(states_, {state}))).action_values;
  }

  const Space states_ = Space::Discrete(3);
  const Space actions_ = Space::Discrete(2, -1);
  std::string pattern_ = testing::TempDir() + "rlserve-client-XXXXXX";
  const std::filesystem::path state_dir_ = mkdtemp(pattern_.data());
  // No other test's server can take it while this one's is down.
  const SilentPort port_{/*accepts=*/false};
  std::unique_ptr<Server> server_ = Start(port_.address());
  const Client client_ = Must(Client::Connect(server_->address()));
};

TEST(Connect, DoesNotWaitWhenTheConnectionIsRefused) {
  const SilentPort port(/*accepts=*/false);
  EXPECT_THAT(Client::Connect(port.address(), {.timeout = absl::InfiniteDuration()}),
              Fails(StatusCode::kUnavailable, "no rlserve server answers at " + port.address()));
}

TEST(Connect, GivesUpOnAPortThatSaysNothing) {
  const SilentPort port(/*accepts=*/true);
  EXPECT_THAT(Client::Connect(port.address(), {.timeout = absl::Milliseconds(50)}),
              Fails(StatusCode::kUnavailable, port.address()));
}

TEST(Connect, RefusesWhatIsNotAnAddress) {
  const SilentPort port(/*accepts=*/false);
  for (const std::string& address :
       std::vector<std::string>{"", "127.0.0.1:0", "127.0.0.1:x", "http://" + port.address()}) {
    EXPECT_THAT(Client::Connect(address), Fails(StatusCode::kInvalidArgument, "HOST:PORT"));
  }
}

TEST_F(ClientTest, IgnoresAProxyForLoopback) {
  const SilentPort proxy(/*accepts=*/false);
  setenv("grpc_proxy", ("http://" + proxy.address()).c_str(), 1);
  EXPECT_OK(Client::Connect(server_->address()));
  unsetenv("grpc_proxy");
}

TEST_F(ClientTest, PassesOnTheServersError) {
  EXPECT_THAT(RemoteAgent::Open(client_, "nobody"), Fails(StatusCode::kNotFound, "nobody"));
  EXPECT_THAT(RemoteEnv::Create(client_, "Cartpole"), Fails(StatusCode::kNotFound, "CartPole-v1"));
  EXPECT_THAT(client_.ForEach(About<v1::WatchRunRequest>("nobody"), [](const auto&) {}),
              Fails(StatusCode::kNotFound, "nobody"));
}

TEST_F(ClientTest, LimitsEachWait) {
  absl::Notification released;
  EnvType stuck = BuiltinEnvs().entries().front();
  stuck.make = [&](const auto&, const auto&) {
    released.WaitForNotification();
    return absl::CancelledError();
  };
  EnvRegistry envs;
  envs.Add(stuck);
  const std::unique_ptr<Server> server = Start("127.0.0.1:0", envs);
  const Client hasty = Must(Client::Connect(server->address())).WithTimeout(absl::Milliseconds(20));
  const auto times_out = Fails(StatusCode::kDeadlineExceeded, "did not answer within 20ms");
  EXPECT_THAT(hasty.Call(v1::ListEnvsRequest()), times_out);
  EXPECT_THAT(RemoteEnv::Create(hasty, stuck.name), times_out);
  released.Notify();
}

TEST_F(ClientTest, WatchesARunToItsEnd) {
  v1::CreateAgentRequest create;
  create.set_algorithm("q-learning");
  create.mutable_env()->set_id("Taxi-v4");
  const RemoteAgent agent = Must(RemoteAgent::Create(client_, create));
  auto start = About<v1::StartRunRequest>(agent.name());
  start.set_steps(1000);
  ASSERT_OK(client_.Call(start));
  v1::Run last;
  ASSERT_OK(client_.ForEach(About<v1::WatchRunRequest>(agent.name()),
                            [&](const v1::WatchRunResponse& response) { last = response.run(); }));
  EXPECT_EQ(last.state(), v1::RUN_STATE_FINISHED);
  EXPECT_EQ(Must(agent.Info()).transitions(), 1000);
}

TEST_F(ClientTest, StartsCartPoleAsGymnasiumDoes) {
  RemoteEnv env = Must(RemoteEnv::Create(client_, "CartPole-v1"));
  ASSERT_OK(env.Reset(42));
  EXPECT_THAT(
      Leaf<float>(env.observations()),
      Pointwise(FloatNear(1e-9), {0.027395604f, -0.006112156f, 0.035859793f, 0.019736802f}));
}

TEST_F(ClientTest, KeepsAStreamOpenAfterARefusedStep) {
  RemoteEnv env = Must(RemoteEnv::Create(client_, "CartPole-v1", 2));
  ASSERT_OK(env.Reset(0));
  const std::vector<float> before = Leaf<float>(env.observations());
  EXPECT_THAT(env.Step(Numbers(env.spaces().action, {0, 5})),
              Fails(StatusCode::kInvalidArgument, "actions[1] is 5"));
  EXPECT_EQ(Leaf<float>(env.observations()), before);
  ASSERT_OK(env.Step(Numbers(env.spaces().action, {0, 1})));
  EXPECT_THAT(env.rewards(), ElementsAre(1, 1));
}

TEST_F(ClientTest, GivesMasksAndFinalObservations) {
  v1::CreateEnvRequest request;
  request.mutable_env()->set_id("Taxi-v4");
  (*request.mutable_env()->mutable_options()->mutable_fields())["max_episode_steps"]
      .set_number_value(2);
  request.set_num_envs(3);
  request.set_autoreset(v1::AUTORESET_MODE_SAME_STEP);
  RemoteEnv env = Must(RemoteEnv::Create(client_, request));
  ASSERT_OK(env.Reset(0));
  for (const int ended : {0, 3, 0}) {
    ASSERT_OK(env.Step(Numbers(env.spaces().action, {0, 0, 0})));
    EXPECT_EQ(env.truncated(), Flags(3, ended > 0));
    EXPECT_EQ(env.terminated(), Flags(3, false));
    EXPECT_EQ(env.masks().legal.size(), 3 * 6);
    EXPECT_EQ(env.final_view().observations.rows(), ended);
    EXPECT_EQ(env.final_view().masks.legal.size(), ended * 6);
  }
}

TEST_F(ClientTest, StepsInTwoHalves) {
  RemoteEnv env = Must(RemoteEnv::Create(client_, "CliffWalking-v1"));
  ASSERT_OK(env.Reset(0));
  ASSERT_OK(env.BeginStep(Numbers(env.spaces().action, {0})));
  EXPECT_THAT(env.Reset(0), Fails(StatusCode::kFailedPrecondition, "FinishStep first"));
  ASSERT_OK(env.FinishStep());
  EXPECT_THAT(Leaf<int64_t>(env.observations()), ElementsAre(24));
  EXPECT_THAT(env.FinishStep(), Fails(StatusCode::kFailedPrecondition, "BeginStep"));
}

TEST_F(ClientTest, RestoresASnapshot) {
  RemoteEnv env = Must(RemoteEnv::Create(client_, "CartPole-v1"));
  ASSERT_OK(env.Reset(1));
  const std::vector<float> before = Leaf<float>(env.observations());
  const std::string snapshot = Must(env.Snapshot());
  ASSERT_OK(env.Step(Numbers(env.spaces().action, {1})));
  ASSERT_NE(Leaf<float>(env.observations()), before);
  ASSERT_OK(env.Restore(snapshot));
  EXPECT_EQ(Leaf<float>(env.observations()), before);
}

TEST_F(ClientTest, RendersEachEnvironmentOfABatch) {
  RemoteEnv env = Must(RemoteEnv::Create(client_, "Gambler-v0", 2));
  EXPECT_TRUE(absl::IsFailedPrecondition(env.Render().status()));
  ASSERT_OK(env.Reset(1));
  for (const int row : {0, 1}) {
    EXPECT_EQ(Must(env.Render(row)).shapes(0).text(),
              absl::StrCat("Capital: ", env.observations().leaf<int64_t>()[row], " of 100"));
  }
  EXPECT_TRUE(absl::IsInvalidArgument(env.Render(2).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(env.Render(-1).status()));
}

TEST_F(ClientTest, TakesRepliesOverFourMebibytes) {
  RemoteEnv env = Must(RemoteEnv::Create(client_, "CartPole-v1", 300'000));
  ASSERT_OK(env.Reset(0));
  EXPECT_EQ(env.observations().rows(), 300'000);
}

TEST_F(ClientTest, SaysThatAStreamHasLostItsServer) {
  RemoteEnv env = Must(RemoteEnv::Create(client_, "CartPole-v1"));
  ASSERT_OK(server_->Shutdown());
  const absl::Status first = env.Reset();
  EXPECT_THAT(first, Fails(StatusCode::kUnavailable, "lost the server"));
  EXPECT_THAT(first, Fails(StatusCode::kUnavailable, "create them anew"));
  EXPECT_EQ(env.Reset(), first);
}

TEST_F(ClientTest, UpdatesAndActs) {
  RemoteAgent agent = MakeTable();
  ASSERT_OK(agent.SetValues(Numbers(states_, {1}), {.action_values = {100, 4}}));
  const RemoteAgent::Experience experience = {.observations = Numbers(states_, {0}),
                                              .actions = Numbers(actions_, {0}),
                                              .rewards = {1},
                                              .next_observations = Numbers(states_, {1}),
                                              .next_masks = {2, {false, true}}};
  EXPECT_EQ(Must(agent.Update(experience)).transitions(), 1);
  EXPECT_EQ(Must(agent.Update(experience)).transitions(), 2);
  EXPECT_THAT(ValuesOf(agent, 0), ElementsAre(0, 3));

  const auto free = Must(agent.Act(Numbers(states_, {0, 1}), {.greedy = true}));
  EXPECT_THAT(Leaf<int64_t>(free.actions), ElementsAre(0, -1));
  const auto masked = Must(agent.Act(Numbers(states_, {1}), {.masks = {2, {false, true}}}));
  EXPECT_THAT(Leaf<int64_t>(masked.actions), ElementsAre(0));
  EXPECT_THAT(masked.probabilities, ElementsAre(DoubleNear(1, 1e-12)));
}

TEST_F(ClientTest, GetsDistributionsOnRequest) {
  const RemoteAgent agent = Must(RemoteAgent::Create(
      client_, "deep", "rainbow", {states_, actions_}, R"({"support": [-3, 6], "atoms": 4})"));
  const Estimates estimates = Must(agent.Distributions(Numbers(states_, {0, 1, 2})));
  EXPECT_THAT(estimates.atoms, ElementsAre(-3, 0, 3, 6));
  EXPECT_THAT(estimates.atom_probabilities, Pointwise(DoubleNear(1e-6), std::vector(24, 0.25)));
  EXPECT_TRUE(Must(agent.Values(Numbers(states_, {0}))).atoms.empty());
}

TEST_F(ClientTest, UpdatesAcrossARestart) {
  RemoteAgent agent = MakeTable();
  Stop();
  ASSERT_FALSE(client_.WithReconnect(absl::ZeroDuration()).Call(v1::ListAgentsRequest()).ok());
  const std::jthread restart([this] { server_ = Start(client_.address()); });
  ASSERT_OK(agent.Update({.observations = Numbers(states_, {0}),
                          .actions = Numbers(actions_, {-1}),
                          .rewards = {7},
                          .next_observations = Numbers(states_, {1})}));
  EXPECT_THAT(ValuesOf(agent, 0), ElementsAre(7, 0));
}

TEST_F(ClientTest, GivesUpOnAServerThatStaysAway) {
  const Client client = client_.WithReconnect(absl::Milliseconds(100));
  Stop();
  const auto gives_up = Fails(StatusCode::kUnavailable, "did not come back within 100ms");
  EXPECT_THAT(client.Call(v1::ListAgentsRequest()), gives_up);
  EXPECT_THAT(client.Call(About<v1::DeleteAgentRequest>("table")), gives_up);
  EXPECT_THAT(client.ForEach(About<v1::WatchRunRequest>("table"), [](const auto&) {}), gives_up);
  EXPECT_THAT(RemoteEnv::Create(client, "CartPole-v1"), gives_up);
}

TEST_F(ClientTest, SendsAnUnrepeatableCallToTheServerThatCameBack) {
  Stop();
  server_ = Start(client_.address());
  EXPECT_EQ(MakeTable().name(), "table");
}

TEST(ResendOf, AllowsOnlyWhatCountsOnce) {
  v1::UpdateRequest update;
  EXPECT_EQ(ResendOf(update), Resend::kNever);
  update.set_sequence(1);
  EXPECT_EQ(ResendOf(update), Resend::kFreely);
  v1::CreateAgentRequest create;
  create.set_exist_ok(true);
  EXPECT_EQ(ResendOf(create), Resend::kNever);
  create.set_name("table");
  EXPECT_EQ(ResendOf(create), Resend::kFreely);
  EXPECT_EQ(ResendOf(v1::ActRequest()), Resend::kFreely);
  EXPECT_EQ(ResendOf(v1::StartRunRequest()), Resend::kNever);
  EXPECT_EQ(ResendOf(v1::StepRequest()), Resend::kPointless);
}

TEST_F(ClientTest, InteractsAcrossARestartWithoutJoiningEpisodes) {
  const RemoteAgent agent = MakeTable();
  RemoteInteraction stream = Must(agent.Interact(2));
  const Masks first_only = {2, {true, false}};
  ASSERT_OK(stream.Start(Numbers(states_, {0, 0})));
  Stop();
  server_ = Start(client_.address());

  stream.AddReward(1, 100);
  ASSERT_OK(
      stream.Send({.observations = Numbers(states_, {1}), .masks = first_only, .rewards = {100}}));
  EXPECT_THAT(stream.lanes(), ElementsAre(0));
  ASSERT_OK(stream.Send(
      {.observations = Numbers(states_, {2, 2}), .rewards = {3, 100}, .terminated = {true, true}}));
  EXPECT_TRUE(stream.lanes().empty());
  EXPECT_EQ(stream.reconnections(), 1);
  EXPECT_EQ(Must(agent.Info()).transitions(), 1);
  EXPECT_THAT(ValuesOf(agent, 0), ElementsAre(0, 0));
  EXPECT_THAT(ValuesOf(agent, 1), ElementsAre(3, 0));
}

TEST_F(ClientTest, EndsAStreamWithARewardDelayAtARestart) {
  RemoteInteraction stream = Must(MakeTable().Interact(1, false, /*reward_delay=*/2));
  Stop();
  server_ = Start(client_.address());
  EXPECT_THAT(stream.Start(Numbers(states_, {0})), Fails(StatusCode::kUnavailable, "lost"));
}

TEST(IsLoopback, IsNotFooledByAName) {
  for (const char* address : {"127.0.0.1:1", "127.8.0.1:1", "localhost:1", "[::1]:1"}) {
    EXPECT_TRUE(IsLoopback(address)) << address;
  }
  for (const char* address : {"127.example:1", "localhost.example:1", "0.0.0.0:1", "[::]:1"}) {
    EXPECT_FALSE(IsLoopback(address)) << address;
  }
}

TEST_F(ClientTest, Interacts) {
  const RemoteAgent agent = MakeTable();
  RemoteInteraction stream = Must(agent.Interact(2));
  ASSERT_OK(stream.Start(Numbers(states_, {0, 1}), {2, {true, false, false, true}}));
  EXPECT_THAT(Leaf<int64_t>(stream.actions()), ElementsAre(-1, 0));

  RemoteInteraction::Rows rows = {
      .observations = Numbers(states_, {2, 2}), .rewards = {1, NAN}, .terminated = {true, false}};
  EXPECT_THAT(stream.Send(rows), Fails(StatusCode::kInvalidArgument, "rewards[1]"));
  rows.rewards = {1, 5};
  stream.AddReward(0, 2);
  ASSERT_OK(stream.Send(rows));
  EXPECT_THAT(stream.lanes(), ElementsAre(1));
  EXPECT_EQ(stream.actions().rows(), 1);
  ASSERT_OK(stream.Close());

  EXPECT_THAT(ValuesOf(agent, 0), ElementsAre(3, 0));
  EXPECT_THAT(ValuesOf(agent, 1), ElementsAre(0, 5));
  EXPECT_THAT(stream.Send(rows), Fails(StatusCode::kFailedPrecondition, "closed"));
}

TEST_F(ClientTest, SolvesMatricesThatComeInBlocks) {
  const auto row = [](int next_state, double reward) {
    v1::Matrices block;
    block.set_state_count(2);
    block.mutable_state_rewards()->add_values(reward);
    v1::Matrices::Rows& rows = *block.add_actions();
    rows.mutable_lengths()->add_values(1);
    rows.mutable_next_states()->add_values(next_state);
    rows.mutable_probabilities()->add_values(1);
    return block;
  };
  v1::SolveRequest request;
  request.set_discount(0.5);
  *request.mutable_matrices() = row(1, 3);
  EXPECT_THAT(Must(Solve(client_, request, std::vector{row(0, 0)})).values,
              Pointwise(DoubleNear(1e-8), {4, 2}));
  EXPECT_THAT(Solve(client_, request, std::vector{row(2, 0)}),
              Fails(StatusCode::kInvalidArgument, "lead to state 2"));
}

}  // namespace
}  // namespace rlserve
