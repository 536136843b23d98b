// Go, against positions worked by hand and a slow, obvious twin.
#include <algorithm>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/envs/games/games.h"

namespace rlserve {
namespace {

using testing::ElementsAre;

constexpr int kBarredByKo = 6;

std::shared_ptr<const Game> Go(int size, double komi) {
  return GameNamed("Go-v0", absl::StrCat(R"({"size": )", size, R"(, "komi": )", komi, "}"));
}

Move Named(const Game& game, absl::string_view name) {
  Move move = 0;
  while (move < game.spec().moves - 1 && game.MoveName(move) != name) ++move;
  EXPECT_EQ(game.MoveName(move), name);
  return move;
}

std::unique_ptr<Position> Played(const Game& game, absl::string_view names) {
  std::vector<Move> moves;
  for (const auto name : absl::StrSplit(names, ' ')) moves.push_back(Named(game, name));
  return After(game, moves);
}

TEST(Go, NamesAndDrawsPointsAsGoProgramsDo) {
  const auto game = GameNamed("Go-v0");
  EXPECT_EQ(game->MoveName(0), "A9");
  EXPECT_EQ(game->MoveName(80), "J1");
  EXPECT_EQ(game->MoveName(81), "pass");
  EXPECT_EQ(Played(*Go(5, 0), "A5 E2")->ToString(),
            "5 X . . . .\n4 . . . . .\n3 . . . . .\n2 . . . . O\n1 . . . . .\n  A B C D E\n");
}

TEST(Go, AKoCanBeRetakenOnlyAfterTheBoardHasChanged) {
  const auto game = Go(5, 0);
  // Black's C3 takes B3.
  const std::string ko = "B4 C4 A3 D3 B2 C2 pass B3 C3";
  const Move retake = Named(*game, "B3");
  EXPECT_FALSE(Played(*game, ko)->Allows(retake));
  EXPECT_THAT(Cells(*game, *Played(*game, ko), 1, kBarredByKo), ElementsAre(retake));
  EXPECT_TRUE(Played(*game, ko + " E5 E1")->Allows(retake));
  EXPECT_TRUE(Played(*game, ko + " E5 pass")->Allows(retake));
}

TEST(Go, NoMoveBringsBackAnEarlierPositionWhoeverWasToMove) {
  // Sending two and returning one: Black's C1 makes two stones, White's A1 takes them, and Black
  // would take A1 at B1, which leaves the board as it was before C1.
  const auto game = Go(5, 0);
  const auto position = Played(*game, "A2 B2 B1 C2 pass D1 C1 A1");
  EXPECT_THAT(position->ToString(), testing::HasSubstr("2 X O O . .\n1 O . . O .\n"));
  EXPECT_FALSE(position->Allows(Named(*game, "B1")));
  EXPECT_TRUE(position->Allows(Named(*game, "C1")));
}

TEST(Go, ForbidsSuicideUnlessTheMoveCaptures) {
  const auto game = Go(5, 0);
  const Move corner = Named(*game, "A1");
  EXPECT_FALSE(Played(*game, "A2 pass B1")->Allows(corner));
  EXPECT_FALSE(Played(*game, "A2 B1 B2 pass C1")->Allows(corner));
  EXPECT_TRUE(Played(*game, "A2 A3 B1 B2 pass")->Allows(corner));
}

TEST(Go, CountsTheSharedLibertiesOfASekiForNobody) {
  // 5 . X X X .   Neither side gains by filling A5 or E5.
  // 4 O O O O O
  // 3 X X X X X
  const std::string moves = "B5 A4 C5 B4 D5 C4 A3 D4 B3 E4 C3 pass D3 pass E3 pass pass";
  const auto game = Go(5, 0);
  std::vector<int8_t> owners(25);
  Played(*game, moves)->Owners(owners);
  EXPECT_THAT(std::vector(owners.begin(), owners.begin() + 10),
              ElementsAre(0, 1, 1, 1, 0, -1, -1, -1, -1, -1));
  // Black has 8 stones and 10 points, and White 5 stones.
  EXPECT_EQ(Played(*Go(5, 12.5), moves)->Payoff(0), 1);
  EXPECT_EQ(Played(*Go(5, 13), moves)->Payoff(0), 0);
  EXPECT_EQ(Played(*Go(5, 13.5), moves)->Payoff(0), -1);
}

TEST(Go, HasAKomiOfNineOnlyOnTheBoardOfSeven) {
  // Straight walls leave Black 28 points to 21.
  const auto seven = GameNamed("Go-v0", R"({"size": 7})");
  const std::string walls = "D1 E1 D2 E2 D3 E3 D4 E4 D5 E5 D6 E6";
  // 29 points to 20, with the walls bent at the top.
  EXPECT_EQ(Played(*seven, walls + " D7 F7 E7 pass pass")->Payoff(0), 0);
  EXPECT_EQ(Played(*seven, walls + " D7 E7 pass pass")->Payoff(0), -1);
  // Stones on an open board count one each.
  const auto nine = GameNamed("Go-v0");
  const std::string lead = "A1 J9 A2 pass A3 pass A4 pass A5 pass A6 pass A7 pass A8 pass";
  EXPECT_EQ(Played(*nine, lead + " pass")->Payoff(0), -1);
  EXPECT_EQ(Played(*nine, lead + " A9 pass pass")->Payoff(0), 1);
}

TEST(Go, RandomPlayFillsFalseEyesButNotRealOnes) {
  // A1 is an eye. E5 is a false one, since White has D4.
  const auto game = Go(5, 0);
  const auto position = Played(*game, "A2 pass B1 pass D5 pass E4 D4");
  Random random(1);
  std::set<std::string> chosen;
  for (int i = 0; i < 500; ++i) chosen.insert(game->MoveName(position->RandomMove(random)));
  EXPECT_EQ(chosen.size(), 19);
  EXPECT_FALSE(chosen.contains("A1") || chosen.contains("pass"));
}

// The rules over a string of 'X', 'O' and '.'.
struct SlowGo {
  struct Region {
    std::set<int> points;
    std::set<int> border;
  };

