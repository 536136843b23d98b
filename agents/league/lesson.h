// From a batch of games to a gradient.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "agents/deep/on_policy/rules.h"
#include "agents/league/court.h"
#include "agents/nn/floats.h"

namespace rlserve {

// Sums what games say about each view of a playbook, so that the network learns from a view once.
// Once it has been used it allocates nothing. Not thread-safe.
class Lesson {
 public:
  struct Options {
    double discount = 1;
    double lambda = 1;
    double value_weight = 1;
  };

  // What keeps a policy from chasing its opponents round in circles.
  struct Anchor {
    // The weight of the divergence from the policy of `magnet`, and that of the entropy.
    double pull = 0;
    double entropy = 0;
    std::span<const float> magnet;
  };

  // Both must outlive it.
  Lesson(const ViewNetwork& network, const Playbook& playbook, const Options& options);

  // It then takes games of one kind, as the playbook's court shows them.
  void Begin();
  // One that was played by a policy like the playbook's.
  void AddPlayed(const PlayedGame& game);
  void AddImitated(const PlayedGame& game);

  // The player's, since Begin.
  int64_t moves() const { return moves_; }
  // Of the last gradient, as means over its moves.
  double entropy() const { return entropy_; }
  double value_loss() const { return value_loss_; }

  // `weights` are the playbook's. With no anchor, the games were to be imitated. Once
  // `stopped`, it returns nothing.
  std::span<const float> Gradient(
      std::span<const float> weights, const Anchor* anchor,
      absl::FunctionRef<bool()> stopped = [] { return false; });

  // Only those means outlast an update.
  void Serialize(Archive& archive);

 private:
  // A view's row has a number for each move, and then these.
  enum Column : uint8_t { kValueError, kVisits, kColumns };
  // What follows a seat's move, as its turns are gone through from the last.
  struct Future {
    double reward = 0;
    Sequel sequel = {};
  };

  std::span<float> row(int view) { return {&sums_[view * width_], width_}; }
  void Prepare(const PlayedGame& game);
  void Count(int view, float value_error);
  // These write the derivatives of the loss by a view's outputs.
  void Reinforce(int view, std::span<const float> logits, const Anchor& anchor,
                 std::span<const float> magnet_logits, std::span<float> derivatives);
  void Imitate(int view, std::span<float> derivatives);

  const ViewNetwork& network_;
  const Playbook& playbook_;
  const Options options_;
  const size_t width_;

  std::vector<float> sums_;
  int64_t moves_ = 0;
  double squared_errors_ = 0;
  double entropy_ = 0;
  double value_loss_ = 0;

  std::vector<Future> futures_;
  std::vector<float> workspace_;
  std::vector<float> magnet_outputs_;
  Floats part_;
  Floats gradient_;
};

}  // namespace rlserve
