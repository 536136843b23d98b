#include "agents/search/tree.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace rlserve {
namespace {

// An unvisited move is taken to be worse than its position, by this times the root of the prior
// that has been tried (as in KataGo). AlphaZero's 0 would try every move of a lost position, and
// only one of a won position.
constexpr float kFirstPlayPenalty = 0.2F;

}  // namespace

void Tree::Descend(Move move) {
  const std::span<Node> options = children(nodes_[kRoot]);
  const auto chosen = std::ranges::find(options, move, &Node::move);
  if (chosen == options.end() || !chosen->expanded()) return Clear();
  spare_.assign(1, *chosen);
  for (size_t index = 0; index < spare_.size(); ++index) {
    const std::span<Node> kept = children(spare_[index]);
    spare_[index].first_child = kept.empty() ? 0 : spare_.size();
    spare_.insert(spare_.end(), kept.begin(), kept.end());
  }
  nodes_.swap(spare_);
}

std::span<Node> Tree::Expand(uint32_t index, int mover, std::span<const Move> moves) {
  nodes_[index].first_child = nodes_.size();
  nodes_[index].child_count = moves.size();
  nodes_[index].mover = static_cast<int8_t>(mover);
  const float prior = 1.0F / static_cast<float>(moves.size());
  for (const Move move : moves) nodes_.push_back({.prior = prior, .move = move});
  return children(nodes_[index]);
}

uint32_t Tree::Select(const Node& parent, float exploration) const {
  const std::span<const Node> options = children(parent);
  const float sign = SignOf(parent.mover);
  float tried = 0;
  for (const Node& child : options) tried += child.visits > 0 ? child.prior : 0;
  const float first_play = sign * parent.value - kFirstPlayPenalty * std::sqrt(tried);
  const float reach = exploration * std::sqrt(static_cast<float>(parent.visits + parent.pending));

  float best_score = -std::numeric_limits<float>::infinity();
  uint32_t best = 0;
  for (uint32_t index = 0; index < options.size(); ++index) {
    const Node& child = options[index];
    if (child.proven) continue;
    const auto visits = static_cast<float>(child.visits);
    const auto pending = static_cast<float>(child.pending);
    float value = child.visits > 0 ? sign * child.value : first_play;
    if (child.pending > 0) value = (value * visits - pending) / (visits + pending);
    const float score = value + reach * child.prior / (1 + visits + pending);
    best = score > best_score ? index : best;
    best_score = std::max(score, best_score);
  }
  return parent.first_child + best;
}

void Tree::Back(const Path& path, float value) {
  bool proving = nodes_[path.back()].proven;
  float child_value = 0;
  for (auto index = path.rbegin(); index != path.rend(); ++index) {
    Node& node = nodes_[*index];
    ++node.visits;
    proving = proving && (node.proven || Prove(node));
    if (node.proven) {
      // A proof overrules the estimate that came up through it.
      value = node.value;
    } else {
      // Sooner than play a move that looks worse, the mover would take its draw.
      if (node.can_draw && SignOf(node.mover) * child_value < 0) value = 0;
      node.value += (value - node.value) / static_cast<float>(node.visits);
    }
    child_value = node.value;
  }
}

bool Tree::Prove(Node& node) {
  const float sign = SignOf(node.mover);
  float best = -1;
  bool all_proven = true;
  for (const Node& child : children(node)) {
    all_proven &= child.proven;
    if (child.proven) best = std::max(best, sign * child.value);
  }
  node.can_draw = best == 0;
  node.proven = all_proven || best == 1;
  if (node.proven) node.value = sign * best;
  return node.proven;
}

}  // namespace rlserve
