#include "envs/games/game_env.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/limits.h"
#include "core/settings.h"
#include "core/status.h"
#include "envs/batched.h"

namespace rlserve {
namespace {

using Seating = v1::SeatingOptions;

constexpr int kDefaultSimulations = 100;

struct Match : Dynamics {
  struct State {
    int32_t seat = 0;
    std::vector<Move> moves;
    // Where `moves` lead. Copies of a state share it until their next reset, and a snapshot leaves
    // it to Valid to rebuild.
    mutable std::shared_ptr<Position> position;

    void Serialize(Archive& archive) { archive(seat, moves); }
    void Play(Move move) {
      moves.push_back(move);
      position->Play(move);
    }
  };

  void Reset(State& state, const Start&, Random& random) const {
    state.seat = seat ? *seat : static_cast<int>(random.Below(game->spec().seats));
    state.moves.clear();
    state.position = game->Start();
    PlayOthers(state, random);
  }

  bool restricts_actions() const { return true; }
  bool Allows(const State& state, Action action) const { return state.position->Allows(action); }

  StepResult Step(State& state, Action action, Random& random) const {
    state.Play(static_cast<Move>(action));
    PlayOthers(state, random);
    if (state.position->mover() != kGameOver) return {};
    return {state.position->Payoff(state.seat), true};
  }

  void Observe(const State& state, Observations& observations, int row) const {
    const size_t size = game->spec().spaces.observation.size(), width = game->spec().moves;
    state.position->Observe(state.seat,
                            observations.values.leaf<uint8_t>().subspan(row * size, size));
    const auto mask = std::span(observations.masks.legal).subspan(row * width, width);
    absl::InlinedVector<Move, 128> room(width);
    // A policy needs a legal action even where the episode has ended and its choice is ignored.
    std::ranges::fill(mask, state.position->mover() == kGameOver);
    for (const Move move : state.position->LegalMoves(room)) mask[move] = 1;
    observations.infos[row] = state.seat;
  }

  Picture Draw(const State& state) const { return state.position->Draw(state.seat); }

  bool Valid(const State& state, bool live) const {
    if (state.seat < 0 || state.seat >= game->spec().seats) return false;
    if (seat && state.seat != *seat) return false;
    state.position = game->Start();
    for (const Move move : state.moves) {
      if (!state.position->Allows(move)) return false;
      state.position->Play(move);
    }
    const int mover = state.position->mover();
    return mover == state.seat || (mover == kGameOver && !live);
  }

  // An allowance for the position, and for each move with what the position remembers of it.
  size_t heap_bytes() const { return 512 + 16 * game->spec().max_length; }

  void PlayOthers(State& state, Random& random) const {
    const Position& position = *state.position;
    for (int mover; (mover = position.mover()) != state.seat && mover != kGameOver;) {
      const bool at_random = mover == kChance || opponent == nullptr;
      state.Play(at_random ? position.RandomMove(random) : opponent->Choose(position, random));
    }
  }

  std::shared_ptr<const Game> game;
  std::optional<int> seat;                   // The caller's, unless it is drawn.
  std::shared_ptr<const Opponent> opponent;  // Null for the random player.
};

class Unseated final : public Env {
 public:
  explicit Unseated(EnvSpec spec) : spec_(std::move(spec)) {}

  const EnvSpec& spec() const override { return spec_; }
  std::shared_ptr<const FiniteModel> model() const override { return nullptr; }

  absl::StatusOr<std::unique_ptr<VectorEnv>> MakeVector(const VectorOptions&) const override {
    return NotNow(spec_.id, " has no opponent here but the random one");
  }

 private:
  const EnvSpec spec_;
};

// Nothing for the random player.
absl::StatusOr<std::optional<OpponentRequest>> RequestFor(std::shared_ptr<const Game> game,
                                                          const Seating& seating) {
  const bool named = !seating.agent().empty();
  Seating::Opponent kind = seating.opponent();
  if (kind == Seating::OPPONENT_UNSPECIFIED) {
    kind = named ? Seating::OPPONENT_AGENT : Seating::OPPONENT_RANDOM;
  }
  if (named != (kind == Seating::OPPONENT_AGENT)) {
    return Invalid(named ? "agent is given, so opponent must be \"agent\" or left out"
                         : "opponent is \"agent\", so agent must give its name");
  }
  if (kind == Seating::OPPONENT_RANDOM) {
    if (seating.simulations() == 0) return std::nullopt;
    return Invalid("simulations needs an opponent that searches: set opponent to \"search\"");
  }
  const int by_default = named ? 0 : kDefaultSimulations;
  return OpponentRequest{std::move(game), seating.agent(),
                         seating.has_simulations() ? seating.simulations() : by_default};
}

}  // namespace

Seating DefaultSeating() { return Preset<Seating>(R"({"seat": "random"})"); }

absl::StatusOr<std::shared_ptr<const Env>> MakeGameEnv(std::shared_ptr<const Game> game,
                                                       const Seating& seating,
                                                       const Opponents* opponents, EnvSpec spec) {
  ASSIGN_OR_RETURN(const std::optional<OpponentRequest> request, RequestFor(game, seating));
  spec.spaces = game->spec().spaces;
  spec.masked = true;
  spec.info_keys = {"seat"};
  Match match = {.game = std::move(game)};
  if (seating.seat() == Seating::SEAT_FIRST) match.seat = 0;
  if (seating.seat() == Seating::SEAT_SECOND) match.seat = 1;
  if (request) {
    RETURN_IF_ERROR(spec.allowance.limits().Check(&Limits::search_simulations, request->simulations,
                                                  "simulations"));
    // A batch's opponents think one at a time, and a simulation adds a node for each move.
    constexpr double kBytesPerNode = 32;
    RETURN_IF_ERROR(spec.allowance.Reserve(
        kBytesPerNode * match.game->spec().moves * request->simulations, "its opponent's search"));
    if (opponents == nullptr) return std::make_shared<const Unseated>(std::move(spec));
    auto opponent = opponents->Find(*request);
    if (!opponent.ok()) return Annotate(opponent.status(), "cannot seat the opponent");
    match.opponent = *std::move(opponent);
    spec.options_checksum ^= match.opponent->checksum();
    spec.slow = true;
  }
  return Batched(std::move(spec), std::move(match));
}

}  // namespace rlserve
