#include "agents/search/arena.h"

#include <map>
#include <set>

#include "agents/search/search_learner.h"
#include "tests/agents/search/games.h"

namespace rlserve {
namespace {

constexpr SelfPlayOptions kSelfPlay = {
    .search = {.simulations = 8, .root = SearchOptions::Root::kGumbel, .noise = true},
    .random_openings = 0.5,
    .opening_moves = 6};

std::map<int64_t, GameRecord> PlayAll(Arena& arena, std::vector<GamePlan> plans) {
  std::map<int64_t, GameRecord> records;
  const auto next = [&]() -> std::optional<GamePlan> {
    if (plans.empty()) return std::nullopt;
    GamePlan plan = plans.back();
    plans.pop_back();
    return plan;
  };
  arena.Play(
      next, [&](int64_t number, GameRecord record) { records[number] = std::move(record); },
      [] { return false; });
  return records;
}

std::vector<GamePlan> Plans(const Game& game, const SelfPlayOptions& options,
                            const std::shared_ptr<const Model>& model, int count,
                            uint64_t seed = 0) {
  std::vector<GamePlan> plans;
  for (int number = 0; number < count; ++number) {
    plans.push_back(PlanSelfPlay(game, options, model, seed, number));
  }
  return plans;
}

TEST(Arena, PlaysEachGameAsItWouldAlone) {
  const auto game = GameNamed("ConnectFour-v0");
  std::vector<GamePlan> plans = Plans(*game, kSelfPlay, RandomModel(*game, 0), 40);
  for (int number = 0; number < 40; number += 3)
    plans[number].seats[1].model = RandomModel(*game, 1);
  for (int number = 1; number < 40; number += 5) plans[number].seats[1].model = nullptr;
  Arena arena(game);
  std::map<int64_t, GameRecord> records = PlayAll(arena, plans);
  ASSERT_EQ(records.size(), 40);
  std::set<std::vector<Move>> distinct;
  for (auto& [number, record] : records) {
    EXPECT_OK(CheckRecord(*game, record));
    EXPECT_EQ(record.version, 7);
    distinct.insert(record.moves);
    Arena alone(game);
    EXPECT_EQ(SaveToBytes(PlayAll(alone, {plans[number]})[number]), SaveToBytes(record));
  }
  EXPECT_EQ(distinct.size(), 40);
}

TEST(Arena, PlaysOtherGamesFromAnotherSeed) {
  const auto game = GameNamed("ConnectFour-v0");
  SelfPlayOptions puct{.search = {.simulations = 8, .noise = true}, .sampled_moves = 10};
  Arena arena(game);
  std::set<std::vector<Move>> distinct;
  for (const uint64_t seed : {1, 2}) {
    for (auto& [number, record] :
         PlayAll(arena, Plans(*game, puct, RandomModel(*game, 0), 10, seed))) {
      distinct.insert(record.moves);
    }
  }
  EXPECT_EQ(distinct.size(), 20);
}

TEST(Arena, GoesOnAfterAPauseUnlessItIsCleared) {
  const auto game = GameNamed("ConnectFour-v0");
  const std::vector<GamePlan> plans = Plans(*game, kSelfPlay, RandomModel(*game, 0), 1);
  const auto begin = [&](Arena& arena) {
    std::optional<GamePlan> plan = plans[0];
    int batches = 0;
    arena.Play([&] { return std::exchange(plan, std::nullopt); },
               [](int64_t, GameRecord) { FAIL(); }, [&] { return ++batches > 3; });
  };
  Arena arena(game);
  begin(arena);
  Arena fresh(game);
  EXPECT_EQ(SaveToBytes(PlayAll(arena, {})[0]), SaveToBytes(PlayAll(fresh, plans)[0]));
  Arena cleared(game);
  begin(cleared);
  cleared.Clear();
  EXPECT_TRUE(PlayAll(cleared, {}).empty());
}

TEST(Arena, KeepsNoSearchOfAGameOnceItHurries) {
  // Seat 0 wins after ten moves, whatever happens.
  Script script;
  for (int ply = 0; ply < 10; ++ply) script.entries.push_back({ply % 2, {ply + 1}});
  script.entries.push_back({kGameOver, {}, 1});
  const auto game = GameWith("forced", script);
  for (const double hurried : {0, 1}) {
    Arena arena(game);
    const SelfPlayOptions options{.search = {.simulations = 4}, .hurried_games = hurried};
    const GameRecord record = PlayAll(arena, Plans(*game, options, nullptr, 1))[0];
    EXPECT_OK(CheckRecord(*game, record));
    EXPECT_EQ(record.moves.size(), 10);
    EXPECT_EQ(record.positions(), hurried == 1 ? 4 : 10);
  }
}

TEST(RandomOpening, LeavesAGameWorthPlaying) {
  const auto game = GameNamed("TicTacToe-v0");
  Random random(0);
  std::set<size_t> lengths;
  for (int trial = 0; trial < 500; ++trial) {
    const std::vector<Move> moves = RandomOpening(*game, 20, random);
    lengths.insert(moves.size());
    ASSERT_NE(After(*game, moves)->mover(), kGameOver);
    EXPECT_FALSE(After(*game, moves)->WinningMove());
  }
  EXPECT_TRUE(lengths.contains(8));
  EXPECT_EQ(RandomOpening(*game, 3, random).size(), 3);
}

TEST(CheckRecord, NamesWhatIsWrong) {
  const auto game = GameNamed("TicTacToe-v0");
  const auto check = [&](void (*spoil)(GameRecord&)) {
    GameRecord record = RecordOf(*game, {0, 3, 1, 4, 2});
    spoil(record);
    return CheckRecord(*game, record);
  };
  const auto refused = [](const char* text) {
    return Fails(absl::StatusCode::kInvalidArgument, text);
  };
  EXPECT_OK(check([](GameRecord&) {}));
  EXPECT_THAT(check([](GameRecord& it) { it.moves[2] = 3; }), refused("moves[2] is 3"));
  EXPECT_THAT(check([](GameRecord& it) { it.moves[2] = 9; }), refused("moves[2] is 9"));
  EXPECT_THAT(check([](GameRecord& it) { it.moves.push_back(8); }), refused("moves[5] follows"));
  EXPECT_THAT(check([](GameRecord& it) { it.moves[4] = 8; }), refused("unfinished"));
  EXPECT_THAT(check([](GameRecord& it) { it.result = 0; }), refused("the moves give 1"));
  EXPECT_THAT(check([](GameRecord& it) { it.opening = 5; }), refused("opening is 5"));
  EXPECT_THAT(check([](GameRecord& it) { it.opening = 1; }), refused("values has 5"));
  EXPECT_THAT(check([](GameRecord& it) { it.values[1] = NAN; }), refused("values[1]"));
  EXPECT_THAT(check([](GameRecord& it) { it.policies.pop_back(); }), refused("policies has 44"));
  EXPECT_THAT(check([](GameRecord& it) { it.policies[9] = 1; }), refused("row 1 of policies"));
  EXPECT_THAT(check([](GameRecord& it) { it.policies[0] = 0; }), refused("row 0 of policies"));
  EXPECT_OK(CheckRecord(*game, {.moves = {4, 0}, .result = -1}));
  EXPECT_THAT(CheckRecord(*game, {.moves = {0, 3, 1, 4, 2}, .result = -1}), refused("give 1"));
  EXPECT_OK(CheckRecord(*GameNamed("Go-v0"), {.moves = {0, 81, 81}, .result = -1}));
  EXPECT_THAT(CheckRecord(*game, {.moves = {4, 0}, .result = 2}), refused("result is 2"));
}

TEST(Model, TravelsAsBytes) {
  const auto game = GameNamed("TicTacToe-v0");
  const auto model = RandomModel(*game, 0);
  const std::string bytes = model->ToBytes();
  const auto copy = Must(Model::FromBytes(game->spec(), bytes));
  EXPECT_EQ(copy->version(), 7);
  EXPECT_EQ(copy->fingerprint(), model->fingerprint());
  EXPECT_TRUE(std::ranges::equal(copy->parameters(), model->parameters()));
  EXPECT_THAT(Model::FromBytes(GameNamed("ConnectFour-v0")->spec(), bytes),
              Fails(absl::StatusCode::kDataLoss, "ConnectFour-v0"));
  EXPECT_TRUE(absl::IsDataLoss(Model::FromBytes(game->spec(), bytes.substr(0, 99)).status()));
}

}  // namespace
}  // namespace rlserve
