#include "agents/search/search.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "agents/search/priors.h"

namespace rlserve {
namespace {

// AlphaZero's noise: its weight, and its concentration summed over the legal moves.
constexpr float kNoiseWeight = 0.25F;
constexpr double kNoiseConcentration = 10;
// Gumbel's policy is the priors times a factor, so in self-play it would sharpen from version to
// version until only one move was ever tried. Flattening the root's priors holds it back.
constexpr float kRootTemperature = 1.4F;
// With so many simulations for each move of the root, and no noise to do it, every one is tried
// once: a network's value often shows what its priors overlooked.
constexpr int kSimulationsToTryAll = 5;
// An estimate must promise this much to be preferred to a proven draw.
constexpr float kDrawPremium = 0.1F;
constexpr size_t kMaxReservedNodes = 1 << 24;
// Advance returns after so many simulations even if it needs nothing, so that it can be cancelled.
constexpr int kSimulationsPerTurn = 256;

}  // namespace

Search::Search(const Game& game)
    : root_(game.Start()), walker_(game.Start()), moves_(game.spec().moves) {}

void Search::Reset(const Position& position) {
  root_->Assign(position);
  tree_.Clear();
  priors_.clear();
  waiting_ = 0;
}

void Search::Play(Move move) {
  root_->Play(move);
  tree_.Descend(move);
  priors_.clear();
}

void Search::Begin(const SearchOptions& options, bool has_network) {
  options_ = options;
  has_network_ = has_network;
  opened_ = false;
  simulations_ = 0;
  leaves_.resize(options.pending_leaves);
  tree_.Reserve(std::min((options.simulations + size_t{2}) * moves_.size(), kMaxReservedNodes));
  // The bare network must not profit from an earlier search.
  if (options.simulations == 0) Reset(*root_->Clone());
}

bool Search::Advance(Ask ask, Random& random) {
  for (const int pause = simulations_ + kSimulationsPerTurn; simulations_ < pause;) {
    for (const Leaf& leaf : std::span(leaves_).first(waiting_)) Absorb(leaf);
    waiting_ = 0;
    answered_ = true;
    if (!tree_[Tree::kRoot].expanded()) {
      walker_->Assign(*root_);
      leaves_[0].path.assign(1, Tree::kRoot);
      Expand(leaves_[0], ask, random);
    } else {
      if (!opened_) Open(random);
      const auto over = [&] {
        return simulations_ >= options_.simulations || tree_[Tree::kRoot].proven;
      };
      if (over()) return true;
      // Pending leaves distort a young tree most, so there are fewer of them at first.
      const int room = std::min(options_.pending_leaves, 3 + tree_[Tree::kRoot].visits);
      for (int tries = 0; tries < room && !over(); ++tries) {
        if (gumbel() && halving_.round_over() && waiting_ > 0) break;
        if (!Simulate(ask, random)) break;
        ++simulations_;
      }
    }
    if (!answered_) return false;
  }
  return false;
}

void Search::Open(Random& random) {
  opened_ = true;
  const std::span<Node> moves = options();
  const auto count = static_cast<int>(moves.size());
  if (priors_.empty()) {
    for (const Node& move : moves) priors_.push_back(move.prior);
  }
  numbers_ = priors_;
  if (options_.noise && gumbel()) {
    for (float& number : numbers_) number = std::log(number) / kRootTemperature;
    Softmax(numbers_);
  } else if (options_.noise) {
    DrawDirichlet(kNoiseConcentration / count, random, numbers_);
    for (int i = 0; i < count; ++i) numbers_[i] = MixNoise(priors_[i], numbers_[i], kNoiseWeight);
  }
  for (int i = 0; i < count; ++i) moves[i].prior = numbers_[i];
  const float sign = SignOf(root_->mover());
  if (gumbel()) halving_.Begin(count, sign, options_.simulations, options_.noise, random);

  const std::optional<Move> win = options_.simulations > 0 ? root_->WinningMove() : std::nullopt;
  if (!win) return;
  const auto index = std::ranges::find(moves, *win, &Node::move) - moves.begin();
  moves[index].proven = true;
  moves[index].value = sign;
  tree_.Back({Tree::kRoot, tree_[Tree::kRoot].first_child + static_cast<uint32_t>(index)}, sign);
}

float Search::Exploration(const Node& node) const {
  // A network's priors are sharp, whereas equal ones spread the bonus too thin for noisy rollouts.
  const float spread = has_network_ ? 1 : std::sqrt(static_cast<float>(node.child_count));
  return spread * static_cast<float>(options_.exploration);
}

uint32_t Search::SelectAtRoot() {
  const Node& root = tree_[Tree::kRoot];
  if (gumbel()) return root.first_child + halving_.Next(options());
  if (!options_.noise && options_.simulations >= kSimulationsToTryAll * root.child_count) {
    const std::span<Node> moves = options();
    const auto untried =
        std::ranges::find_if(moves, [](auto& it) { return it.visits + it.pending == 0; });
    if (untried != moves.end()) return root.first_child + (untried - moves.begin());
  }
  return tree_.Select(root, Exploration(root));
}

bool Search::Simulate(Ask ask, Random& random) {
  Leaf& leaf = leaves_[waiting_];
  leaf.path.assign(1, Tree::kRoot);
  walker_->Assign(*root_);
  Node* node = &tree_[Tree::kRoot];
  do {
    const uint32_t index =
        leaf.path.size() == 1 ? SelectAtRoot() : tree_.Select(*node, Exploration(*node));
    leaf.path.push_back(index);
    node = &tree_[index];
    walker_->Play(node->move);
  } while (node->visits > 0 && !node->proven);

  if (node->visits == 0) {
    if (node->pending > 0) return false;
    if (const int mover = walker_->mover(); mover == kGameOver) {
      node->value = static_cast<float>(walker_->Payoff(0));
    } else if (walker_->WinningMove()) {
      node->value = SignOf(mover);
    } else {
      Expand(leaf, ask, random);
      return true;
    }
    node->proven = true;
  }
  tree_.Back(leaf.path, node->value);
  return true;
}

void Search::Expand(Leaf& leaf, Ask ask, Random& random) {
  const std::span<Move> moves = walker_->LegalMoves(moves_);
  if (has_network_) {
    answered_ &= ask(*walker_, leaf.opinion);
  } else {
    // Equal priors leave the order to break ties, which must not always favour the first move.
    std::ranges::rotate(moves, moves.begin() + random.Below(moves.size()));
  }
  tree_.Expand(leaf.path.back(), walker_->mover(), moves);
  if (!has_network_ || options_.rollout_weight > 0) {
    walker_->PlayOut(random);
    leaf.rollout = static_cast<float>(walker_->Payoff(0));
  }
  if (!has_network_) return tree_.Back(leaf.path, leaf.rollout);
  for (const uint32_t index : leaf.path) ++tree_[index].pending;
  ++waiting_;
}

void Search::Absorb(const Leaf& leaf) {
  for (const uint32_t index : leaf.path) --tree_[index].pending;
  const Node& node = tree_[leaf.path.back()];
  const std::span<Node> moves = tree_.children(node);
  numbers_.clear();
  for (const Node& move : moves) numbers_.push_back(leaf.opinion[move.move]);
  Softmax(numbers_);
  for (size_t i = 0; i < moves.size(); ++i) moves[i].prior = numbers_[i];
  const float estimate = SignOf(node.mover) * ValueOfLogit(leaf.opinion.back());
  const auto weight = static_cast<float>(options_.rollout_weight);
  tree_.Back(leaf.path, (1 - weight) * estimate + weight * leaf.rollout);
}

int Search::Decide(Random& random, std::vector<float>& policy) {
  const Node& root = tree_[Tree::kRoot];
  const std::span<const Node> moves = options();
  const float sign = SignOf(root.mover);
  policy = priors_;
  if (options_.simulations == 0 && !has_network_)
    return static_cast<int>(random.Below(moves.size()));
  if (gumbel() && !root.proven && options_.simulations > 0) {
    ImproveLogits(moves, sign, policy);
    Softmax(policy);
    return halving_.Best(moves);
  }
  // No move is played that seems worse than what is proven. Of lost moves, the most visited took
  // longest to refute. The prior only breaks ties.
  const auto sound = [&](const Node& move) {
    if (root.proven) return move.Proves(sign * root.value, sign);
    return root.can_draw ? move.Proves(0, sign) || sign * move.value > kDrawPremium : !move.proven;
  };
  float sum = 0;
  for (size_t i = 0; i < moves.size(); ++i) {
    sum += policy[i] =
        sound(moves[i]) ? static_cast<float>(moves[i].visits) + 1e-3F * priors_[i] : 0;
  }
  for (float& share : policy) share /= sum;
  return static_cast<int>(std::ranges::max_element(policy) - policy.begin());
}

SearchResult Search::Result(Random& random) {
  const Node& root = tree_[Tree::kRoot];
  const std::span<const Node> moves = options();
  const int chosen = Decide(random, numbers_);
  SearchResult result{.move = moves[chosen].move,
                      .proven = root.proven,
                      .visit_counts = std::vector<int32_t>(moves_.size()),
                      .priors = std::vector<float>(moves_.size()),
                      .policy = std::vector<float>(moves_.size())};
  // The root's own mean also counts the moves that were tried only to be ruled out.
  double value = 0;
  double weight = 0;
  for (size_t i = 0; i < moves.size(); ++i) {
    result.visit_counts[moves[i].move] = moves[i].visits;
    result.priors[moves[i].move] = priors_[i];
    result.policy[moves[i].move] = numbers_[i];
    if (moves[i].visits == 0) continue;
    value += double{numbers_[i]} * moves[i].value;
    weight += numbers_[i];
  }
  value = root.proven || weight < 1e-6 ? root.value : value / weight;
  // Adding 0 turns minus zero into zero.
  result.value = SignOf(root.mover) * std::clamp(value, -1.0, 1.0) + 0.0;
  return result;
}

}  // namespace rlserve
