// What every registered game must do, checked along random games.
#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "tests/envs/games/games.h"

namespace rlserve {
namespace {

// An id and options.
using Variant = std::pair<std::string, std::string>;

std::vector<Variant> Variants() {
  std::vector<Variant> variants;
  for (const int size : {5, 7, 8, 10, 11, 19}) {
    variants.emplace_back("Go-v0", absl::StrCat(R"({"size": )", size, "}"));
  }
  variants.emplace_back("KuhnPoker-v0", R"({"players": 3})");
  variants.emplace_back("RockPaperScissors-v0", R"({"lizard_spock": true})");
  const EnvRegistry registry = BuiltinEnvs();
  for (const EnvType& type : registry.entries()) {
    if (type.make_game) variants.emplace_back(type.name, "{}");
  }
  return variants;
}

std::string NameOfTest(const testing::TestParamInfo<Variant>& info) {
  std::string name = info.param.first + info.param.second;
  std::erase_if(name, [](char c) { return !absl::ascii_isalnum(c); });
  return name;
}

class EveryGame : public testing::TestWithParam<Variant> {
 protected:
  // Shows `visit` every position of some games, the last ones included. Larger games are fewer.
  void Walk(const std::function<void(const Position&, const std::vector<Move>& moves)>& visit) {
    for (int work = 0; work < 60'000 && !HasFailure();) {
      const std::unique_ptr<Position> position = game_->Start();
      for (std::vector<Move> moves; !HasFailure(); work += spec_.moves + 20) {
        visit(*position, moves);
        if (position->mover() == kGameOver) break;
        const std::vector<Move> legal = Legal(*game_, *position);
        moves.push_back(legal[random_.Below(legal.size())]);
        position->Play(moves.back());
      }
    }
  }

