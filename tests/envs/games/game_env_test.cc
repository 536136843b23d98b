// A game as an environment. tests/envs/registry_test.cc checks what all environments share.
#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/archive.h"
#include "envs/games/opponent.h"
#include "envs/games/rules.h"
#include "envs/snapshot.h"
#include "rlserve/v1/game_options.pb.h"
#include "tests/envs/games/games.h"

namespace rlserve {
namespace {

using testing::ElementsAre;

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

struct LowestMove final : Opponent {
  explicit LowestMove(uint32_t version) : version(version) {}

  Move Choose(const Position& position, std::vector<float>&, Random&) const override {
    Move move = 0;
    while (!position.Allows(move)) ++move;
    return move;
  }
  uint32_t checksum() const override { return version; }

  uint32_t version;
};

class GameEnv : public testing::Test, public Opponents {
 protected:
  GameEnv() { registry_.opponents = this; }

  absl::StatusOr<std::shared_ptr<const Opponent>> Find(
      const OpponentRequest& request) const override {
    asked_ = request;
    return std::make_shared<LowestMove>(version_);
  }

  absl::StatusOr<std::shared_ptr<const Env>> Make(const std::string& options) {
    return MakeEnv(registry_, ConfigOf(id_, options));
  }

  void Start(const std::string& options, int size = 1) {
    env_ = Must(Make(options));
    batch_ = Must(env_->MakeVector({.size = size}));
    last_.emplace(env_->spec());
    std::vector<std::optional<uint64_t>> seeds;
    for (int i = 0; i < size; ++i) seeds.emplace_back(i);
    ASSERT_OK(batch_->Reset({.seeds = seeds}, last_->observations));
  }

  absl::Status Step(int64_t action) {
    Batch actions(env_->spec().spaces.action);
    actions.Resize(1);
    actions.leaf<int64_t>()[0] = action;
    return batch_->Step(actions, *last_);
  }

