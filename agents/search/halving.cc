#include "agents/search/halving.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "agents/search/priors.h"

namespace rlserve {
namespace {

constexpr int kMaxCandidates = 16;
// A unit of value is worth (kVisitOffset + the most visits of any move) * kValueScale logits.
constexpr float kVisitOffset = 50;
constexpr float kValueScale = 0.15F;
// Puts a proven loss behind every other move.
constexpr float kLost = -1e9F;

}  // namespace

void ImproveLogits(std::span<const Node> moves, float sign, std::vector<float>& logits) {
  int most_visits = 0;
  float tried = 0;
  float weighted_values = 0;
  for (const Node& move : moves) {
    if (move.visits == 0 || move.Proves(-1, sign)) continue;
    most_visits = std::max(most_visits, move.visits);
    tried += move.prior;
    weighted_values += move.prior * move.value;
  }
  const float unvisited = tried > 0 ? weighted_values / tried : 0;
  const float scale = sign * (kVisitOffset + static_cast<float>(most_visits)) * kValueScale;
  logits.clear();
  for (const Node& move : moves) {
    const float value = move.visits > 0 ? move.value : unvisited;
    logits.push_back(move.Proves(-1, sign) ? kLost : std::log(move.prior) + scale * value);
  }
}

void Halving::Begin(int move_count, float sign, int simulations, bool noise, Random& random) {
  sign_ = sign;
  noise_.resize(move_count);
  for (float& draw : noise_) draw = noise ? static_cast<float>(DrawGumbel(random)) : 0;
  ranking_.resize(move_count);
  std::iota(ranking_.begin(), ranking_.end(), 0);
  width_ = move_count;
  next_width_ = std::clamp(simulations / 4, 2, kMaxCandidates);
  const auto candidates = static_cast<unsigned>(std::clamp(move_count, 2, next_width_));
  round_budget_ = simulations / static_cast<int>(std::bit_width(candidates - 1));
  turn_ = turns_ = 0;
}

int Halving::Next(std::span<const Node> moves) {
  while (true) {
    if (round_over()) {
      Rank(moves);
      width_ = std::min(width_, next_width_);
      next_width_ = std::max(2, (width_ + 1) / 2);
      turn_ = 0;
      turns_ = width_ * std::max(1, round_budget_ / width_);
    }
    const int move = ranking_[turn_++ % width_];
    if (!moves[move].Proves(-1, sign_)) return move;
  }
}

int Halving::Best(std::span<const Node> moves) {
  Rank(moves);
  return ranking_.front();
}

void Halving::Rank(std::span<const Node> moves) {
  ImproveLogits(moves, sign_, scores_);
  const auto rank = [&](int move) { return std::pair(-(scores_[move] + noise_[move]), move); };
  std::ranges::sort(std::span(ranking_).first(width_), {}, rank);
  if (moves[ranking_.front()].Proves(-1, sign_)) std::ranges::sort(ranking_, {}, rank);
}

}  // namespace rlserve
