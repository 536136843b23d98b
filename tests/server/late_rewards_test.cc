// Rewards that name their decisions.
#include "tests/server/server_fixture.h"

namespace rlserve {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

const Spaces kSpaces{Space::Discrete(10), Space::Discrete(2)};

Batch States(const std::vector<int64_t>& states) { return Numbers(kSpaces.observation, states); }

class LateRewards : public ServerTest {
 protected:
  uint64_t Decide() { return Must(agent_.Act(States({0}))).decision_ids[0]; }

  // A step from `state` to the next that pays 1.
  static RemoteAgent::Experience Step(int64_t state, uint64_t decision,
                                      std::optional<int> delay = std::nullopt) {
    return {.observations = States({state}),
            .actions = Batch(kSpaces.action, 1),
            .rewards = {1},
            .next_observations = States({state + 1}),
            .decision_ids = {decision},
            .lanes = {7},
            .reward_delay = delay};
  }

  RemoteAgent agent_ = Must(RemoteAgent::Create(client(), "a", "spy", kSpaces));
};

TEST_F(LateRewards, AStreamCreditsTheNamedStepUntilItsDelayIsSpent) {
  for (const bool real_time : {false, true}) {
    RemoteInteraction stream = Must(agent_.Interact(1, real_time, /*reward_delay=*/2));
    ASSERT_OK(stream.Start(States({0})));
    const uint64_t first = stream.decision_ids()[0];
    stream.AddLateReward(first, 1000);
    ASSERT_OK(stream.Send({.observations = States({1}), .rewards = {1}}));
    const uint64_t second = stream.decision_ids()[0];
    ASSERT_OK(stream.Send({.observations = States({2}), .rewards = {2}}));
    EXPECT_THAT(spy_->Take(), IsEmpty());
    stream.AddLateReward(first, 10);
    ASSERT_OK(stream.Send({.observations = States({3}), .rewards = {3}}));

    // A refusal credits none of the request's rewards.
    stream.AddLateReward(second, 500);
    stream.AddLateReward(first, 10);
    EXPECT_THAT(stream.Send({.observations = States({4}), .rewards = {4}}),
                Fails(StatusCode::kOutOfRange, "3 steps late, but reward_delay is 2"));
    stream.AddLateReward(second, 20);
    ASSERT_OK(stream.Close());
    EXPECT_THAT(spy_->Take(), ElementsAre("0>1 pays 1011", "1>2 pays 22", "2>3 pays 3", "cut"));
  }
}

TEST_F(LateRewards, EachLaneCountsItsOwnStepsPastTheEndOfAnEpisode) {
  RemoteInteraction stream = Must(agent_.Interact(2, false, /*reward_delay=*/1));
  ASSERT_OK(stream.Start(States({0, 5})));
  const uint64_t slow = stream.decision_ids()[1];
  ASSERT_OK(stream.Send({.observations = States({6, 5}),
                         .rewards = {0, 0},
                         .terminated = {1, 0},
                         .starts = {0, 1},
                         .lanes = {1, 1}}));
  for (const int state : {1, 2, 3}) {
    ASSERT_OK(stream.Send({.observations = States({state}), .rewards = {0}}));
  }
  EXPECT_THAT(spy_->Take(), ElementsAre("0>1 pays 0", "1>2 pays 0"));
  stream.AddLateReward(slow, 9);
  ASSERT_OK(stream.Send({.observations = States({7}), .rewards = {0}, .lanes = {1}}));
  EXPECT_THAT(spy_->Take(), ElementsAre("5>6 pays 9 terminated"));
}

TEST_F(LateRewards, AnAbandonedEpisodeIsCutInItsTurn) {
  RemoteInteraction stream = Must(agent_.Interact(1, false, /*reward_delay=*/2));
  ASSERT_OK(stream.Start(States({0})));
  ASSERT_OK(stream.Send({.observations = States({1}), .rewards = {1}}));
  const uint64_t abandoned = stream.decision_ids()[0];
  ASSERT_OK(stream.Start(States({5})));
  stream.AddLateReward(abandoned, 1);
  EXPECT_THAT(stream.Send({}), Fails(StatusCode::kFailedPrecondition, "abandoned"));
  ASSERT_OK(stream.Send({.observations = States({6}), .rewards = {2}}));
  ASSERT_OK(stream.Close());
  EXPECT_THAT(spy_->Take(), ElementsAre("0>1 pays 1", "cut", "5>6 pays 2", "cut"));
}

TEST_F(LateRewards, AStreamRefusesOtherDecisionsAndDelaysPastTheLimit) {
  RemoteInteraction delayed = Must(agent_.Interact(1, false, /*reward_delay=*/1));
  RemoteInteraction prompt = Must(agent_.Interact());
  ASSERT_OK(delayed.Start(States({0})));
  for (const uint64_t decision : {delayed.decision_ids()[0] + 1, Decide()}) {
    delayed.AddLateReward(decision, 1);
    EXPECT_THAT(delayed.Send({}), Fails(StatusCode::kNotFound, "has not made"));
  }
  prompt.AddLateReward(1, 1);
  EXPECT_THAT(prompt.Send({}), Fails(StatusCode::kFailedPrecondition, "without a reward_delay"));
  EXPECT_THAT(agent_.Interact(64, false, 1025), Fails(StatusCode::kResourceExhausted, "most 1024"));
  EXPECT_THAT(agent_.Interact(1, false, -1), Fails(StatusCode::kInvalidArgument, "negative"));
}

TEST_F(LateRewards, AnyWriterMayRewardARowBeforeItComesAndWhileItWaits) {
  RemoteAgent other = Must(RemoteAgent::Open(client(), "a"));
  const uint64_t first = Decide();
  const uint64_t second = Decide();
  ASSERT_OK(other.Update({.late_rewards = {{first, 10}}}));
  EXPECT_EQ(Must(agent_.Update(Step(0, first, /*delay=*/1))).waiting(), 1);
  ASSERT_OK(other.Update({.late_rewards = {{first, 100}}}));
  EXPECT_THAT(spy_->Take(), IsEmpty());
  EXPECT_EQ(Must(agent_.Update(Step(1, second))).transitions(), 1);

  EXPECT_THAT(other.Update({.late_rewards = {{second, 5}, {first, 5}}}),
              Fails(StatusCode::kOutOfRange, "late_rewards[1] is too late"));
  EXPECT_THAT(other.Update({.late_rewards = {{second + 1, 5}}}),
              Fails(StatusCode::kNotFound, "late_rewards[0]"));
  EXPECT_THAT(other.Update({.late_rewards = {{second, NAN}}}),
              Fails(StatusCode::kInvalidArgument, "finite"));
  EXPECT_EQ(Must(agent_.Update({.reward_delay = 0})).waiting(), 0);
  EXPECT_THAT(spy_->Take(), ElementsAre("0>1 pays 111", "1>2 pays 1"));
  EXPECT_THAT(spy_->lanes, ElementsAre(0, 0));
}

TEST_F(LateRewards, WaitingRowsOutliveARestartAndARetryCountsOnce) {
  const uint64_t decision = Decide();
  const auto send = [&](const RemoteAgent::Experience& experience, int sequence) {
    v1::UpdateRequest request = experience.ToProto();
    request.set_agent("a");
    request.set_writer_id("w");
    request.set_sequence(sequence);
    return Must(client().Call(request)).repeated();
  };
  EXPECT_FALSE(send(Step(0, decision, /*delay=*/3), 1));
  EXPECT_TRUE(send(Step(0, decision, /*delay=*/3), 1));
  Restart();
  EXPECT_FALSE(send({.late_rewards = {{decision, 10}}}, 2));
  EXPECT_TRUE(send({.late_rewards = {{decision, 10}}}, 2));
  EXPECT_FALSE(send({.reward_delay = 0}, 3));
  EXPECT_THAT(spy_->Take(), ElementsAre("0>1 pays 11"));
}

TEST_F(LateRewards, WritersShareTheRoomToWaitAndMustNameTheirDecisions) {
  RemoteAgent other = Must(RemoteAgent::Open(client(), "a"));
  ASSERT_OK(agent_.Update({.reward_delay = 65'000}));
  EXPECT_THAT(other.Update({.reward_delay = 537}), Fails(StatusCode::kResourceExhausted, "536"));
  RemoteAgent::Experience unnamed = Step(0, 0);
  unnamed.decision_ids.clear();
  EXPECT_THAT(agent_.Update(unnamed), Fails(StatusCode::kInvalidArgument, "need decision_ids"));
  ASSERT_OK(agent_.Update({.reward_delay = 0}));
  EXPECT_OK(other.Update({.reward_delay = 537}));
}

}  // namespace
}  // namespace rlserve
