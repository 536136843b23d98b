// Tic-tac-toe and Connect Four, against published counts and positions worked by hand.
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "envs/games/board.h"
#include "tests/envs/games/games.h"

namespace rlserve {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

struct Census {
  std::vector<int> positions;  // By ply.
  int64_t finished_games = 0;
};

Census Count(const Game& game, int plies) {
  struct Reached {
    std::unique_ptr<Position> position;
    int64_t ways = 0;
  };
  Census census = {{1}};
  absl::flat_hash_map<std::string, Reached> layer;
  layer[""] = {game.Start(), 1};
  std::string view(game.spec().spaces.observation.size(), 0);
  for (int ply = 0; ply < plies; ++ply) {
    for (const auto& [key, from] : std::exchange(layer, {})) {
      for (const Move move : Legal(game, *from.position)) {
        std::unique_ptr<Position> next = from.position->Clone();
        next->Play(move);
        if (next->mover() == kGameOver) census.finished_games += from.ways;
        next->Observe(0, {reinterpret_cast<uint8_t*>(view.data()), view.size()});
        Reached& to = layer[view];
        to = {std::move(next), to.ways + from.ways};
      }
    }
    census.positions.push_back(static_cast<int>(layer.size()));
  }
  return census;
}

TEST(TicTacToe, HasThePublishedNumbersOfGamesAndPositions) {
  const Census census = Count(*GameNamed("TicTacToe-v0"), 9);
  EXPECT_EQ(census.finished_games, 255'168);
  // 5,478 in all.
  EXPECT_THAT(census.positions, ElementsAre(1, 9, 72, 252, 756, 1260, 1520, 1140, 390, 78));
}

TEST(TicTacToe, ShowsThreatsAndDraws) {
  const auto game = GameNamed("TicTacToe-v0");
  const auto position = After(*game, {0, 3, 1, 4});
  EXPECT_EQ(position->ToString(), " X X 2\n O O 5\n 6 7 8\n");
  EXPECT_THAT(Cells(*game, *position, 0, LinePlanes::kOwnThreats), ElementsAre(2));
  EXPECT_THAT(Cells(*game, *position, 0, LinePlanes::kOtherThreats), ElementsAre(5));
  EXPECT_THAT(Cells(*game, *position, 1, LinePlanes::kOwnThreats), ElementsAre(5));
  EXPECT_THAT(Cells(*game, *position, 0, LinePlanes::kMovedFirst), SizeIs(9));
  EXPECT_THAT(Cells(*game, *position, 1, LinePlanes::kMovedFirst), IsEmpty());
  EXPECT_EQ(After(*game, {0, 3, 1, 4, 8, 5})->Payoff(1), 1);

  const auto drawn = After(*game, {0, 1, 2, 4, 3, 5, 7, 6, 8});
  EXPECT_EQ(drawn->mover(), kGameOver);
  EXPECT_EQ(drawn->Payoff(0), 0);
}

TEST(ConnectFour, HasThePublishedNumbersOfPositions) {
  EXPECT_THAT(Count(*GameNamed("ConnectFour-v0"), 8).positions,
              ElementsAre(1, 7, 49, 238, 1120, 4263, 16422, 54859, 184275));
}

TEST(ConnectFour, ShowsThreatsThatAreNotYetPlayable) {
  const auto game = GameNamed("ConnectFour-v0");
  const auto position = After(*game, {1, 1, 2, 2, 3, 3});
  EXPECT_THAT(position->ToString(),
              testing::EndsWith(" . O O O . . .\n . X X X . . .\n 0 1 2 3 4 5 6\n"));
  EXPECT_THAT(Cells(*game, *position, 0, LinePlanes::kOwnThreats), ElementsAre(35, 39));
  EXPECT_THAT(Cells(*game, *position, 0, LinePlanes::kOtherThreats), ElementsAre(28, 32));
  EXPECT_THAT(Cells(*game, *position, 0, Board::kPlayableCells),
              ElementsAre(22, 23, 24, 35, 39, 40, 41));
  position->Play(4);
  EXPECT_EQ(position->Payoff(0), 1);
}

TEST(ConnectFour, PlaysOutIntoEachOpenColumnAlike) {
  // X has three in column 0, and columns 5 and 6 are full: 1 game in 5 ends with the next move.
  const auto game = GameNamed("ConnectFour-v0");
  const auto start = After(*game, {5, 5, 5, 5, 5, 5, 6, 6, 6, 6, 6, 6, 0, 2, 0, 2, 0, 3});
  Random random(3);
  int ended_at_once = 0;
  for (int i = 0; i < 5000; ++i) {
    const auto position = start->Clone();
    position->PlayOut(random);
    ended_at_once += Cells(*game, *position, 0, Board::kOtherPieces).size() == 9;
  }
  EXPECT_NEAR(ended_at_once, 1000, 110);
}

}  // namespace
}  // namespace rlserve
