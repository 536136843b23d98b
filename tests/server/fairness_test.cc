// What a client can still do while another's calls are stuck behind a learner.
#include <atomic>
#include <future>
#include <thread>

#include "absl/time/clock.h"
#include "rlserve/v1/agent_service.pb.h"
#include "server/fair_pool.h"
#include "tests/server/server_fixture.h"

namespace rlserve {
namespace {

using absl::StatusCode;

const Spaces kSpaces{Space::Discrete(16), Space::Discrete(4)};

void Eventually(const std::function<bool()>& condition) {
  while (!condition()) absl::SleepFor(absl::Milliseconds(1));
}

v1::UpdateRequest Steps(int rows) {
  auto request = About<v1::UpdateRequest>("busy");
  for (v1::Tensor* tensor : {request.add_observations(), request.add_actions(),
                             request.add_next_observations(), request.mutable_rewards()}) {
    tensor->mutable_values()->Resize(rows, 0);
  }
  return request;
}

class Fairness : public ServerTest {
 protected:
  void StartWith(const std::vector<std::string>& limits) {
    limits_ = Must(Limits::Parse(limits));
    Restart();
    Must(RemoteAgent::Create(client(), "busy", "spy", kSpaces));
    CreateFor("free", "q-learning", R"({"id": "FrozenLake-v1"})");
  }

  Client Another() { return Must(Client::Connect(server_->address())); }

  // Sends updates at once while the learner is stuck. It returns when `refusals` have been refused,
  // and the rest are accepted once the learner is released.
  void Flood(const Client& sender, int updates, int rows, int refusals, const std::string& limit) {
    const int before = refused_;
    for (int i = 0; i < updates; ++i) {
      senders_.emplace_back([=, this] {
        const absl::Status status = sender.Call(Steps(rows)).status();
        if (status.ok()) return;
        EXPECT_THAT(status, Fails(StatusCode::kResourceExhausted, "--limit " + limit + "="));
        ++refused_;
      });
    }
    Eventually([&] { return refused_ == before + refusals; });
  }

  void Release() {
    stuck_.unlock();
    senders_.clear();
  }

  const Batch state_{kSpaces.observation, 1};
  std::atomic<int> refused_ = 0;
  std::vector<std::jthread> senders_;
  std::unique_lock<std::mutex> stuck_{spy_->mutex};
};

TEST_F(Fairness, AClientsCallsAreBoundedApartFromOthersAndFromAct) {
  StartWith({"calls_per_client=4", "calls=6"});
  RemoteAgent agent = Must(RemoteAgent::Open(client(), "busy"));
  Flood(client(), 5, 1, 1, "calls_per_client");
  const Client other = Another();
  EXPECT_OK(other.Call(v1::ListAgentsRequest()));
  Flood(other, 3, 1, 1, "calls");
  EXPECT_OK(agent.Act(state_));
  Release();
  EXPECT_EQ(Must(Info("busy")).transitions(), 6);
}

TEST_F(Fairness, UpdatesForASlowLearnerAreHeldWithinTheBudgetOrRefused) {
  // Each is 320 kB, and is held three times over.
  StartWith({"memory_per_client=3MB"});
  Flood(client(), 10, 10'000, 7, "memory_per_client");
  Release();
  EXPECT_EQ(Must(Info("busy")).transitions() + refused_ * 10'000, 10 * 10'000);
}

TEST_F(Fairness, StreamsThatWaitForALearnerHoldUpNoOtherClient) {
  constexpr int kStreams = 300;
  StartWith({});
  RemoteAgent busy = Must(RemoteAgent::Open(client(), "busy"));
  std::vector<RemoteInteraction> streams;
  for (int i = 0; i < kStreams; ++i) {
    streams.push_back(Must(busy.Interact()));
    ASSERT_OK(streams.back().Start(state_));
  }
  // After so many quick requests, the first stream's next is answered by the thread that reads all.
  for (int i = 0; i < 500; ++i)
    ASSERT_OK(streams[0].Send({.observations = Batch(kSpaces.observation)}));
  for (RemoteInteraction& stream : streams) {
    senders_.emplace_back(
        [&] { EXPECT_OK(stream.Send({.observations = state_, .rewards = {1}})); });
    if (senders_.size() == 1) absl::SleepFor(absl::Milliseconds(50));
  }
  absl::SleepFor(absl::Milliseconds(100));

  const auto other = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(RemoteAgent agent, RemoteAgent::Open(Another(), "free"));
    ASSIGN_OR_RETURN(RemoteInteraction stream, agent.Interact());
    RETURN_IF_ERROR(stream.Start(state_));
    return stream.Close();
  };
  EXPECT_OK(other());
  Release();
  EXPECT_EQ(Must(Info("busy")).transitions(), kStreams);
}

TEST_F(Fairness, ARunThatWaitsForItsAgentHoldsUpNoOtherRun) {
  StartWith({"calls_per_client=1"});
  Flood(Another(), 2, 1, 1, "calls_per_client");
  senders_.emplace_back([client = Another()] {
    EXPECT_OK(client.Call(FromJson<v1::StartRunRequest>(
        R"({"agent": "busy", "env": {"id": "FrozenLake-v1"}, "steps": 0, "eval_episodes": 0})")));
  });
  absl::SleepFor(absl::Milliseconds(100));
  EXPECT_EQ(Train("free", R"({"steps": 10})").steps(), 10);
  Release();
}

TEST_F(Fairness, AnUpdateThatIsGivenUpStopsAndItsRetryAddsTheRest) {
  constexpr int kRows = 1000;
  StartWith({});
  v1::UpdateRequest request = Steps(kRows);
  request.set_writer_id("w");
  request.set_sequence(1);
  EXPECT_THAT(client().WithTimeout(absl::Milliseconds(200)).Call(request),
              Fails(StatusCode::kDeadlineExceeded, ""));
  // The server has heard of it by the time that it answers a later call on the same connection.
  ASSERT_OK(Info("free"));
  absl::SleepFor(absl::Milliseconds(100));
  Release();
  ASSERT_OK(client().Call(About<v1::SaveAgentRequest>("busy")));
  EXPECT_LT(spy_->Take().size(), kRows);
  EXPECT_EQ(Must(client().Call(request)).transitions(), kRows);
}

TEST(FairPool, MakesATaskWaitOnlyForItsOwnClient) {
  std::promise<void> release;
  std::atomic<int> started = 0;
  {
    FairPool pool(2, absl::Milliseconds(1));
    const std::shared_future<void> released = release.get_future();
    for (int i = 0; i < 5; ++i) {
      pool.Run("greedy", [&started, released] {
        ++started;
        released.wait();
      });
    }
    std::atomic<bool> served = false;
    pool.Run("other", [&] { served = true; });
    Eventually([&] { return served && started >= 2; });
    EXPECT_EQ(started, 2);
    release.set_value();
    Eventually([&] { return pool.threads() == 1; });
  }
  EXPECT_EQ(started, 5);
}

}  // namespace
}  // namespace rlserve
