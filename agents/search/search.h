// Monte Carlo tree search.
#pragma once

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "agents/search/evaluator.h"
#include "agents/search/halving.h"
#include "agents/search/player.h"
#include "agents/search/tree.h"

namespace rlserve {

// Searches the positions of one game in turn, and keeps its tree from move to move. It pauses
// whenever it needs a network, so that the leaves of many searches can share a batch:
//
//   search.Begin(player);
//   while (!search.Advance(ask, random)) evaluator.Run();
//   search.Play(search.Result(random).move);
//
// Not thread-safe.
class Search {
 public:
  // As Evaluator::Ask. Whether it answers at once has no effect on the result.
  using Ask = absl::FunctionRef<bool(const Position&, Opinion&)>;

  // `game` has a board, and outlives this.
  explicit Search(const Game& game);

  // Starts over from `position`, even in the middle of a search.
  void Reset(const Position& position);
  // Makes a legal move, between searches.
  void Play(Move move);
  const Position& position() const { return *root_; }
  const Tree& tree() const { return tree_; }

  // The game is not over. Without a network, Advance never asks.
  void Begin(const SearchOptions& options, bool has_network);
  // Works for a short while, and returns whether the search is over. Whatever it has asked must be
  // answered before the next call.
  bool Advance(Ask ask, Random& random);
  SearchResult Result(Random& random);

 private:
  // A simulation that waits for the network.
  struct Leaf {
    Path path;
    Opinion opinion;
    // Seat 0's payoff, if rollouts count.
    float rollout = 0;
  };

  // Once the root has priors: adds noise, and looks for a win in one.
  void Open(Random& random);
  float Exploration(const Node& node) const;
  uint32_t SelectAtRoot();
  // Walks to a leaf, and evaluates it or asks about it. False if it is already waiting.
  bool Simulate(Ask ask, Random& random);
  void Expand(Leaf& leaf, Ask ask, Random& random);
  void Absorb(const Leaf& leaf);
  // The index of the root's child to play, and the policy over its children.
  int Decide(Random& random, std::vector<float>& policy);

  std::span<Node> options() { return tree_.children(tree_[Tree::kRoot]); }
  bool gumbel() const { return options_.root == SearchOptions::Root::kGumbel; }

  const std::unique_ptr<Position> root_;
  const std::unique_ptr<Position> walker_;
  Tree tree_;
  SearchOptions options_;
  bool has_network_ = false;
  bool opened_ = false;
  int simulations_ = 0;
  // The root's, without noise; empty until it has been opened.
  std::vector<float> priors_;
  Halving halving_;

  // The first `waiting_` are pending, and `answered_` says whether the cache had them all.
  std::vector<Leaf> leaves_;
  int waiting_ = 0;
  bool answered_ = true;

  std::vector<Move> moves_;
  std::vector<float> numbers_;
};

}  // namespace rlserve
