// Fitting an actor and a critic with memory to a rollout.
#pragma once

#include <span>
#include <vector>

#include "agents/deep/on_policy/minibatch_descent.h"
#include "agents/deep/on_policy/rollout_buffer.h"

namespace rlserve {

// Truncated backpropagation through time, for the GRU of an ActorCritic. Each fragment of a rollout
// is cut into sequences, which are dealt into minibatches whole. A sequence begins from the state
// that Replay found there, as in Kapturowski et al. (2019).
class SequenceDescent {
 public:
  // The actor or the critic, which gets its own gradient and passes the rest on to the GRU.
  struct Head {
    const Network& network;
    std::span<const float> parameters;
    MinibatchDescent& descent;
    MinibatchDescent::Slopes slopes;
  };

  SequenceDescent(const Optimizer::Options& options, int sequence_steps, const Gru& gru,
                  const Space& observations, const Random& random, Team* team);

  // The most rows that go through the networks together.
  static int PieceRows(const Gru& gru, int sequence_steps);

  // Runs the GRU along every fragment, and leaves the lanes' states with the rollout for the next.
  // The other methods are about that rollout.
  void Replay(RolloutBuffer& rollout, const ActorCritic& model);
  // The states after its observations, and after its ends.
  std::span<const float> states() const { return states_; }
  std::span<const float> end_states() const { return end_states_; }

  // Deals the sequences anew into minibatches of about `batch_size` rows, or into one if that is 0,
  // and returns how many there are.
  int Deal(int batch_size);

  void ComputeGradient(const ActorCritic& model, const Batch& observations, int minibatch,
                       const Head& actor, const Head& critic);
  // Follows the GRU's gradient. Returns false if it is not finite.
  [[nodiscard]] bool Step(std::span<float> parameters, double learning_rate) {
    return optimizer_.Step(parameters, gradient_.total, learning_rate);
  }

  void Serialize(Archive& archive);

 private:
  // Consecutive steps of a fragment.
  struct Sequence {
    int first;  // Where its rows begin in `rows_by_fragment_`.
    int length;
    const float* memory;  // The state before it.
  };

  void FindFragments(const RolloutBuffer& rollout);
  // Lays the sequences out as Gru::Unrolling says, in `rows_`, `widths_` and `before_`.
  void Pack(std::span<Sequence> sequences, size_t size);
  void Gather(const Batch& observations, std::span<const int> rows);

  const int sequence_steps_;
  Team* const team_;
  Optimizer optimizer_;
  Random random_;

  // Of a rollout.
  std::vector<int> rows_by_fragment_;
  std::vector<Sequence> fragments_;
  std::vector<Sequence> sequences_;
  std::vector<size_t> minibatch_bounds_;  // In `sequences_`.
  std::vector<float> states_;
  std::vector<float> end_states_;

  // Of a piece.
  std::vector<int> rows_;
  std::vector<int> widths_;
  Batch gathered_;
  std::vector<float> workspace_;
  Floats before_;
  Floats after_;
  Floats after_gradient_;
  Floats critic_gradient_;
  Floats room_;
  GradientSum gradient_;
};

}  // namespace rlserve
