// The part of Agent that keeps what clients change: journalling, syncing and pushing back.
#include "core/status.h"
#include "server/hosting/agent/agent.h"

namespace rlserve {
namespace {

// A checkpoint is due when relearning the journal would take this long.
constexpr std::chrono::nanoseconds kLongestRelearning = std::chrono::seconds(20);
// Callers that were already waiting for the agent, workers' games and real-time streams may go this
// many times as far.
constexpr int kGrace = 2;

}  // namespace

absl::Status Agent::Turn::Commit(Change change, absl::FunctionRef<bool()> cancelled) const {
  RETURN_IF_ERROR(agent_->Append(change));
  return agent_->Learn(change, cancelled);
}

absl::Status Agent::Turn::FollowUp(Change change) const {
  if (!agent_->Overdue(kGrace)) agent_->Append(change).IgnoreError();
  return agent_->Learn(change);
}

bool Agent::Turn::full() const { return agent_->Overdue(kGrace); }

absl::Status Agent::Append(Change change) {
  if (unannounced_) {
    // A release that knows no journal must not take the folder for one that it can read.
    RETURN_IF_ERROR(folder().Upgrade(kBlueprintFile));
    RETURN_IF_ERROR(journal_.Append(Encode(&*unannounced_)));
    unannounced_.reset();
  }
  return journal_.Append(Encode(change));
}

absl::Status Agent::AppendAhead(absl::string_view entry) {
  if (journal_bytes() > kGrace * workshop_.journal_bytes) {
    return TooLarge("the journal is waiting for a checkpoint; send the steps more slowly");
  }
  RETURN_IF_ERROR(journal_.Append(entry));
  unsaved_ = true;
  return absl::OkStatus();
}

absl::Status Agent::Learn(Change change, absl::FunctionRef<bool()> cancelled) {
  const Clock::time_point start = Clock::now();
  bool cut_short = false;
  const auto stop = [this] { return closing(); };
  const auto abandon = [&] { return cut_short = cancelled(); };
  absl::Status status = Apply(change, {*state_, spaces(), folder_, stop, abandon});
  // Recovery would learn the whole of a request that was cut short, which may take any time.
  relearning_ += (Clock::now() - start + (cut_short ? 1 : 0) * kLongestRelearning).count();
  return status;
}

bool Agent::Overdue(int times) const {
  return journal_.broken() || journal_bytes() > times * workshop_.journal_bytes ||
         relearning_ > times * kLongestRelearning.count();
}

absl::Status Agent::MakeRoom() {
  if (!Overdue(1)) return absl::OkStatus();
  const absl::MutexLock folder_lock(&folder_mutex_);
  if (!Overdue(1)) return absl::OkStatus();
  const Clock::time_point start = Clock::now();
  if (start < next_attempt_) return no_room_;
  const absl::Status status = SaveLocked();
  // If only the history failed, there is room.
  if (status.ok() || !Overdue(1)) return absl::OkStatus();
  // Saves that are bound to fail get a tenth of the time.
  next_attempt_ = Clock::now() + 9 * (Clock::now() - start);
  return no_room_ = Annotate(status, "the journal takes no more until there is a checkpoint");
}

absl::StatusOr<Agent::Turn> Agent::LockToCommit() {
  for (;;) {
    RETURN_IF_ERROR(MakeRoom());
    if (Turn turn = Lock(); !Overdue(kGrace) || closing()) return turn;
  }
}

absl::StatusOr<Agent::Turn> Agent::LockForLine() {
  if (Turn turn = Lock(); !turn.full()) {
    OutdateSummary();
    return turn;
  }
  ASSIGN_OR_RETURN(Turn turn, LockToCommit());
  OutdateSummary();
  return turn;
}

void Agent::SaveIfDue() {
  if (!Overdue(1) || !folder_mutex_.TryLock()) return;
  folder_mutex_.Unlock();
  MakeRoom().IgnoreError();  // If it keeps failing, the journal fills and says why.
}

std::optional<Agent::Turn> Agent::TryLockToCommit() {
  if (Overdue(1)) return std::nullopt;
  const std::unique_lock next(turnstile_, std::try_to_lock);
  if (!next) return std::nullopt;
  std::unique_lock lock(state_mutex_, std::try_to_lock);
  if (!lock) return std::nullopt;
  return Turn(*this, std::move(lock));
}

Agent::Turn Agent::LockToFollowUp() {
  MakeRoom().IgnoreError();
  Turn turn = Lock();
  OutdateSummary();
  return turn;
}

absl::Status Agent::Sync() {
  if (journal_.Sync().ok()) return absl::OkStatus();
  absl::Status status = MakeRoom();
  if (status.ok()) status = journal_.Sync();
  if (status.ok()) return status;
  return absl::UnavailableError(absl::StrCat(
      "the agent took the request, but it may not survive a power cut, so send it again under the "
      "same number: ",
      status.message()));
}

absl::Status Agent::Transact(absl::FunctionRef<absl::Status(const Turn&)> work) {
  {
    ASSIGN_OR_RETURN(const Turn turn, LockToCommit());
    OutdateSummary();
    RETURN_IF_ERROR(work(turn));
  }
  return Sync();
}

}  // namespace rlserve
