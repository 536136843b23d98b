#include "server/hosting/games/game_table.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/status.h"

namespace rlserve {
namespace {

// gRPC wakes no one when a call is cancelled.
constexpr auto kPoll = std::chrono::milliseconds(100);

}  // namespace

GameTable::GameTable(Plan plan) : plan_(std::move(plan)), seats_(game().spec().seats) {
  for (const auto& [seat, opponent] : plan_.hosted) seats_[seat].taken = true;
}

absl::StatusOr<int> GameTable::Take(std::optional<int> seat) {
  const std::scoped_lock lock(mutex_);
  RETURN_IF_ERROR(end_);
  const int count = game().spec().seats;
  const auto free =
      static_cast<int>(std::ranges::find(seats_, false, &Seat::taken) - seats_.begin());
  if (!seat && free == count) return absl::AlreadyExistsError("every seat is taken");
  const int wanted = seat.value_or(free);
  if (wanted < 0 || wanted >= count) {
    return Invalid("seat is ", wanted, ", but the game has seats 0 to ", count - 1);
  }
  if (std::exchange(seats_[wanted].taken, true)) {
    return absl::AlreadyExistsError(absl::StrCat("seat ", wanted, " is taken"));
  }
  Changed();
  return wanted;
}

absl::StatusOr<GameTable::Turn> GameTable::Wait(int seat,
                                                absl::FunctionRef<absl::Status()> interruption) {
  const Clock::time_point began = Clock::now();
  for (std::unique_lock lock(mutex_);;) {
    // A result is still owed if the table has ended since.
    if (std::exchange(seats_[seat].owed_result, false)) {
      Changed();
      return Show(seat);
    }
    RETURN_IF_ERROR(interruption());
    RETURN_IF_ERROR(end_);
    if (!thinking_) {
      const std::optional<int> awaited = Awaited();
      if (!awaited) {
        Advance(lock, interruption);
        continue;
      }
      if (*awaited == seat) {
        seats_[seat].told_to_move = true;
        return Show(seat);
      }
      if (Clock::now() - std::max(began, changed_at_) >= plan_.patience) {
        end_ = Impatience(*awaited);
        Changed();
        return end_;
      }
    }
    change_.wait_for(lock, kPoll);
  }
}

absl::Status GameTable::Play(int seat, int64_t move) {
  const std::scoped_lock lock(mutex_);
  if (!seats_[seat].told_to_move) return NotNow("wait for your turn before you move");
  RETURN_IF_ERROR(end_);
  if (!position_->Allows(move)) {
    return Invalid("move is ", move, ", but the legal ones are ",
                   absl::StrJoin(Show(seat).legal_moves, ", "));
  }
  seats_[seat].told_to_move = false;
  Make(static_cast<Move>(move));
  return absl::OkStatus();
}

void GameTable::End(const absl::Status& reason) {
  const std::scoped_lock lock(mutex_);
  end_.Update(reason);
  Changed();
}

std::optional<int> GameTable::Awaited() const {
  if (playing()) {
    const int mover = position_->mover();
    return mover == kChance || plan_.hosted.contains(mover) ? std::nullopt : std::optional(mover);
  }
  for (int seat = 0; seat < std::ssize(seats_); ++seat) {
    if (!seats_[seat].taken || seats_[seat].owed_result) return seat;
  }
  return std::nullopt;
}

absl::Status GameTable::Impatience(int awaited) const {
  const char* const failing = !seats_[awaited].taken ? "was not taken"
                              : playing()            ? "did not move"
                                                     : "did not ask for the result";
  return absl::AbortedError(absl::StrCat("the table has ended, since seat ", awaited, " ", failing,
                                         " within ", plan_.patience.count(), " s"));
}

void GameTable::Advance(std::unique_lock<std::mutex>& lock,
                        absl::FunctionRef<absl::Status()> interruption) {
  if (!playing()) {
    // With new entropy for each game, those before it tell nothing about its deal.
    random_ = Random(Entropy());
    for (Seat& seat : seats_) seat.memory.clear();
    position_ = game().Start();
    Changed();
    return;
  }
  const int mover = position_->mover();
  const HostedOpponent* const opponent = mover == kChance ? nullptr : plan_.hosted.at(mover).get();
  if (opponent == nullptr) return Make(position_->RandomMove(random_));
  bool abandoned = false;
  const auto cancelled = [&] {
    const std::scoped_lock look(mutex_);
    return abandoned = abandoned || !end_.ok() || !interruption().ok();
  };
  thinking_ = true;
  lock.unlock();
  const Move move = opponent->ChooseUnless(cancelled, *position_, seats_[mover].memory, random_);
  lock.lock();
  thinking_ = false;
  if (!abandoned) Make(move);
}

void GameTable::Make(Move move) {
  position_->Play(move);
  for (int seat = 0; seat < std::ssize(seats_); ++seat) {
    seats_[seat].owed_result = !playing() && !plan_.hosted.contains(seat);
  }
  Changed();
}

GameTable::Turn GameTable::Show(int seat) const {
  const GameSpec& spec = game().spec();
  Turn turn = {Batch(spec.spaces.observation, 1), std::vector<Move>(spec.moves),
               position_->ToString(seat)};
  position_->Observe(seat, turn.view.leaf<uint8_t>());
  turn.legal_moves.resize(position_->LegalMoves(turn.legal_moves).size());
  if (!playing()) turn.payoff = position_->Payoff(seat);
  return turn;
}

void GameTable::Changed() {
  changed_at_ = Clock::now();
  change_.notify_all();
}

}  // namespace rlserve
