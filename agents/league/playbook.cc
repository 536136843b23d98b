#include "agents/league/playbook.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "agents/greedy.h"
#include "agents/nn/overflows.h"

namespace rlserve {
namespace {

// It keeps probabilities clear of the denormal numbers, on which processors are slow.
constexpr float kLowestLogit = -50;

void Softmax(std::span<const float> logits, std::span<const uint8_t> legal, float* probabilities) {
  const float best = BestValue(logits, legal);
  float sum = 0;
  for (size_t move = 0; move < logits.size(); ++move) {
    probabilities[move] = legal[move] ? std::exp(std::max(logits[move] - best, kLowestLogit)) : 0;
    sum += probabilities[move];
  }
  for (size_t move = 0; move < logits.size(); ++move) probabilities[move] /= sum;
}

}  // namespace

void Playbook::Evaluate() {
  if (entries_.size() < views_.size() * width_) entries_.resize(views_.size() * width_);
  while (evaluated_ < views_.size()) {
    const Pass pass = network_.Prepare(views_, evaluated_, workspace_);
    network_.layers().Forward(weights_, pass);
    ZeroOverflows(pass.outputs);
    for (int row = 0; row < pass.rows; ++row, ++evaluated_) {
      const std::span<const float> outputs = pass.outputs.subspan(row * width_, width_);
      float* const entry = &entries_[evaluated_ * width_];
      Softmax(outputs.first(width_ - 1), views_.legal(evaluated_), entry);
      entry[width_ - 1] = outputs.back();
    }
  }
}

}  // namespace rlserve
