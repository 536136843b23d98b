// Fitting one network to a rollout.
#pragma once

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "agents/deep/on_policy/actor_critic.h"
#include "agents/nn/optimizer.h"

namespace rlserve {

// Gradient descent over shuffled minibatches, for either network of an ActorCritic. It shares
// nothing with the other's, so the two can run side by side.
class MinibatchDescent {
 public:
  // Writes the derivatives of the loss by the outputs of a pass, whose rows are these of the
  // rollout. Each row counts for `share`. It adds those by any parameters past the network's own to
  // `extra_gradient`.
  using Slopes = absl::FunctionRef<void(const Pass& pass, std::span<const int> rows, double share,
                                        std::span<float> extra_gradient)>;

  MinibatchDescent(const Optimizer::Options& options, int parameter_count,
                   const Space& observations, const Random& random);

  // Deals the rows anew into the fewest minibatches of at most `batch_size`, or into one if that is
  // 0, and returns how many there are. Their sizes differ by at most 1.
  int Deal(int rows, int batch_size);

  void ComputeGradient(const ActorCritic& model, const Network& network,
                       std::span<const float> parameters, const Batch& observations, int minibatch,
                       Slopes slopes);
  // Follows that gradient. Returns false if it is not finite.
  [[nodiscard]] bool Step(std::span<float> parameters, double learning_rate) {
    return optimizer_.Step(parameters, gradient_, learning_rate);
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
  Floats gradient_;
  Floats piece_gradient_;
};

}  // namespace rlserve
