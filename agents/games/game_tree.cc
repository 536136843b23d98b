#include "agents/games/game_tree.h"

#include <algorithm>
#include <map>
#include <memory>
#include <span>
#include <utility>

#include "core/status.h"

namespace rlserve {
namespace {

std::vector<Move> LegalMoves(const GameSpec& game, const Position& position) {
  std::vector<Move> moves(game.room_for_moves());
  moves.resize(position.LegalMoves(moves).size());
  return moves;
}

std::unique_ptr<Position> After(const Position& position, Move move) {
  std::unique_ptr<Position> next = position.Clone();
  next->Play(move);
  return next;
}

// Takes the positions from here on out of `allowed`, and stops when that is spent.
bool Fits(const GameSpec& game, const Position& position, int& allowed) {
  const std::vector<Move> moves = LegalMoves(game, position);
  // Counting them before they are visited ends the walk early in a wide game.
  allowed -= static_cast<int>(moves.size());
  return allowed >= 0 && std::ranges::all_of(moves, [&](Move move) {
           return Fits(game, *After(position, move), allowed);
         });
}

class Walk {
 public:
  explicit Walk(const GameSpec& game)
      : game_(game),
        tree_{.seats = game.seats,
              .moves = game.moves,
              .views = Batch(game.spaces.observation),
              .masks = {.width = game.moves}},
        last_choices_(game.seats, GameTree::kNoChoice) {}

  absl::Status Visit(const Position& position, double chance) {
    const int mover = position.mover();
    if (mover == kGameOver) {
      AddEnding(position, chance);
      return absl::OkStatus();
    }
    const std::vector<Move> moves = LegalMoves(game_, position);
    if (mover == kChance) {
      for (const Move move : moves) {
        RETURN_IF_ERROR(Visit(*After(position, move), chance / static_cast<double>(moves.size())));
      }
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const int state, FindState(position, moves));
    for (const Move move : moves) {
      last_choices_[mover] = state * game_.moves + move;
      RETURN_IF_ERROR(Visit(*After(position, move), chance));
    }
    last_choices_[mover] = tree_.states[state].previous;
    return absl::OkStatus();
  }

  GameTree Take() { return std::move(tree_); }

 private:
  void AddEnding(const Position& position, double chance) {
    tree_.chances.push_back(chance);
    for (int seat = 0; seat < game_.seats; ++seat) {
      tree_.last_choices.push_back(last_choices_[seat]);
      tree_.payoffs.push_back(position.Payoff(seat));
    }
  }

  // Adds it if it is new.
  absl::StatusOr<int> FindState(const Position& position, std::span<const Move> moves) {
    const int seat = position.mover();
    std::vector<uint8_t> view(game_.spaces.observation.size());
    position.Observe(seat, view);
    Flags legal(game_.moves);
    for (const Move move : moves) legal[move] = 1;

    const auto [entry, is_new] = numbers_.try_emplace({seat, view}, tree_.state_count());
    const int state = entry->second;
    if (is_new) {
      tree_.states.push_back({seat, last_choices_[seat]});
      tree_.views.Resize(state + 1);
      std::ranges::copy(view, tree_.views.leaf<uint8_t>().last(view.size()).begin());
      tree_.masks.legal.insert(tree_.masks.legal.end(), legal.begin(), legal.end());
    } else if (tree_.states[state].previous != last_choices_[seat]) {
      return Invalid("the views of ", game_.id, " lack perfect recall");
    } else if (!std::ranges::equal(tree_.masks.row(state), legal)) {
      return Invalid("the legal moves of ", game_.id, " depend on what their seat cannot see");
    }
    return state;
  }

  const GameSpec& game_;
  GameTree tree_;
  std::vector<int32_t> last_choices_;
  std::map<std::pair<int, std::vector<uint8_t>>, int> numbers_;
};

}  // namespace

absl::StatusOr<GameTree> GameTree::Of(const Game& game) {
  const std::unique_ptr<Position> start = game.Start();
  if (int allowed = kMaxPositions - 1; !Fits(game.spec(), *start, allowed)) {
    return TooLarge(game.spec().id, " has more than ", kMaxPositions,
                    " positions, which is too many to go through");
  }
  Walk walk(game.spec());
  RETURN_IF_ERROR(walk.Visit(*start, 1));
  return walk.Take();
}

}  // namespace rlserve
