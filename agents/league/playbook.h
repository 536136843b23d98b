// What one player makes of the views that it has met.
#pragma once

#include <span>
#include <vector>

#include "agents/league/view_network.h"
#include "agents/league/view_table.h"

namespace rlserve {

// A view goes through the network once, however many games pass through it. In a small game that
// leaves the network a small part of the work. Its numbers are always finite.
class Playbook {
 public:
  // `network` must outlive it.
  explicit Playbook(const ViewNetwork& network)
      : network_(network), views_(network.game().spec()), width_(network.moves() + 1) {}

  ViewTable& views() { return views_; }
  const ViewTable& views() const { return views_; }

  // Forgets what it made of the views. `weights` must last for as long as it evaluates with them.
  void Adopt(std::span<const float> weights) {
    weights_ = weights;
    evaluated_ = 0;
  }
  // Forgets the views too.
  void Begin(std::span<const float> weights) {
    Adopt(weights);
    views_.Clear();
  }

  // Evaluates the views that have been added since it last did.
  void Evaluate();
  bool knows(int view) const { return view < evaluated_; }

  // Of a view that it knows. An illegal move has 0.
  std::span<const float> probabilities(int view) const {
    return {&entries_[view * width_], width_ - 1};
  }
  float value(int view) const { return entries_[(view + 1) * width_ - 1]; }

 private:
  const ViewNetwork& network_;
  ViewTable views_;
  const size_t width_;
  std::span<const float> weights_;
  int evaluated_ = 0;
  std::vector<float> entries_;
  std::vector<float> workspace_;
};

}  // namespace rlserve
