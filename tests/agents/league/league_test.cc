#include <algorithm>
#include <set>

#include "agents/games/exploitability.h"
#include "agents/league/league_learner.h"
#include "agents/registry.h"
#include "core/archive.h"
#include "core/team.h"
#include "tests/agents/learners.h"
#include "tests/envs/games/games.h"

namespace rlserve {
namespace {

using ::absl::StatusCode;

// For a run of a second.
constexpr char kSmall[] = R"({
  "games_per_round": 256, "hidden": [32], "max_versions": 12,
  "learning_rate": 0.01, "entropy": 0.08, "magnet": 0.2
})";
constexpr char kPlainSelfPlay[] = R"({
  "games_per_round": 256, "hidden": [32], "entropy": 0, "magnet": 0, "averaging": 0,
  "self_play": 1, "main_agents": 1, "main_exploiters": 0, "league_exploiters": 0, "max_versions": 1
})";

bool Never() { return false; }

class Subject {
 public:
  Subject(std::shared_ptr<const Game> game, const std::string& json, Team* team = nullptr)
      : game_(std::move(game)) {
    learner_ = Must(MakeLearner("league", {game_->spec().spaces, team, nullptr, game_},
                                {R"({"seed": 0})", json}));
  }

  Learner& learner() { return *learner_; }
  LeagueLearner& league() { return dynamic_cast<LeagueLearner&>(*learner_); }
  std::string bytes() { return SaveToBytes(*learner_); }

  void Play(int rounds) {
    for (int round = 0; round < rounds; ++round) Must(league().PlayRound(Never));
  }
  void CatchUp() {
    while (league().update_due()) ASSERT_OK(league().Update());
  }

  double statistic(const std::string& name) const { return StatisticOf(*learner_, name); }
  double exploitability() const {
    const GameTree tree = Must(GameTree::Of(*game_));
    return Exploitability(tree, ProfileOf(tree, learner_->policy(), /*greedy=*/true).value());
  }
  Estimates After(const std::vector<Move>& moves, bool greedy = false) const {
    const std::unique_ptr<Position> position = rlserve::After(*game_, moves);
    Batch view(game_->spec().spaces.observation, 1);
    position->Observe(position->mover(), view.leaf<uint8_t>());
    Masks masks{game_->spec().moves, Flags(game_->spec().moves)};
    for (const Move move : Legal(*game_, *position)) masks.legal[move] = 1;
    return learner_->policy().Estimate({view, masks, greedy});
  }

  // What a worker would send for so many games of each member.
  std::vector<GameRecord> WorkersGames(int games) {
    const Lineup lineup = Must(Lineup::FromBytes(game_, league().lineup().ToBytes()));
    std::vector<GameRecord> records;
    Court court(*lineup.network);
    for (int member = 0; member < lineup.bouts.size(); ++member) {
      court.Begin(lineup.bouts[member].weights);
      court.Play(lineup.bouts[member].opponent_weights, games, random_,
                 [&](const PlayedGame& game) { records.push_back(lineup.Record(member, game)); });
    }
    return records;
  }

 private:
  const std::shared_ptr<const Game> game_;
  std::unique_ptr<Learner> learner_;
  Random random_;
};

TEST(LeagueTraining, SettlesWherePlainSelfPlayGoesRound) {
  const auto game = GameNamed("RockPaperScissors-v0");
  Subject league(game, kSmall), plain(game, kPlainSelfPlay);
  std::set<int> favourites;
  double worst = 0;
  for (int look = 0; look < 40; ++look) {
    league.Play(25);
    plain.Play(100);
    const std::vector<double> probabilities = plain.After({}).probabilities;
    favourites.insert(std::ranges::max_element(probabilities) - probabilities.begin());
    if (look >= 20) worst = std::max(worst, plain.exploitability());
  }
  EXPECT_LT(league.exploitability(), 0.02);
  EXPECT_GT(worst, 0.2);
  EXPECT_EQ(favourites.size(), 3);
}

TEST(LeagueTraining, NearsTheEquilibriumOfKuhnPokerForTwoOrThree) {
  for (const char* options : {"{}", R"({"players": 3})"}) {
    Subject subject(GameNamed("KuhnPoker-v0", options), kSmall);
    EXPECT_GT(subject.exploitability(), 0.4);
    subject.Play(1500);
    EXPECT_LT(subject.exploitability(), 0.05) << options;
  }
}

