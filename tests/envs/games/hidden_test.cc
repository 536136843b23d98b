// The games with hidden information. tests/long compares all their positions with OpenSpiel's.
#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "rlserve/v1/picture.pb.h"
#include "tests/envs/games/games.h"

namespace rlserve {
namespace {

using testing::ElementsAre;

std::vector<double> Payoffs(const Game& game, const std::vector<Move>& moves) {
  const auto position = After(game, moves);
  std::vector<double> payoffs;
  for (int seat = 0; seat < game.spec().seats && position->mover() == kGameOver; ++seat) {
    payoffs.push_back(position->Payoff(seat));
  }
  return payoffs;
}

TEST(RockPaperScissors, HasTenWaysToWinWithLizardAndSpock) {
  const auto game = GameNamed("RockPaperScissors-v0", R"({"lizard_spock": true})");
  std::set<std::string> wins;
  for (Move first = 0; first < 5; ++first) {
    for (Move second = 0; second < 5; ++second) {
      const std::vector<double> payoffs = Payoffs(*game, {first, second});
      EXPECT_EQ(payoffs[1], Payoffs(*game, {second, first})[0]);
      if (payoffs[0] == 1) wins.insert(game->MoveName(first) + ">" + game->MoveName(second));
    }
  }
  EXPECT_THAT(wins, ElementsAre("lizard>paper", "lizard>spock", "paper>rock", "paper>spock",
                                "rock>lizard", "rock>scissors", "scissors>lizard", "scissors>paper",
                                "spock>rock", "spock>scissors"));
}

TEST(KuhnPoker, GivesThePotToTheBestCardThatStayedIn) {
  const auto game = GameNamed("KuhnPoker-v0", R"({"players": 3})");
  EXPECT_THAT(Payoffs(*game, {3, 0, 1, 0, 0, 0}), ElementsAre(2, -1, -1));
  EXPECT_THAT(Payoffs(*game, {3, 0, 1, 0, 1, 1}), ElementsAre());
  EXPECT_THAT(Payoffs(*game, {3, 0, 1, 0, 1, 1, 0}), ElementsAre(-1, -2, 3));
  EXPECT_FALSE(After(*game, {3})->Allows(3));
}

TEST(LeducPoker, PaysPairsThenRanksAndCapsTheRaises) {
  const auto game = GameNamed("LeducPoker-v0");
  EXPECT_THAT(Payoffs(*game, {0, 4, 2, 2, 1, 1, 1, 2, 2, 1}), ElementsAre(13, -13));
  EXPECT_THAT(Payoffs(*game, {0, 4, 1, 1, 2, 1, 1}), ElementsAre(-1, 1));
  EXPECT_THAT(Payoffs(*game, {4, 5, 2, 1, 0, 1, 1}), ElementsAre(0, 0));
  EXPECT_THAT(Payoffs(*game, {4, 0, 2, 2, 0}), ElementsAre(-3, 3));
  EXPECT_THAT(Legal(*game, *After(*game, {0, 4})), ElementsAre(1, 2));
  EXPECT_THAT(Legal(*game, *After(*game, {0, 4, 2, 2})), ElementsAre(0, 1));
  EXPECT_EQ(After(*game, {0, 4, 2, 1, 3, 2})->ToString(1),
            "Seat 0  ?   stake 7   raise / raise\n"
            "You     Ks  stake 3   call /\n"
            "Public  Qh\n");
}

// In each of these games, a seat's secret is the move with its number.
class Secrecy : public testing::TestWithParam<std::pair<const char*, const char*>> {
 protected:
  std::string KnownTo(int seat, std::vector<Move> moves, bool over) const {
    const bool revealed = over && game_->spec().chance_moves == 0;
    for (int owner = 0; owner < std::min<int>(game_->spec().seats, std::ssize(moves)); ++owner) {
      if (owner != seat && !revealed) moves[owner] = 99;
    }
    return absl::StrCat(seat, ":", absl::StrJoin(moves, ","));
  }

  std::string ShownTo(int seat, const Position& position) const {
    if (seat == kOnlooker) return position.ToString();
    return absl::StrCat(absl::StrJoin(View(*game_, position, seat), ""), position.mover(),
                        position.mover() == seat ? absl::StrJoin(Legal(*game_, position), "") : "",
                        position.ToString(seat),
                        PictureToProto(position.Draw(seat)).SerializeAsString());
  }

  void Visit(std::vector<Move> moves) {
    const auto position = After(*game_, moves);
    for (int seat = -1; seat < game_->spec().seats; ++seat) {
      const int viewer = seat < 0 ? kOnlooker : seat;
      const std::string known = KnownTo(viewer, moves, position->mover() == kGameOver);
      const std::string shown = ShownTo(viewer, *position);
      const auto [first, is_new] = shown_.try_emplace(known, shown);
      comparisons_ += !is_new;
      ASSERT_TRUE(first->second == shown) << known;
    }
    for (const Move move : Legal(*game_, *position)) {
      moves.push_back(move);
      ASSERT_NO_FATAL_FAILURE(Visit(moves));
      moves.pop_back();
    }
  }

  const std::shared_ptr<const Game> game_ = GameNamed(GetParam().first, GetParam().second);
  std::map<std::string, std::string> shown_;
  int comparisons_ = 0;
};

TEST_P(Secrecy, PositionsThatDifferOnlyInOthersSecretsLookTheSame) {
  EXPECT_TRUE(game_->spec().hidden);
  Visit({});
  EXPECT_GT(comparisons_, 3);
}

INSTANTIATE_TEST_SUITE_P(, Secrecy,
                         testing::Values(std::pair("RockPaperScissors-v0", "{}"),
                                         std::pair("KuhnPoker-v0", "{}"),
                                         std::pair("KuhnPoker-v0", R"({"players": 3})"),
                                         std::pair("LeducPoker-v0", "{}")));

}  // namespace
}  // namespace rlserve