  std::string id_ = "TicTacToe-v0";
  EnvRegistry registry_ = BuiltinEnvs();
  mutable OpponentRequest asked_;
  uint32_t version_ = 0;
  std::shared_ptr<const Env> env_;
  std::unique_ptr<VectorEnv> batch_;
  std::optional<Timestep> last_;
};

TEST_F(GameEnv, PaysTheCallersPayoffAtTheEndAndRefusesTakenCells) {
  Start(R"({"opponent": "search", "seat": "first"})");
  ASSERT_OK(Step(6));
  EXPECT_THAT(last_->observations.masks.legal, ElementsAre(0, 1, 1, 1, 1, 1, 0, 1, 1));
  EXPECT_THAT(Step(0), Fails(kInvalid, "action mask"));
  ASSERT_OK(Step(7));
  EXPECT_EQ(last_->rewards[0], 0);
  EXPECT_FALSE(last_->terminated[0]);
  ASSERT_OK(Step(8));
  EXPECT_EQ(last_->rewards[0], 1);
  EXPECT_TRUE(last_->terminated[0]);

  Start(R"({"opponent": "search", "seat": "second"})");
  EXPECT_THAT(last_->observations.masks.legal, ElementsAre(0, 1, 1, 1, 1, 1, 1, 1, 1));
  ASSERT_OK(Step(6));
  ASSERT_OK(Step(7));
  EXPECT_EQ(last_->rewards[0], -1);
  EXPECT_TRUE(last_->terminated[0]);
}

TEST_F(GameEnv, DrawsTheSeatByDefault) {
  Start("{}", 400);
  EXPECT_NEAR(std::ranges::count(last_->observations.infos, 1), 200, 40);
  EXPECT_FALSE(env_->spec().slow);
}

TEST_F(GameEnv, AsksForTheOpponentThatTheOptionsDescribe) {
  EXPECT_TRUE(Must(Make(R"({"opponent": "search"})"))->spec().slow);
  EXPECT_EQ(asked_.simulations, 100);
  ASSERT_OK(Make(R"({"agent": "rival"})"));
  EXPECT_EQ(asked_.agent, "rival");
  EXPECT_EQ(asked_.simulations, 0);

  EXPECT_THAT(Make(R"({"opponent": "agent"})"), Fails(kInvalid, "must give its name"));
  EXPECT_THAT(Make(R"({"opponent": "search", "agent": "a"})"), Fails(kInvalid, "agent is given"));
  EXPECT_THAT(Make(R"({"simulations": 5})"), Fails(kInvalid, "an opponent that searches"));
  registry_.opponents = nullptr;
  EXPECT_THAT(Must(Make(R"({"agent": "rival"})"))->MakeVector({}),
              Fails(absl::StatusCode::kFailedPrecondition, "random"));
}

TEST_F(GameEnv, RefusesASnapshotFromAnotherVersionOfItsOpponent) {
  Start(R"({"agent": "rival"})");
  const std::string snapshot = batch_->Snapshot();
  Start(R"({"agent": "rival"})");
  EXPECT_OK(batch_->Restore(snapshot, last_->observations));
  ++version_;
  Start(R"({"agent": "rival"})");
  EXPECT_THAT(batch_->Restore(snapshot, last_->observations), Fails(kInvalid, "options"));
}

TEST_F(GameEnv, ReplaysTheMovesOfASnapshot) {
  Start(R"({"seat": "first"})");
  const SnapshotHeader header = {"TicTacToe-v0", env_->spec().options_checksum, 0, 1};
  // The contents end with the list of moves, which is empty so far.
  std::vector<Move> none;
  std::string before = Must(OpenSnapshot(header, batch_->Snapshot()));
  before.resize(before.size() - SaveToBytes(none).size());
  const auto restore = [&](std::vector<Move> moves) {
    return batch_->Restore(SealSnapshot(header, before + SaveToBytes(moves)), last_->observations);
  };
  ASSERT_OK(restore({4, 0}));
  EXPECT_THAT(last_->observations.masks.legal, ElementsAre(0, 1, 1, 1, 0, 1, 1, 1, 1));
  for (const auto& moves : {std::vector<Move>{4, 4}, {4, 9}, {4}, {0, 3, 1, 4, 8, 5}}) {
    EXPECT_THAT(restore(moves), Fails(kInvalid, "cannot be in"));
  }
}

// An opening of 0 ends the game, and after any other both seats move twice. They see the last move,
// and at the end seat 1 pays one more than that.
struct Short {
  struct State {
    int length = 0;
    int last = 0;
  };
  GameSpec Spec() const {
    return {.moves = 4, .max_length = 4, .spaces = {Space::MultiBinary({4}), Space::Discrete(4)}};
  }
  int Mover(const State& state) const {
    const bool over = state.length == 4 || (state.length == 1 && state.last == 0);
    return over ? kGameOver : state.length % 2;
  }
  bool Allows(const State&, Move) const { return true; }
  void Play(State& state, Move move) const { state = {state.length + 1, move}; }
  double Payoff(const State& state, int seat) const { return (1 - 2 * seat) * (1 + state.last); }
  void Observe(const State& state, int, std::span<uint8_t> view) const { view[state.last] = 1; }
  std::string ToString(const State&) const { return ""; }
};

// Plays 1, then 2 and so on.
struct Counting final : Opponent {
  int memory_size() const override { return 1; }
  Move Choose(const Position&, std::vector<float>& memory, Random&) const override {
    memory.resize(1);
    return static_cast<Move>(++memory[0]);
  }
  uint32_t checksum() const override { return 0; }
};

class ShortGame : public GameEnv {
 protected:
  ShortGame() {
    id_ = "Short-v0";
    AddGame(registry_, {.name = id_}, v1::RockPaperScissorsOptions(),
            [](const auto&, const std::string& id) { return GameWith<Short>(id); });
  }

  absl::StatusOr<std::shared_ptr<const Opponent>> Find(
      const OpponentRequest& request) const override {
    if (request.agent == "counting") return std::make_shared<Counting>();
    return GameEnv::Find(request);
  }
};

TEST_F(ShortGame, OneThatEndsBeforeTheCallersTurnIsPaidAtTheFirstStep) {
  Start(R"({"agent": "lowest", "seat": "second"})");
  for (int game = 0; game < 2; ++game) {
    ASSERT_OK(batch_->Restore(batch_->Snapshot(), last_->observations));
    ASSERT_OK(Step(3));
    EXPECT_EQ(last_->rewards[0], -1);
    EXPECT_TRUE(last_->terminated[0]);
    ASSERT_OK(Step(3));
    EXPECT_FALSE(last_->terminated[0]);
  }
}

TEST_F(ShortGame, AnOpponentsMemoryLastsForAGameAndIsInASnapshot) {
  constexpr char kOptions[] = R"({"agent": "counting", "seat": "second"})";
  const auto seen = [&] { return last_->observations.values.leaf<uint8_t>(); };
  Start(kOptions);
  const std::string snapshot = batch_->Snapshot();
  for (const int move : {0, 0, 0}) ASSERT_OK(Step(move));
  EXPECT_EQ(seen()[1], 1);
  Start(kOptions);
  ASSERT_OK(batch_->Restore(snapshot, last_->observations));
  ASSERT_OK(Step(0));
  EXPECT_EQ(seen()[2], 1);
}

}  // namespace
}  // namespace rlserve