TEST(LeagueTraining, LearnsABoardGameAndPlaysItsLikeliestMoveIfGreedy) {
  Subject subject(GameNamed("TicTacToe-v0"),
                  R"({"games_per_round": 64, "hidden": [64], "max_versions": 8})");
  subject.Play(400);
  const Standings standings = subject.league().standings();
  Tally against_random;
  for (int place = 0; place < standings.versions().size(); ++place) {
    if (standings.versions()[place].share > 0) against_random += standings.tally(place, 0);
  }
  EXPECT_GT(against_random.mean(), 0.4);
  EXPECT_EQ(std::ranges::max(subject.After({0, 4}, true).probabilities), 1);
  EXPECT_LT(std::ranges::max(subject.After({0, 4}, false).probabilities), 1);
}

TEST(LeagueTraining, IsTheSameOnAnyThreadsAndAcrossASave) {
  const auto game = GameNamed("LeducPoker-v0");
  Team team(2);
  Subject whole(game, kSmall), first(game, kSmall, &team), second(game, kSmall, &team);
  for (Subject* subject : {&whole, &first}) {
    subject->Play(20);
    for (GameRecord& record : subject->WorkersGames(300)) subject->league().Add(std::move(record));
    subject->league().Add({.moves = {0, 2, 2, 0}});
  }
  ASSERT_OK(LoadFromBytes(first.bytes(), second.learner()));
  EXPECT_EQ(second.After({0, 2}).probabilities, first.After({0, 2}).probabilities);
  for (Subject* subject : {&whole, &second}) {
    subject->CatchUp();
    subject->Play(20);
  }
  EXPECT_TRUE(second.bytes() == whole.bytes());
  EXPECT_EQ(second.After({0, 2}).probabilities, whole.After({0, 2}).probabilities);
}

TEST(LeagueTraining, LeavesAFrozenPolicyAloneWhichAnotherCanRead) {
  const auto game = GameNamed("KuhnPoker-v0");
  const GameTree tree = Must(GameTree::Of(*game));
  Subject subject(game, kSmall);
  subject.Play(20);
  const std::unique_ptr<Policy> frozen = subject.learner().Freeze();
  const auto profile = ProfileOf(tree, *frozen, false);
  subject.Play(20);
  const std::unique_ptr<Policy> thawed = subject.learner().Freeze();
  EXPECT_NE(ProfileOf(tree, *thawed, false), profile);
  ASSERT_OK(LoadFromBytes(SaveToBytes(*frozen), *thawed));
  EXPECT_EQ(ProfileOf(tree, *thawed, false), profile);
}

TEST(LeagueTraining, StaysBoundedAndKeepsEveryRole) {
  Subject subject(
      GameNamed("RockPaperScissors-v0"),
      R"({"games_per_round": 256, "hidden": [32], "max_versions": 8, "entropy": 0, "magnet": 0})");
  subject.Play(100);
  const size_t bytes = subject.bytes().size();
  std::set<LeagueRole> roles;
  for (int look = 0; look < 100; ++look) {
    subject.Play(5);
    const Standings standings = subject.league().standings();
    EXPECT_EQ(standings.versions().size(), 9);
    for (const Version& version : standings.versions()) roles.insert(version.role);
  }
  EXPECT_EQ(subject.bytes().size(), bytes);
  EXPECT_EQ(roles.size(), 4);
}

TEST(LeagueTraining, ReplacesAWeakMemberWithAVariedCopyWithinTheRange) {
  Subject subject(GameNamed("TicTacToe-v0"), R"({
    "games_per_round": 64, "hidden": [32], "main_agents": 4, "main_exploiters": 0,
    "league_exploiters": 0, "self_play": 0, "learning_rate": 0.01, "tuning_step": 2,
    "tuning_range": 4})");
  subject.Play(200);
  EXPECT_GT(subject.statistic("members_replaced"), 0);
  std::set<double> rates;
  const Standings standings = subject.league().standings();
  for (const Version& version : standings.versions().subspan(1)) {
    rates.insert(version.settings.learning_rate);
  }
  EXPECT_GT(rates.size(), 1);
  EXPECT_THAT(rates, ::testing::IsSubsetOf({0.0025, 0.005, 0.01, 0.02, 0.04}));
}

TEST(LeagueTraining, BeginsByImitatingGamesWithChanceAndThreeSeats) {
  Subject subject(GameNamed("KuhnPoker-v0", R"({"players": 3})"), "{}");
  for (int copy = 0; copy < 400; ++copy) {
    // The first seat bets an ace 3 times in 4. The second then folds, and the third calls.
    const std::vector<Move> bets = {3, 0, 1, 1, 0, 1}, checks = {3, 0, 1, 0, 0, 0};
    EXPECT_EQ(subject.league().Add({.moves = copy % 4 == 0 ? checks : bets}), 3);
  }
  subject.CatchUp();
  EXPECT_NEAR(subject.After({3, 0, 1}).probabilities[1], 0.75, 0.07);
  EXPECT_NEAR(subject.After({3, 0, 1}).state_values[0], 0.75 * 3 + 0.25 * 2, 0.2);
  EXPECT_GT(subject.After({3, 0, 1, 1}).probabilities[0], 0.95);
  EXPECT_GT(subject.After({3, 0, 1, 1, 0}).probabilities[1], 0.95);
  const Lineup lineup = subject.league().lineup();
  for (const Lineup::Bout& bout : lineup.bouts) EXPECT_EQ(bout.weights, lineup.bouts[0].weights);
  subject.Play(1);
  EXPECT_GT(subject.After({3, 0, 1, 1, 0}).probabilities[1], 0.9);
}

