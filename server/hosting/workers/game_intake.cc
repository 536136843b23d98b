#include "server/hosting/workers/game_intake.h"

#include <algorithm>
#include <array>
#include <span>

#include "agents/games/game_learner.h"
#include "core/status.h"
#include "server/hosting/agent/agent.h"
#include "server/hosting/guard.h"

namespace rlserve {

absl::Status StoreSubmission(Submission& submission, AgentState& state) {
  const auto store = [&](int index) {
    return state.inbox.AcceptGameFromClient(std::move(submission.games[index]));
  };
  ASSIGN_OR_RETURN(submission.repeats, state.ledger.Enter(submission.worker, submission.first_game,
                                                          submission.fates, store));
  return absl::OkStatus();
}

absl::Status StoreUpload(GameUpload upload, AgentState& state) {
  if (state.writers.IsRepeat(upload.writer, upload.sequence)) return absl::OkStatus();
  RETURN_IF_ERROR(state.inbox.failure());
  for (GameRecord& game : upload.games)
    RETURN_IF_ERROR(state.inbox.AcceptGameFromClient(std::move(game)));
  state.writers.Acknowledge(upload.writer, upload.sequence, state.inbox);
  return absl::OkStatus();
}

absl::Status CatchUp(Agent& agent, absl::FunctionRef<bool()> enough) {
  while (!enough()) {
    const Agent::Turn state = agent.LockToFollowUp();
    if (!agent.games()->update_due()) break;
    Practice practice;
    RETURN_IF_ERROR(state.FollowUp(&practice));
  }
  return absl::OkStatus();
}

absl::Status SubmissionQueue::CheckRoom() {
  const std::lock_guard lock(mutex_);
  return CheckLength();
}

absl::Status SubmissionQueue::CheckLength() const {
  const size_t games = line_.empty() ? 0 : line_.back()->games_so_far - line_.front()->games_so_far;
  if (line_.size() < kMaxWaiting && games < kMaxWaitingGames) return absl::OkStatus();
  return TooLarge("the agent has ", line_.size(), " calls with games waiting; try again later");
}

absl::Status SubmissionQueue::Store(Submission& submission, Agent& agent) {
  Caller caller{submission};
  std::unique_lock lock(mutex_);
  RETURN_IF_ERROR(CheckLength());
  caller.games_so_far = submission.games.size() + (line_.empty() ? 0 : line_.back()->games_so_far);
  line_.push_back(&caller);
  caller.wake.wait(lock, [&] { return caller.served || line_.front() == &caller; });
  if (caller.served) return caller.outcome;

  lock.unlock();
  const size_t served = TakeTurn(agent);
  lock.lock();
  for (size_t i = 0; i < served; ++i) {
    line_.front()->served = true;
    line_.front()->wake.notify_one();
    line_.pop_front();
  }
  if (!line_.empty()) line_.front()->wake.notify_one();
  return caller.outcome;
}

size_t SubmissionQueue::TakeTurn(Agent& agent) {
  const absl::StatusOr<Agent::Turn> state = agent.LockForLine();
  // Those who come later wait for the next turn, so that no flood can keep a run from its agent.
  std::unique_lock lock(mutex_);
  std::array<Caller*, kMaxWaiting> room;
  const std::span callers(room.begin(), std::ranges::copy(line_, room.begin()).out);
  lock.unlock();
  size_t served = 0;
  for (Caller* const caller : callers) {
    caller->outcome = GuardMemory([&] {
      RETURN_IF_ERROR(state.status());
      return state->Commit(&caller->submission);
    });
    ++served;
    if (state.ok() && state->full()) break;
  }
  return served;
}

}  // namespace rlserve
