// Gumbel root selection (Danihelka et al., 2022).
#pragma once

#include <span>
#include <vector>

#include "agents/search/tree.h"
#include "core/random.h"

namespace rlserve {

// Fills `logits` with the logarithms of the moves' priors, raised by their values to the seat whose
// sign this is. An unvisited move counts as the mean of the others. Their softmax is a better
// policy than the priors however few the visits are.
void ImproveLogits(std::span<const Node> moves, float sign, std::vector<float>& logits);

// Shares a budget of simulations among the best few moves, in rounds after each of which the worse
// half drops out. `moves` is always the same root's children, of which not all are proven losses.
class Halving {
 public:
  // With `noise`, the candidates are drawn from the priors instead of being the likeliest.
  void Begin(int move_count, float sign, int simulations, bool noise, Random& random);

  // Whether the next call of Next will compare moves, so that pending leaves should come in first.
  bool round_over() const { return turn_ >= turns_; }
  // The index of the move to simulate.
  int Next(std::span<const Node> moves);
  int Best(std::span<const Node> moves);

 private:
  // Sorts the candidates, best first. If all have lost, the other moves take their place.
  void Rank(std::span<const Node> moves);

  float sign_ = 1;
  int round_budget_ = 0;
  std::vector<float> noise_;
  std::vector<float> scores_;
  // The first `width_` are still candidates.
  std::vector<int> ranking_;
  int width_ = 0;
  int next_width_ = 0;
  int turn_ = 0;
  int turns_ = 0;
};

}  // namespace rlserve
