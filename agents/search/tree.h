// What a search has found so far.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "envs/games/game.h"

namespace rlserve {

// Turns seat 0's value into that of `seat`, or back. No sign is ever flipped by depth, since a seat
// may move twice.
constexpr float SignOf(int seat) { return seat == 0 ? 1 : -1; }

// A position, and the move that leads to it. Values are seat 0's.
struct Node {
  bool expanded() const { return child_count > 0; }
  // Whether it is proven to be worth `payoff` to the seat whose sign this is.
  bool Proves(float payoff, float sign) const { return proven && sign * value == payoff; }

  float prior = 0;
  // The mean over its visits, or the exact value once it is proven.
  float value = 0;
  int32_t visits = 0;
  uint32_t first_child = 0;
  uint16_t child_count = 0;
  Move move = 0;
  // The simulations through it whose leaves wait for the network. Each counts as a loss meanwhile.
  uint16_t pending = 0;
  // Once it is expanded.
  int8_t mover = 0;
  bool proven : 1 = false;
  // One of its moves is proven to draw.
  bool can_draw : 1 = false;
};

// The nodes from the root to a leaf.
using Path = std::vector<uint32_t>;

class Tree {
 public:
  static constexpr uint32_t kRoot = 0;

  Tree() { Clear(); }
  void Clear() { nodes_.assign(1, {}); }
  // Room that is never used is never touched, whereas growing would copy the tree.
  void Reserve(size_t nodes) { nodes_.reserve(nodes); }
  // Makes the root's child by `move` the root, and frees the rest.
  void Descend(Move move);

  Node& operator[](uint32_t index) { return nodes_[index]; }
  const Node& operator[](uint32_t index) const { return nodes_[index]; }
  std::span<Node> children(const Node& node) {
    return {&nodes_[node.first_child], node.child_count};
  }
  std::span<const Node> children(const Node& node) const {
    return {&nodes_[node.first_child], node.child_count};
  }

  // Gives a leaf a child for each move, with equal priors. It invalidates references.
  std::span<Node> Expand(uint32_t index, int mover, std::span<const Move> moves);

  // PUCT's choice among the children of a node that is not proven. It takes none that is proven, as
  // there is nothing left to learn of those.
  uint32_t Select(const Node& parent, float exploration) const;

  // Counts a visit that found `value` at the end of `path`, and passes on any proof that ends it.
  void Back(const Path& path, float value);

 private:
  // A node is proven by one winning child, or when all of its children are proven.
  bool Prove(Node& node);

  std::vector<Node> nodes_;
  std::vector<Node> spare_;
};

}  // namespace rlserve