TEST(LeagueTraining, LearnsFromWorkersGamesAloneAndHoldsFewOfThem) {
  const auto game = GameNamed("KuhnPoker-v0");
  Subject subject(game, R"({"games_per_round": 64, "hidden": [32]})");
  for (int round = 0; round < 600; round += 3) {
    for (GameRecord& record : subject.WorkersGames(3 * 64)) subject.league().Add(std::move(record));
    for (int lag = 0; lag < 3; ++lag) ASSERT_EQ(Must(subject.league().PlayRound(Never)).games, 0);
  }
  EXPECT_LT(subject.exploitability(), 0.12);
  EXPECT_EQ(subject.statistic("unused_games"), 0);
  for (GameRecord& record : subject.WorkersGames(4 * 64 + 5)) {
    ASSERT_OK(CheckRecord(*game, record));
    subject.league().Add(std::move(record));
  }
  EXPECT_EQ(subject.statistic("unused_games"), 4 * 5);
}

TEST(LeagueTraining, DropsARoundThatIsStoppedAtAnyPointAndPlaysItAgain) {
  const auto game = GameNamed("LeducPoker-v0");
  constexpr char kSettings[] = R"({"games_per_round": 16, "hidden": [8]})";
  Subject broken(game, kSettings), whole(game, kSettings);
  for (Subject* subject : {&broken, &whole}) {
    subject->Play(3);
    for (GameRecord& record : subject->WorkersGames(5)) subject->league().Add(std::move(record));
  }
  int drops = 0;
  for (;; ++drops) {
    int asked = 0;
    if (!Must(broken.league().PlayRound([&] { return ++asked > drops; })).dropped) break;
  }
  whole.Play(1);
  EXPECT_GT(drops, 40);
  EXPECT_TRUE(broken.bytes() == whole.bytes());
}

TEST(LeagueTraining, SaysSoWhenItDivergesAndStillActs) {
  Subject subject(GameNamed("KuhnPoker-v0"),
                  R"({"games_per_round": 16, "learning_rate": 1e6, "hidden": [16, 16, 16, 16]})");
  absl::Status status;
  for (int round = 0; round < 100 && status.ok(); ++round)
    status = subject.league().PlayRound(Never).status();
  EXPECT_THAT(status, Fails(StatusCode::kFailedPrecondition, "lower learning_rate"));
  const std::vector<double> probabilities = subject.After({0, 1}).probabilities;
  EXPECT_NEAR(probabilities[0] + probabilities[1], 1, 1e-9);
}

TEST(LeagueGames, AreRefusedUnlessTheyHangTogether) {
  const auto game = GameNamed("KuhnPoker-v0");
  const GameLearner::Rules rules{.game = game, .members = 2};
  const auto check = [&](void (*change)(GameRecord&)) {
    GameRecord record{.moves = {2, 0, 0, 1, 1}, .league = LeagueGame{1, 5, 0, {0.5, 0.5}}};
    change(record);
    absl::Status status = CheckRecord(*game, record);
    status.Update(rules.CheckKind(record));
    return status;
  };
  const auto refused = [](const char* text) { return Fails(StatusCode::kInvalidArgument, text); };
  EXPECT_OK(check([](GameRecord& it) { it.result = 2; }));
  EXPECT_THAT(check([](GameRecord& it) { it.result = 1; }), refused("the moves give 2"));
  EXPECT_THAT(check([](GameRecord& it) { it.moves[1] = 2; }), refused("moves[1] is 2"));
  EXPECT_THAT(check([](GameRecord& it) { it = {.moves = {2, 0, 0}}; }), refused("unfinished"));
  EXPECT_THAT(check([](GameRecord& it) { it.opening = 1; }), refused("no opening"));
  EXPECT_THAT(check([](GameRecord& it) { it.league->seat = 2; }), refused("league.seat is 2"));
  EXPECT_THAT(check([](GameRecord& it) { it.league->member = 2; }), refused("league.member is 2"));
  EXPECT_THAT(check([](GameRecord& it) { it.league->opponent = 1; }), refused("made 3 moves"));
  EXPECT_THAT(check([](GameRecord& it) { it.league->probabilities[1] = 0; }),
              refused("probabilities[1] is 0"));
}

}  // namespace
}  // namespace rlserve
