#include "agents/search/example.h"

#include <algorithm>

#include "agents/search/tree.h"

namespace rlserve {

ExampleMaker::ExampleMaker(const Game& game, double discount, double lambda)
    : spec_(game.spec()),
      discount_(discount),
      lambda_(lambda),
      start_(game.Start()),
      position_(game.Start()),
      moves_(spec_.moves),
      view_(spec_.spaces.observation.size()),
      owners_(spec_.board->cells()) {}

void ExampleMaker::Make(const GameRecord& record, int index, const Symmetry& symmetry,
                        std::span<uint8_t> view, Example& example) {
  position_->Assign(*start_);
  for (int ply = 0; ply < record.opening + index; ++ply) position_->Play(record.moves[ply]);
  const float sign = SignOf(position_->mover());
  Observe(symmetry, view);
  SetPolicy(record, index, symmetry, example);
  example.value = sign * static_cast<float>(PlayOn(record, index));

  example.owners.clear();
  // People leave dead stones on the board.
  if (record.imitated()) return;
  position_->Owners(owners_);
  example.owners.resize(owners_.size());
  for (size_t cell = 0; cell < owners_.size(); ++cell) {
    example.owners[symmetry.cells[cell]] = static_cast<int8_t>(sign * owners_[cell]);
  }
}

void ExampleMaker::Observe(const Symmetry& symmetry, std::span<uint8_t> view) {
  position_->Observe(position_->mover(), view_);
  const size_t planes = spec_.board->planes;
  for (size_t cell = 0; cell < symmetry.cells.size(); ++cell) {
    std::copy_n(&view_[cell * planes], planes, &view[symmetry.cells[cell] * planes]);
  }
}

void ExampleMaker::SetPolicy(const GameRecord& record, int index, const Symmetry& symmetry,
                             Example& example) {
  example.moves.clear();
  example.policy.clear();
  float sum = 0;
  for (const Move move : position_->LegalMoves(moves_)) {
    const int weight = record.imitated() ? move == record.moves[record.opening + index]
                                         : record.policies[index * spec_.moves + move];
    example.moves.push_back(symmetry.moves[move]);
    sum += example.policy.emplace_back(weight);
  }
  for (float& share : example.policy) share /= sum;
}

double ExampleMaker::PlayOn(const GameRecord& record, int index) {
  double value = 0;
  // The weight that is left for what comes later.
  double left = 1;
  for (size_t ply = record.opening + index; ply < record.moves.size(); ++ply) {
    if (const size_t search = ply - record.opening; search < record.values.size()) {
      value += left * (1 - lambda_) * SignOf(position_->mover()) * record.values[search];
      left *= lambda_;
    }
    position_->Play(record.moves[ply]);
    if (ply + 1 < record.moves.size()) left *= discount_;
  }
  return value + left * record.result;
}

}  // namespace rlserve
