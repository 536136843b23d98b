#include "envs/games/game_env.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/settings.h"
#include "core/status.h"
#include "envs/batched.h"
#include "envs/unsteppable.h"

namespace rlserve {
namespace {

using Seating = v1::SeatingOptions;

constexpr int kDefaultSimulations = 100;

struct Match : Dynamics {
  struct State {
    int16_t seat = 0;
    // 1 if some opponent has memory. Otherwise `memories` is empty, and is not saved.
    int16_t remembering = 0;
    std::vector<Move> moves;
    // By opponent.
    std::vector<std::vector<float>> memories;
    // Where `moves` lead. Copies of a state share it until their next reset, and a snapshot leaves
    // it to Valid to rebuild.
    mutable std::shared_ptr<Position> position;

    void Serialize(Archive& archive) {
      archive(seat, remembering, moves);
      if (remembering) archive(memories);
    }
    void Play(Move move) {
      moves.push_back(move);
      position->Play(move);
    }
  };

  void Reset(State& state, const Start&, Random& random) const {
    state.seat = static_cast<int16_t>(seat ? *seat : random.Below(game->spec().seats));
    state.remembering = memory_size > 0;
    state.moves.clear();
    state.memories.assign(state.remembering ? opponents.size() : 0, {});
    state.position = game->Start();
    PlayOthers(state, random);
  }

  bool restricts_actions() const { return true; }
  bool Allows(const State& state, Action action) const {
    return state.position->Allows(action) || state.position->mover() == kGameOver;
  }

  StepResult Step(State& state, Action action, Random& random) const {
    if (state.position->mover() != kGameOver) state.Play(static_cast<Move>(action));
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
    if (!HoldsMemories(state)) return false;
    state.position = game->Start();
    bool has_moved = false;
    for (const Move move : state.moves) {
      if (!state.position->Allows(move)) return false;
      has_moved |= state.position->mover() == state.seat;
      state.position->Play(move);
    }
    const int mover = state.position->mover();
    return mover == state.seat || (mover == kGameOver && !(live && has_moved));
  }

  bool HoldsMemories(const State& state) const {
    if (memory_size == 0) return state.remembering == 0;
    const auto fits = [](const std::vector<float>& memory, const auto& opponent) {
      return memory.empty() ||
             (opponent && std::ssize(memory) == opponent->memory_size() &&
              std::ranges::all_of(memory, [](float it) { return std::isfinite(it); }));
    };
    return state.remembering == 1 && std::ranges::equal(state.memories, opponents, fits);
  }

  // An allowance for the position, and for each move with what the position remembers of it.
  size_t heap_bytes() const {
    return 512 + 16 * game->spec().max_length + sizeof(float) * memory_size;
  }

  void PlayOthers(State& state, Random& random) const {
    const Position& position = *state.position;
    std::vector<float> no_memory;
    for (int mover; (mover = position.mover()) != state.seat && mover != kGameOver;) {
      const int index = mover > state.seat ? mover - 1 : mover;
      if (mover == kChance || opponents[index] == nullptr) {
        state.Play(position.RandomMove(random));
      } else {
        std::vector<float>& memory = state.remembering ? state.memories[index] : no_memory;
        state.Play(opponents[index]->Choose(position, memory, random));
      }
    }
  }

