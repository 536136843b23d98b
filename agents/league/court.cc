#include "agents/league/court.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace rlserve {
namespace {

constexpr int kTables = 96;

// Without branches, since the draw cannot be predicted. Rounding may leave it past the last share.
Move Draw(std::span<const float> probabilities, Random& random) {
  auto left = static_cast<float>(random.Uniform());
  size_t drawn = 0;
  for (size_t move = 0; move < probabilities.size(); ++move) {
    drawn += (move - drawn) * ((left >= 0) & (probabilities[move] > 0));
    left -= probabilities[move];
  }
  return static_cast<Move>(drawn);
}

}  // namespace

double PlayedGame::margin() const {
  const double total = std::accumulate(payoffs.begin(), payoffs.end(), 0.0);
  return payoffs[seat] - total / static_cast<double>(payoffs.size());
}

Court::Court(const ViewNetwork& network)
    : spec_(network.game().spec()),
      start_(network.game().Start()),
      own_(network),
      opponent_(network),
      tables_(kTables),
      moves_(spec_.room_for_moves()),
      payoffs_(spec_.seats) {
  for (Table& table : tables_) {
    table.position = start_->Clone();
    table.turns.reserve(spec_.max_length);
  }
}

void Court::Play(std::span<const float> opponent, int games, Random& random, Spectator show,
                 absl::FunctionRef<bool()> stopped) {
  opponent_.Begin(opponent);
  Playbook& others = opponent.empty() ? own_ : opponent_;
  const auto seats = static_cast<int>(payoffs_.size());
  auto seat = static_cast<int>(random.Below(seats));
  const auto begin = [&](Table& table) {
    if (games == 0) return false;
    --games;
    seat = seat + 1 == seats ? 0 : seat + 1;
    Reset(table, seat);
    return true;
  };
  // Plays at a table until it must wait. Returns false if instead no game is left for it.
  const auto serve = [&](Table& table) {
    while (Advance(table, others, random)) {
      show(Finish(table));
      if (!begin(table)) return false;
    }
    return true;
  };

  int busy = 0;
  while (busy < kTables && begin(tables_[busy])) ++busy;
  while (busy > 0 && !stopped()) {
    for (int place = 0; place < busy;) {
      if (serve(tables_[place])) {
        ++place;
      } else {
        std::swap(tables_[place], tables_[--busy]);
      }
    }
    own_.Evaluate();
    opponent_.Evaluate();
  }
}

void Court::Replay(const GameRecord& record, bool all_seats, Spectator show) {
  Table& table = tables_.front();
  Reset(table, record.league ? record.league->seat : 0);
  size_t own_moves = 0;
  for (const Move move : record.moves) {
    const int seat = table.position->mover();
    Turn turn{.move = move, .seat = static_cast<int16_t>(seat)};
    if (seat != kChance && (all_seats || seat == table.seat) &&
        std::ssize(table.turns) >= record.opening) {
      turn.view = own_.views().Add(*table.position);
      if (record.league) turn.probability = record.league->probabilities[own_moves++];
    }
    table.turns.push_back(turn);
    table.position->Play(move);
  }
  own_.Evaluate();
  if (!spec_.board) return show(Finish(table));
  // Its players may have resigned, or agreed on dead stones.
  payoffs_ = {1.0 * record.result, -1.0 * record.result};
  show({table.turns, payoffs_, table.seat});
}

void Court::Reset(Table& table, int seat) const {
  table.position->Assign(*start_);
  table.turns.clear();
  table.seat = seat;
}

bool Court::Advance(Table& table, Playbook& others, Random& random) {
  Position& position = *table.position;
  for (int seat = position.mover(); seat != kGameOver; seat = position.mover()) {
    Turn turn{.seat = static_cast<int16_t>(seat)};
    if (seat == kChance) {
      const std::span<const Move> legal = position.LegalMoves(moves_);
      turn.move = legal[random.Below(legal.size())];
    } else {
      Playbook& playbook = seat == table.seat ? own_ : others;
      const int view = playbook.views().Add(position);
      if (!playbook.knows(view)) return false;
      turn.move = Draw(playbook.probabilities(view), random);
      turn.probability = playbook.probabilities(view)[turn.move];
      if (&playbook == &own_) turn.view = view;
    }
    table.turns.push_back(turn);
    position.Play(turn.move);
  }
  return true;
}

PlayedGame Court::Finish(const Table& table) {
  for (int seat = 0; seat < payoffs_.size(); ++seat) payoffs_[seat] = table.position->Payoff(seat);
  return {table.turns, payoffs_, table.seat};
}

}  // namespace rlserve
