#include "agents/games/game_record.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

absl::Status CheckLengths(const GameSpec& game, const GameRecord& record) {
  const auto moves = std::ssize(record.moves);
  if (record.opening < 0 || record.opening >= moves) {
    return Invalid("opening is ", record.opening, ", which leaves none of the ", moves,
                   " moves to learn from");
  }
  if (std::ssize(record.values) > moves - record.opening) {
    return Invalid("values has ", record.values.size(), " numbers, but only ",
                   moves - record.opening, " moves follow the opening");
  }
  if (record.policies.size() != record.values.size() * game.moves) {
    return Invalid("policies has ", record.policies.size(), " numbers, but needs ", game.moves,
                   " for each of the ", record.values.size(), " values");
  }
  if (game.board && (record.result < -1 || record.result > 1)) {
    return Invalid("result is ", record.result, ", but must be 1, 0 or -1");
  }
  return absl::OkStatus();
}

absl::Status CheckSearch(const GameRecord& record, int index, std::span<const Move> legal,
                         int width) {
  if (!(std::abs(record.values[index]) <= 1)) {
    return Invalid("values[", index, "] is ", record.values[index], ", but must be from -1 to 1");
  }
  const auto policy = std::span(record.policies).subspan(static_cast<size_t>(index) * width, width);
  const auto favoured = std::ranges::count_if(legal, [&](Move move) { return policy[move] > 0; });
  if (favoured == 0 || favoured != width - std::ranges::count(policy, 0)) {
    return Invalid("row ", index, " of policies must give weight to legal moves, and to no others");
  }
  return absl::OkStatus();
}

absl::Status CheckLeagueGame(const GameSpec& game, const GameRecord& record, size_t own_moves) {
  const LeagueGame& played = *record.league;
  if (record.opening != 0 || !record.values.empty()) {
    return Invalid("a league's game has no opening, policies or values");
  }
  if (played.seat < 0 || played.seat >= game.seats) {
    return Invalid("league.seat is ", played.seat, ", but takes 0 to ", game.seats - 1);
  }
  if (played.probabilities.size() != own_moves) {
    return Invalid("league.probabilities has ", played.probabilities.size(),
                   " numbers, but the member made ", own_moves, " moves");
  }
  for (int index = 0; const float probability : played.probabilities) {
    if (!(probability > 0 && probability <= 1)) {
      return Invalid("league.probabilities[", index, "] is ", probability,
                     ", but must be above 0 and at most 1");
    }
    ++index;
  }
  return absl::OkStatus();
}

}  // namespace

void LeagueGame::Serialize(Archive& archive) { archive(member, opponent, seat, probabilities); }

void GameRecord::Serialize(Archive& archive) {
  archive(moves, opening, result, version, policies, values);
}

absl::Status CheckRecord(const Game& game, const GameRecord& record) {
  const GameSpec& spec = game.spec();
  RETURN_IF_ERROR(CheckLengths(spec, record));
  const std::unique_ptr<Position> position = game.Start();
  std::vector<Move> room(spec.room_for_moves());
  size_t own_moves = 0;
  for (int ply = 0; ply < record.moves.size(); ++ply) {
    if (position->mover() == kGameOver) return Invalid("moves[", ply, "] follows the game's end");
    if (!position->Allows(record.moves[ply])) {
      return Invalid("moves[", ply, "] is ", record.moves[ply], ", which is illegal there");
    }
    if (const std::optional<LeagueGame>& league = record.league; league) {
      own_moves += league->opponent == league->member ? position->mover() != kChance
                                                      : position->mover() == league->seat;
    } else if (const int index = ply - record.opening; index >= 0 && index < record.values.size()) {
      RETURN_IF_ERROR(CheckSearch(record, index, position->LegalMoves(room), spec.moves));
    }
    position->Play(record.moves[ply]);
  }
  if (record.imitated() && spec.board) {
    const bool played_out = position->mover() == kGameOver &&
                            std::ranges::count(spec.board->cell_moves, record.moves.back()) > 0;
    if (!played_out) return absl::OkStatus();
  }
  if (position->mover() != kGameOver) return Invalid("moves leaves the game unfinished");
  if (position->Payoff(0) != record.result && (spec.board || record.result != 0)) {
    return Invalid("result is ", record.result, ", but the moves give ", position->Payoff(0));
  }
  return record.league ? CheckLeagueGame(spec, record, own_moves) : absl::OkStatus();
}

}  // namespace rlserve