  std::shared_ptr<const Game> game;
  std::optional<int> seat;  // The caller's, unless it is drawn.
  // For each of the other seats, in their order. Null for the random player.
  std::vector<std::shared_ptr<const Opponent>> opponents;
  int memory_size = 0;  // Of them all.
};

absl::StatusOr<std::optional<int>> CallersSeat(const GameSpec& game, const Seating& seating) {
  switch (seating.seat()) {
    case Seating::SEAT_FIRST: return 0;
    case Seating::SEAT_SECOND: return 1;
    case Seating::SEAT_THIRD:
      if (game.seats > 2) return 2;
      return Invalid("seat is \"third\", but the game has ", game.seats, " seats");
    default: return std::nullopt;
  }
}

// The agent in each of the other seats, or an empty name.
absl::StatusOr<std::vector<std::string>> Names(const GameSpec& game, const Seating& seating) {
  const int others = game.seats - 1;
  if (!seating.agents().empty()) {
    if (seating.opponent() != Seating::OPPONENT_UNSPECIFIED || !seating.agent().empty()) {
      return Invalid("agents is given, so opponent and agent must be left out");
    }
    if (seating.agents_size() != others) {
      return Invalid("agents has ", seating.agents_size(), " entries, but must have ", others,
                     ": one for each seat but the caller's");
    }
    return std::vector<std::string>(seating.agents().begin(), seating.agents().end());
  }
  const bool named = !seating.agent().empty();
  if (seating.opponent() != Seating::OPPONENT_UNSPECIFIED &&
      named != (seating.opponent() == Seating::OPPONENT_AGENT)) {
    return Invalid(named ? "agent is given, so opponent must be \"agent\" or left out"
                         : "opponent is \"agent\", so agent must give its name");
  }
  return std::vector(others, seating.agent());
}

// For each of the other seats. Nothing for the random player.
absl::StatusOr<std::vector<std::optional<OpponentRequest>>> RequestsFor(
    const std::shared_ptr<const Game>& game, const Seating& seating) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, Names(game->spec(), seating));
  const bool searches = seating.opponent() == Seating::OPPONENT_SEARCH;
  const int simulations =
      searches && !seating.has_simulations() ? kDefaultSimulations : seating.simulations();
  std::vector<std::optional<OpponentRequest>> requests;
  for (const std::string& name : names) {
    if (searches || !name.empty()) {
      requests.emplace_back(OpponentRequest{game, name, simulations});
    } else if (simulations == 0) {
      requests.emplace_back();
    } else {
      return Invalid("simulations needs an opponent that searches: set opponent to \"search\"");
    }
  }
  return requests;
}

}  // namespace

Seating DefaultSeating() { return Preset<Seating>(R"({"seat": "random"})"); }

bool IsSeatingOption(const std::string& key) {
  return key == "max_episode_steps" || Seating::descriptor()->FindFieldByName(key) != nullptr;
}

absl::StatusOr<std::shared_ptr<const Env>> MakeGameEnv(std::shared_ptr<const Game> game,
                                                       const Seating& seating,
                                                       const Opponents* opponents, EnvSpec spec) {
  ASSIGN_OR_RETURN(const auto requests, RequestsFor(game, seating));
  spec.spaces = game->spec().spaces;
  spec.masked = true;
  spec.frames_per_second = 2;
  spec.info_keys = {"seat"};
  if (game->spec().hidden) spec.hidden_game = game;
  Match match = {.game = std::move(game)};
  ASSIGN_OR_RETURN(match.seat, CallersSeat(match.game->spec(), seating));
  for (const std::optional<OpponentRequest>& request : requests) {
    std::shared_ptr<const Opponent>& seated = match.opponents.emplace_back();
    if (!request) continue;
    RETURN_IF_ERROR(AdmitSearch(*request, spec.allowance));
    if (opponents == nullptr) {
      return std::make_shared<const Unsteppable>(
          NotNow(spec.id, " has no opponent here but the random one"), spec);
    }
    auto opponent = opponents->Find(*request);
    if (!opponent.ok()) return Annotate(opponent.status(), "cannot seat the opponent");
    seated = *std::move(opponent);
    match.memory_size += seated->memory_size();
    // Rotated, so that one agent in two seats does not cancel itself.
    spec.options_checksum ^=
        std::rotl(seated->checksum(), static_cast<int>(match.opponents.size()) - 1);
    spec.slow = true;
  }
  return Batched(std::move(spec), std::move(match));
}

}  // namespace rlserve
