// Fitting one network to a rollout.
#pragma once

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "agents/deep/on_policy/actor_critic.h"
#include "agents/nn/optimizer.h"

namespace rlserve {

// The gradient of a minibatch that goes through a network in pieces.
struct GradientSum {
  explicit GradientSum(int parameter_count) : total(parameter_count) {}

  // `backward` overwrites the first `count` numbers with a piece's. The `first` begins a new sum.
  void Add(bool first, size_t count, absl::FunctionRef<void(std::span<float>)> backward);

  Floats total;
  Floats piece;
};

// Gradient descent over shuffled minibatches, for either network of an ActorCritic. It shares
// nothing with the other's, so the two can run side by side.
class MinibatchDescent {
 public:
  // Writes the derivatives of the loss by the outputs of a pass, whose rows are these of the
  // rollout. Each row counts for `share`. It adds those by any parameters past the network's own to
  // `extra_gradient`.
  using Slopes = absl::FunctionRef<void(const Pass& pass, std::span<const int> rows, double share,
                                        std::span<float> extra_gradient)>;

  // Some of a minibatch, after the forward pass.
  struct Piece {
    const Pass& pass;
    std::span<const int> rows;
    double share;
    bool first;
  };

  MinibatchDescent(const Optimizer::Options& options, int parameter_count,
                   const Space& observations, const Random& random);

  // Deals the rows anew into the fewest minibatches of at most `batch_size`, or into one if that is
  // 0, and returns how many there are. Their sizes differ by at most 1.
  int Deal(int rows, int batch_size);

  void ComputeGradient(const ActorCritic& model, const Network& network,
                       std::span<const float> parameters, const Batch& observations, int minibatch,
                       Slopes slopes);
  // The same a piece at a time, for minibatches that are dealt elsewhere. `input_gradient` is as in
  // Network::Backward.
  void AddPiece(const Network& network, std::span<const float> parameters, const Piece& piece,
                Slopes slopes, std::span<float> input_gradient = {});
  // Follows that gradient. Returns false if it is not finite.
  [[nodiscard]] bool Step(std::span<float> parameters, double learning_rate) {
    return optimizer_.Step(parameters, gradient_.total, learning_rate);
  }

  int64_t steps() const { return optimizer_.steps(); }
  // Free for other uses between calls.
  std::vector<float>& workspace() { return workspace_; }

  void Serialize(Archive& archive);

 private:
  Optimizer optimizer_;
  Random random_;
  std::vector<int> order_;
  int minibatches_ = 1;
  Batch gathered_;
  std::vector<float> workspace_;
  GradientSum gradient_;
};

}  // namespace rlserve
