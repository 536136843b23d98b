// Gradient descent on a flat array of parameters.
#pragma once

#include <cstdint>
#include <span>

#include "agents/nn/floats.h"

namespace rlserve {

class Archive;
class Team;

// The rules are those of torch.optim, without momentum for SGD and RMSProp.
class Optimizer {
 public:
  enum class Kind : uint8_t { kSgd, kAdam, kRmsProp };

  struct Options {
    Kind kind = Kind::kAdam;
    // A gradient with a greater Euclidean norm is scaled down to this one; 0 for no limit.
    double max_gradient_norm = 0;
    // What Adam keeps of its mean gradient at each step.
    double mean_decay = 0.9;
    // What Adam and RMSProp keep of their mean squared gradient. RMSProp usually has 0.99.
    double square_decay = 0.999;
    double epsilon = 1e-8;
    // Shares the work on a large array, which does not change the result.
    Team* team = nullptr;
  };

  Optimizer(const Options& options, int parameter_count);

  // Moves `parameters` against `gradient`, without allocating. Returns false, having changed
  // nothing, if the gradient's squared norm is not a finite float.
  [[nodiscard]] bool Step(std::span<float> parameters, std::span<const float> gradient,
                          double learning_rate);

  int64_t steps() const { return steps_; }

  void Serialize(Archive& archive);

 private:
  Options options_;
  int64_t steps_ = 0;
  Floats means_;
  Floats squares_;
};

}  // namespace rlserve