  const std::shared_ptr<const Game> game_ = GameNamed(GetParam().first, GetParam().second);
  const GameSpec& spec_ = game_->spec();
  Random random_{1};
};

TEST_P(EveryGame, ListsTheMovesThatItAllowsAndEndsInTime) {
  EXPECT_EQ(spec_.id, GetParam().first);
  Walk([&](const Position& position, const std::vector<Move>& moves) {
    std::vector<Move> allowed;
    for (int move = -1; move <= spec_.room_for_moves(); ++move) {
      if (position.Allows(move)) allowed.push_back(move);
    }
    ASSERT_EQ(Legal(*game_, position), allowed);
    ASSERT_EQ(allowed.empty(), position.mover() == kGameOver);
    ASSERT_FALSE(position.Allows(int64_t{1} << 32));
    ASSERT_LE(moves.size(), spec_.max_length);
    if (!allowed.empty()) {
      ASSERT_TRUE(position.Allows(position.RandomMove(random_)));
    }
  });
}

TEST_P(EveryGame, CopiesAreWholeAndIndependent) {
  const std::unique_ptr<Position> copy = game_->Start();
  Walk([&](const Position& position, const std::vector<Move>&) {
    const std::vector<uint8_t> view = View(*game_, position, 0);
    copy->Assign(position);
    ASSERT_EQ(View(*game_, *copy, 0), view);
    ASSERT_EQ(View(*game_, *position.Clone(), 0), view);
    copy->PlayOut(random_);
    ASSERT_EQ(copy->mover(), kGameOver);
    ASSERT_EQ(View(*game_, position, 0), view);
  });
}

TEST_P(EveryGame, PlaysOutAsItsRandomMovesDo) {
  const int games = std::min(200'000 / spec_.max_length, 25'000);
  double difference = 0;
  double squares = 0;
  for (int i = 0; i < games; ++i) {
    const std::unique_ptr<Position> fast = game_->Start(), slow = game_->Start();
    fast->PlayOut(random_);
    while (slow->mover() != kGameOver) slow->Play(slow->RandomMove(random_));
    difference += fast->Payoff(0) - slow->Payoff(0);
    squares += std::pow(fast->Payoff(0) - slow->Payoff(0), 2);
  }
  EXPECT_LE(std::abs(difference), 4 * std::sqrt(squares));
}

TEST_P(EveryGame, NamesEachMoveDifferently) {
  std::set<std::string> names;
  for (Move move = 0; move < spec_.moves; ++move) names.insert(game_->MoveName(move));
  EXPECT_EQ(names.size(), spec_.moves);
}

TEST_P(EveryGame, FindsAWinningMoveIfThereIsOne) {
  if (!spec_.board) return;
  const std::unique_ptr<Position> next = game_->Start();
  Walk([&](const Position& position, const std::vector<Move>&) {
    if (position.mover() == kGameOver) {
      ASSERT_THAT(position.Payoff(0), testing::AnyOf(-1, 0, 1));
      ASSERT_EQ(position.Payoff(0), -position.Payoff(1));
      return;
    }
    std::set<Move> wins;
    for (const Move move : Legal(*game_, position)) {
      next->Assign(position);
      next->Play(move);
      if (next->mover() == kGameOver && next->Payoff(position.mover()) > 0) wins.insert(move);
    }
    const std::optional<Move> found = position.WinningMove();
    ASSERT_TRUE(found ? wins.contains(*found) : wins.empty()) << position.ToString();
  });
}

TEST_P(EveryGame, ShowsPiecesAndPlayableCellsInItsFirstPlanes) {
  if (!spec_.board) return;
  std::vector<int8_t> owners(spec_.board->cells());
  Walk([&](const Position& position, const std::vector<Move>&) {
    position.Owners(owners);
    for (const int seat : {0, 1}) {
      ASSERT_LE(std::ranges::max(View(*game_, position, seat)), 1);
      const std::vector<int> own = Cells(*game_, position, seat, Board::kOwnPieces);
      ASSERT_EQ(own, Cells(*game_, position, 1 - seat, Board::kOtherPieces));
      for (const int cell : own) ASSERT_EQ(owners[cell], 1 - 2 * seat);
    }
    std::vector<Move> playable, legal = Legal(*game_, position);
    for (const int cell :
         Cells(*game_, position, std::max(position.mover(), 0), Board::kPlayableCells)) {
      playable.push_back(spec_.board->cell_moves[cell]);
    }
    std::ranges::sort(playable);
    const Move last_on_board = std::ranges::max(spec_.board->cell_moves);
    std::erase_if(legal, [&](Move move) { return move > last_on_board; });
    ASSERT_EQ(playable, legal);
  });
}

TEST_P(EveryGame, ASymmetricGameHasSymmetricPlanes) {
  if (!spec_.board) return;
  const Board& board = *spec_.board;
  std::set<std::vector<uint16_t>> distinct;
  for (const Symmetry& symmetry : board.symmetries) distinct.insert(symmetry.cells);
  EXPECT_EQ(distinct.size(), board.symmetries.size());
  EXPECT_TRUE(std::ranges::is_sorted(board.symmetries[0].cells));

  std::vector<std::unique_ptr<Position>> images(board.symmetries.size());
  Walk([&](const Position& position, const std::vector<Move>& moves) {
    const int seat = static_cast<int>(random_.Below(2));
    const std::vector<uint8_t> view = View(*game_, position, seat);
    for (size_t i = 0; i < images.size(); ++i) {
      const Symmetry& symmetry = board.symmetries[i];
      if (moves.empty()) {
        images[i] = game_->Start();
      } else {
        ASSERT_TRUE(images[i]->Allows(symmetry.moves[moves.back()]));
        images[i]->Play(symmetry.moves[moves.back()]);
      }
      std::vector<uint8_t> expected(view.size());
      for (int cell = 0; cell < board.cells(); ++cell) {
        std::copy_n(&view[cell * board.planes], board.planes,
                    &expected[symmetry.cells[cell] * board.planes]);
      }
      ASSERT_EQ(View(*game_, *images[i], seat), expected) << position.ToString();
      if (position.mover() == kGameOver) {
        ASSERT_EQ(images[i]->Payoff(0), position.Payoff(0));
      }
    }
  });
}

INSTANTIATE_TEST_SUITE_P(, EveryGame, testing::ValuesIn(Variants()), NameOfTest);

TEST(MakeGame, GivesNullForOtherEnvironmentsAndErrorsForBadOptions) {
  EXPECT_EQ(GameNamed("CartPole-v1"), nullptr);
  EXPECT_EQ(GameNamed(""), nullptr);
  EXPECT_NE(GameNamed("Go-v0", R"({"agent": "missing", "max_episode_steps": 5})"), nullptr);
  const auto make = [](const char* options) {
    return MakeGame(BuiltinEnvs(), ConfigOf("Go-v0", options));
  };
  constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
  EXPECT_THAT(make(R"({"size": 20})"), Fails(kInvalid, "Go-v0: size"));
  EXPECT_THAT(make(R"({"kommi": 1})"), Fails(kInvalid, "'komi'?"));
  EXPECT_THAT(make(R"({"oponent": "search"})"), Fails(kInvalid, "'opponent'?"));
}

}  // namespace
}  // namespace rlserve
