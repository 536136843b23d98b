// What the learner remembers of each lane, and its gradients through time.
#include <algorithm>
#include <numeric>
#include <vector>

#include "agents/deep/on_policy/actor_critic_policy.h"
#include "agents/deep/on_policy/sequence_descent.h"
#include "core/archive.h"
#include "core/lane_memory.h"
#include "tests/agents/replay/rows.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using ::testing::FloatNear;
using ::testing::Pointwise;

constexpr int kSize = 8;
const Spaces kSpaces = {Space::Discrete(5), Space::Discrete(2)};
const Optimizer::Options kSgd = {.kind = Optimizer::Kind::kSgd};

class Memory : public ::testing::Test {
 protected:
  // A random step. Episodes last about 20.
  Transitions Step(int lane) {
    const auto state = static_cast<double>(random_.Below(5));
    const auto next = static_cast<double>(random_.Below(5));
    return FromRows(
        kSpaces,
        {InLane(lane, {state, 0, 0, next, random_.Below(40) == 0, random_.Below(40) == 0})});
  }
  SequenceDescent Descent(int sequence_steps) const {
    return {kSgd, sequence_steps, *model_.gru, kSpaces.observation, Random(0), nullptr};
  }

  Random random_{0};
  ActorCritic model_ = Must(ActorCritic::Make({.hidden = {6}, .memory_size = kSize},
                                              Must(ObservationEncoder::Make(kSpaces.observation)),
                                              kSpaces.action, random_));
  RolloutBuffer rollout_{kSpaces, kSize};
};

TEST_F(Memory, IsTheSameInTheLearnerAsInThePolicyThatActed) {
  const ActorCriticPolicy policy(model_);
  SequenceDescent descent = Descent(4);
  LaneMemory memory(kSize);
  Decisions decisions(kSpaces.action);
  Flags starts(4, 1);
  for (int round = 0; round < 30; ++round) {
    std::vector<float> states, end_states;
    while (rollout_.rows() < 25) {
      // The last two lanes are silent for whole rollouts.
      const int lane = static_cast<int>(random_.Below(round % 3 == 0 ? 4 : 2));
      const Transitions step = Step(lane);
      policy.Act(memory.Recall({step.observations, {}, false, {&starts[lane], 1}}, step.lanes),
                 random_, decisions);
      memory.Keep(decisions, step.lanes);
      states.insert(states.end(), decisions.memory.begin(), decisions.memory.end());
      rollout_.Add(step, 0);
      starts[lane] = step.ends_episode(0);

      policy.Act(memory.Recall({step.next_observations, {}}, step.lanes), random_, decisions);
      end_states.resize(rollout_.ends().rows() * kSize);
      std::ranges::copy(decisions.memory,
                        &end_states[rollout_.fragment(rollout_.rows() - 1) * kSize]);
      if (const uint32_t cut = random_.Below(100); cut < 4) {
        rollout_.Cut(static_cast<int>(cut));
        starts[cut] = 1;
      }
    }
    RolloutBuffer restored(kSpaces, kSize);
    ASSERT_OK(LoadFromBytes(SaveToBytes(rollout_), restored));
    rollout_ = restored;
    descent.Replay(rollout_, model_);
    ASSERT_THAT(std::vector(descent.states().begin(), descent.states().end()),
                Pointwise(FloatNear(1e-6), states));
    ASSERT_THAT(std::vector(descent.end_states().begin(), descent.end_states().end()),
                Pointwise(FloatNear(1e-6), end_states));
    rollout_.Clear();
  }
}

// The loss is a weighted mean of the outputs of both heads.
class Gradients : public Memory {
 protected:
  // It takes more than one piece.
  static constexpr int kRows = 5000;

  Gradients() {
    while (rollout_.rows() < kRows) rollout_.Add(Step(static_cast<int>(random_.Below(4))), 0);
    for (Floats* parameters : {&model_.actor_parameters, &model_.critic_parameters}) {
      for (float& parameter : *parameters) parameter = static_cast<float>(random_.Uniform(-1, 1));
    }
  }

  static double Weight(int row, int output) { return 1 + (row + output) % 3; }

  // Returns the loss.
  double Differentiate(SequenceDescent& descent, int minibatch) {
    double loss = 0;
    const auto slopes = [&](const Pass& pass, std::span<const int> rows, double share,
                            std::span<float>) {
      const int width = static_cast<int>(pass.outputs.size()) / pass.rows;
      for (int i = 0; i < pass.outputs.size(); ++i) {
        pass.output_gradient[i] = static_cast<float>(share * Weight(rows[i / width], i % width));
        loss += double{pass.output_gradient[i]} * pass.outputs[i];
        if (width == 1) outputs_.emplace_back(rows[i], pass.outputs[i]);
      }
    };
    descent.ComputeGradient(model_, rollout_.observations(), minibatch,
                            {model_.actor, model_.actor_parameters, actor_, slopes},
                            {model_.critic, model_.critic_parameters, critic_, slopes});
    return loss;
  }

  MinibatchDescent actor_{kSgd, model_.actor.parameter_count(), kSpaces.observation, random_};
  MinibatchDescent critic_{kSgd, model_.critic.parameter_count(), kSpaces.observation, random_};
  std::vector<std::pair<int, float>> outputs_;  // The critic's, with their rows.
};

TEST_F(Gradients, ReachTheGruFromBothHeadsThroughWholeEpisodes) {
  ASSERT_LT(SequenceDescent::PieceRows(*model_.gru, 1000), kRows);
  SequenceDescent descent = Descent(1000);
  descent.Replay(rollout_, model_);
  ASSERT_EQ(descent.Deal(0), 1);
  Differentiate(descent, 0);
  Floats descended(model_.gru_parameters.size());
  ASSERT_TRUE(descent.Step(descended, 1));

  constexpr float kStep = 1e-3;
  Blend(1, model_.gru_parameters, kStep, descended);
  const double below = Differentiate(descent, 0);
  Blend(1, model_.gru_parameters, -2 * kStep, descended);
  const double above = Differentiate(descent, 0);
  EXPECT_NEAR((above - below) / (2 * kStep) / Dot(descended, descended), 1, 0.01);
}

TEST_F(Gradients, ComeFromEveryRowOnceInSequencesThatBeginWhereTheLastEnded) {
  SequenceDescent descent = Descent(7);
  descent.Replay(rollout_, model_);
  std::vector<float> workspace;
  std::vector<double> values;
  model_.Evaluate({rollout_.observations(), descent.states()}, workspace, values);
  ASSERT_EQ(descent.Deal(100), 50);
  for (int minibatch = 0; minibatch < 50; ++minibatch) {
    Differentiate(descent, minibatch);
    EXPECT_NEAR(outputs_.size(), 100 * (minibatch + 1), 6);
  }
  std::ranges::sort(outputs_);
  ASSERT_EQ(outputs_.size(), kRows);
  for (int row = 0; row < kRows; ++row) {
    ASSERT_THAT(outputs_[row], ::testing::Pair(row, FloatNear(values[row], 1e-5)));
  }
}

}  // namespace
}  // namespace rlserve
