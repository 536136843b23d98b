// What reaches a learner through Interact and Update.
#include <set>
#include <thread>

#include "tests/server/server_fixture.h"

namespace rlserve {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

const Spaces kSpaces{Space::Discrete(10), Space::Discrete(2)};

Batch States(const std::vector<int64_t>& states) { return Numbers(kSpaces.observation, states); }

// `rows` steps from state 0 to state 1.
RemoteAgent::Experience Steps(int rows, double reward = 1) {
  return {Batch(kSpaces.observation, rows), Batch(kSpaces.action, rows),
          std::vector<double>(rows, reward), States(std::vector<int64_t>(rows, 1))};
}

class Experience : public ServerTest {
 protected:
  RemoteAgent agent_ = Must(RemoteAgent::Create(client(), "a", "spy", kSpaces));
};

TEST_F(Experience, AnEpisodeMayEndAndTheNextBeginInOneRequest) {
  RemoteInteraction stream = Must(agent_.Interact());
  ASSERT_OK(stream.Start(States({2})));
  ASSERT_OK(stream.Send({.observations = States({3, 0}),
                         .rewards = {1, 0},
                         .truncated = {1, 0},
                         .starts = {0, 1},
                         .lanes = {0, 0}}));
  EXPECT_THAT(stream.lanes(), ElementsAre(0));
  ASSERT_OK(stream.Send({.observations = States({1}), .rewards = {5}}));
  EXPECT_THAT(spy_->Take(), ElementsAre("2>3 pays 1 truncated", "0>1 pays 5"));
}

TEST_F(Experience, AnEpisodeThatEndsBeforeAnyActionGivesNoTransition) {
  RemoteInteraction stream = Must(agent_.Interact());
  ASSERT_OK(stream.Send({.observations = States({4}), .terminated = {1}, .starts = {1}}));
  EXPECT_THAT(stream.lanes(), IsEmpty());
  EXPECT_THAT(spy_->Take(), IsEmpty());
}

TEST_F(Experience, RewardsForOneDecisionAdd) {
  RemoteInteraction stream = Must(agent_.Interact());
  ASSERT_OK(stream.Start(States({0})));
  stream.AddReward(0, 1);
  ASSERT_OK(stream.Send({.observations = States({})}));
  stream.AddReward(0, 10);
  ASSERT_OK(stream.Send({.observations = States({1}), .rewards = {2}}));
  ASSERT_OK(stream.Send({.observations = States({2}), .rewards = {0}}));
  EXPECT_THAT(spy_->Take(), ElementsAre("0>1 pays 13", "1>2 pays 0"));
}

TEST_F(Experience, AStepAfterTheEndIsRefusedAndOtherLanesAreUntouched) {
  RemoteInteraction stream = Must(agent_.Interact(2));
  ASSERT_OK(stream.Start(States({0, 5})));
  ASSERT_OK(
      stream.Send({.observations = States({6}), .rewards = {1}, .terminated = {1}, .lanes = {1}}));
  EXPECT_THAT(stream.Send({.observations = States({9, 7}), .rewards = {9, 9}}),
              Fails(StatusCode::kFailedPrecondition, "lane 1"));
  ASSERT_OK(stream.Send({.observations = States({1}), .rewards = {2}}));
  EXPECT_THAT(spy_->Take(), ElementsAre("5>6 pays 1 terminated", "0>1 pays 2"));
}

TEST_F(Experience, AnAbandonedEpisodeIsCutAndItsLaneFreed) {
  RemoteInteraction stream = Must(agent_.Interact());
  ASSERT_OK(stream.Start(States({0})));
  ASSERT_OK(stream.Start(States({1})));
  EXPECT_THAT(spy_->Take(), ElementsAre("cut"));
  EXPECT_EQ(Must(agent_.Info()).lanes(), 1);
  ASSERT_OK(stream.Close());
  EXPECT_THAT(spy_->Take(), ElementsAre("cut"));
  EXPECT_EQ(Must(agent_.Info()).lanes(), 0);
}

TEST_F(Experience, ClientsThatAllUseLaneZeroGetLanesOfTheirOwn) {
  RemoteAgent other = Must(RemoteAgent::Open(client(), "a"));
  RemoteInteraction stream = Must(agent_.Interact());
  ASSERT_OK(stream.Start(States({0})));
  RemoteAgent::Experience step = Steps(1);
  step.lanes = {0};
  for (int round = 0; round < 2; ++round) {
    ASSERT_OK(agent_.Update(step));
    ASSERT_OK(other.Update(step));
    ASSERT_OK(stream.Send({.observations = States({1}), .rewards = {1}}));
  }
  const std::vector<int32_t>& lanes = spy_->lanes;
  EXPECT_EQ(std::set(lanes.begin(), lanes.end()).size(), 3);
  EXPECT_EQ(std::vector(lanes.begin(), lanes.begin() + 3),
            std::vector(lanes.begin() + 3, lanes.end()));
}

TEST_F(Experience, AWriterMayUseMoreLanesThanAnAgentHas) {
  RemoteAgent::Experience steps = Steps(70'000);
  for (int row = 0; row < 70'000; ++row) steps.lanes.push_back(row);
  EXPECT_EQ(Must(agent_.Update(steps)).transitions(), 70'000);
  EXPECT_LE(Must(agent_.Info()).lanes(), 65'536);
}

TEST_F(Experience, ARepeatedUpdateCountsOnceAlsoAcrossARestart) {
  const auto request = FromJson<v1::UpdateRequest>(R"({
      "agent": "a", "writer_id": "w", "sequence": 1, "observations": [{"values": [0]}],
      "actions": [{"values": [0]}], "rewards": {"values": [1]}, "next_observations": [{"values": [1]}]})");
  EXPECT_FALSE(Must(client().Call(request)).repeated());
  EXPECT_TRUE(Must(client().Call(request)).repeated());
  Restart();
  EXPECT_EQ(Must(client().Call(request)).transitions(), 1);
}

TEST_F(Experience, DecisionIdsMustBeKnownAndMatchTheirActions) {
  RemoteAgent::Experience step = Steps(1);
  step.decision_ids = Must(agent_.Act(States({0}))).decision_ids;
  step.actions = Numbers(kSpaces.action, {1});
  EXPECT_THAT(agent_.Update(step),
              Fails(StatusCode::kInvalidArgument, "not the action of decision_ids[0]"));
  step.actions = Numbers(kSpaces.action, {0});
  EXPECT_OK(agent_.Update(step));
  ++step.decision_ids[0];
  EXPECT_THAT(agent_.Update(step), Fails(StatusCode::kNotFound, "decision_ids[0]"));
}

TEST_F(Experience, AnActionThatItsMaskRulesOutIsRefused) {
  RemoteAgent::Experience steps = Steps(2);
  steps.masks = {2, {1, 0, 0, 1}};
  EXPECT_THAT(agent_.Update(steps), Fails(StatusCode::kInvalidArgument, "actions[1] is ruled out"));
  EXPECT_THAT(spy_->Take(), IsEmpty());
}

TEST_F(Experience, ActAndARealTimeStreamDoNotWaitForABusyLearner) {
  constexpr int kLanes = 10'000;
  const Batch states(kSpaces.observation, kLanes);
  RemoteInteraction stream = Must(agent_.Interact(kLanes, true));
  ASSERT_OK(stream.Start(states));
  std::unique_lock busy(spy_->mutex);
  int accepted = 0;
  absl::Status status;
  while (accepted < 100 &&
         (status = stream.Send({.observations = states, .rewards = std::vector<double>(kLanes)}))
             .ok()) {
    ++accepted;
  }
  EXPECT_THAT(status, Fails(StatusCode::kResourceExhausted, "behind"));
  EXPECT_OK(agent_.Act(States({0})));
  EXPECT_OK(agent_.Info());
  busy.unlock();
  ASSERT_OK(stream.Close());
  EXPECT_EQ(Must(agent_.Info()).transitions(), accepted * kLanes);
}

TEST_F(Experience, ConcurrentClientsLoseNothing) {
  {
    std::vector<std::jthread> clients;
    for (int i = 0; i < 4; ++i) {
      clients.emplace_back([&] {
        RemoteAgent agent = Must(RemoteAgent::Open(client(), "a"));
        RemoteInteraction stream = Must(agent.Interact());
        EXPECT_OK(stream.Start(States({0})));
        for (int step = 0; step < 50; ++step) {
          EXPECT_OK(stream.Send({.observations = States({1}), .rewards = {1}}));
          const int64_t acknowledged = Must(agent.Update(Steps(2))).transitions();
          EXPECT_GE(Must(agent.Info()).transitions(), acknowledged);
          EXPECT_OK(agent.Act(States({0})));
        }
        EXPECT_OK(agent.Save());
      });
    }
  }
  Restart();
  EXPECT_EQ(Must(Info("a")).transitions(), 4 * 50 * 3);
}

TEST_F(Experience, ADivergedLearnerSaysSoAndStillActs) {
  EXPECT_THAT(agent_.Update(Steps(1, 666)), Fails(StatusCode::kFailedPrecondition, "it diverged"));
  EXPECT_OK(agent_.Act(States({0})));
  Restart();
  RemoteAgent agent = Must(RemoteAgent::Open(client(), "a"));
  EXPECT_TRUE(Must(agent.Info()).has_failure());
  EXPECT_THAT(agent.Update(Steps(1)), Fails(StatusCode::kFailedPrecondition, "it diverged"));
}

TEST_F(Experience, AStreamOnADeletedAgentIsToldSo) {
  RemoteInteraction stream = Must(agent_.Interact());
  ASSERT_OK(stream.Start(States({0})));
  ASSERT_OK(agent_.Delete());
  EXPECT_THAT(stream.Send({.observations = States({1}), .rewards = {1}}),
              Fails(StatusCode::kFailedPrecondition, "deleted"));
}

}  // namespace
}  // namespace rlserve