  Region RegionAt(const std::string& on, int point) const {
    Region region = {{point}};
    for (std::vector<int> open = {point}; !open.empty();) {
      const int at = open.back();
      open.pop_back();
      for (const int next : {at - size, at + size, at % size > 0 ? at - 1 : -1,
                             at % size < size - 1 ? at + 1 : -1}) {
        if (next < 0 || next >= size * size) continue;
        if (on[next] != on[point]) {
          region.border.insert(next);
        } else if (region.points.insert(next).second) {
          open.push_back(next);
        }
      }
    }
    return region;
  }

  int Touches(const std::string& on, int point, char kind) const {
    const std::set<int> border = RegionAt(on, point).border;
    return static_cast<int>(std::ranges::count(border, kind, [&](int at) { return on[at]; }));
  }

  std::string With(int point, int seat) const {
    std::string next = board;
    next[point] = "XO"[seat];
    for (const int at : RegionAt(next, point).border) {
      if (next[at] != "OX"[seat] || Touches(next, at, '.') > 0) continue;
      for (const int taken : RegionAt(next, at).points) next[taken] = '.';
    }
    return next;
  }

  std::vector<uint8_t> View(int seat, int last_move) const {
    const char own = "XO"[seat], other = "OX"[seat];
    std::vector<uint8_t> view;
    for (int point = 0; point < size * size; ++point) {
      const bool empty = board[point] == '.';
      const int liberties = empty ? 0 : Touches(board, point, '.');
      const std::string next = empty ? With(point, seat) : "";
      const int liberties_after = empty ? Touches(next, point, '.') : 0;
      const bool legal = liberties_after > 0 && !seen.contains(next);
      const bool mine = empty && Touches(board, point, own);
      const bool theirs = empty && Touches(board, point, other);
      view.insert(view.end(), {board[point] == own, board[point] == other, legal, liberties == 1,
                               liberties == 2, liberties == 3, liberties_after > 0 && !legal,
                               last_move == point, last_move == size * size, seat == 1,
                               legal && liberties_after == 1, mine && !theirs, theirs && !mine});
    }
    return view;
  }

  int size;
  std::string board = std::string(size * size, '.');
  std::set<std::string> seen = {board};
};

TEST(Go, ShowsWhatASlowTwinDoes) {
  Random random(5);
  int barred = 0, capped = 0;
  // Each size takes another number of words.
  for (const auto& [size, games] : {std::pair(5, 40), {8, 2}, {11, 1}}) {
    const auto game = Go(size, 0);
    for (int i = 0; i < games; ++i) {
      SlowGo twin = {size};
      const auto position = game->Start();
      int length = 0;
      for (int last_move = -1; position->mover() != kGameOver; ++length) {
        // The twin is too slow for large empty regions.
        if (size == 5 || (length > size * size / 2 && length % 3 == 0)) {
          const int seat = position->mover() ^ (random.Below(4) == 0);
          ASSERT_EQ(View(*game, *position, seat), twin.View(seat, last_move))
              << position->ToString();
          barred += !Cells(*game, *position, seat, kBarredByKo).empty();
        }
        last_move = position->RandomMove(random);
        if (last_move < size * size) {
          twin.seen.insert(twin.board = twin.With(last_move, position->mover()));
        }
        position->Play(last_move);
      }
      capped += length == 2 * size * size;
    }
  }
  EXPECT_GT(barred, 10);
  EXPECT_GT(capped, 0);
}

}  // namespace
}  // namespace rlserve
