#include "agents/deep/scouting.h"

#include <algorithm>

#include "core/archive.h"

namespace rlserve {
namespace {

constexpr int64_t kEnoughEvents = 20;

// With no biases it is nearly linear and answers opposite states with opposite preferences. In
// MountainCar that reaches the goal four times as often as a random rectified network.
QFunction RandomScout(const QFunction& model, Random& random) {
  QFunction scout = model.Miniature();
  scout.network().Initialize(scout.parameters(), random);
  for (const Network::Layer& layer : scout.network().layers()) {
    std::fill_n(&scout.parameters()[layer.biases], layer.outputs, 0.F);
  }
  return scout;
}

}  // namespace

bool Scouting::Observe(const Transitions& transitions, int row, const QFunction& model,
                       Random& random) {
  if (!turns_.enabled() || events_ >= kEnoughEvents) return false;
  events_ += transitions.terminated[row] || transitions.rewards[row] != last_reward_;
  last_reward_ = transitions.rewards[row];
  if (!turns_.EndsWith(transitions, row) && events_ < kEnoughEvents) return false;
  if (scout_ || events_ >= kEnoughEvents) {
    scout_.reset();
  } else {
    scout_ = RandomScout(model, random);
  }
  return true;
}

void Scouting::Serialize(Archive& archive, const QFunction& model) {
  archive(events_, last_reward_, turns_);
  SerializeScout(scout_, model, archive);
}

void SerializeScout(std::optional<QFunction>& scout, const QFunction& model, Archive& archive) {
  bool present = scout.has_value();
  archive(present);
  if (!present) return scout.reset();
  archive(scout ? *scout : scout.emplace(model.Miniature()));
}

}  // namespace rlserve
