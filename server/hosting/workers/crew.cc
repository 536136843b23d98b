#include "server/hosting/workers/crew.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/archive.h"
#include "core/status.h"
#include "core/wire.h"

namespace rlserve {
namespace {

using Account = ParcelLedger::Account;
using std::chrono::milliseconds;

// Small enough for a slow link to carry within a worker's patience, and for its copies to stay in
// the cache.
constexpr int64_t kParcelBytes = 1 << 20;
constexpr auto kLongestWait = milliseconds(500);
// Those who wait look this often for what wakes nobody, such as a cancelled call or an expiry.
constexpr auto kGlance = milliseconds(50);
// A parcel whose caller leaves is still finished, unless that takes longer than this.
constexpr auto kGrace = std::chrono::seconds(1);
// Weights are replaced so many times in a window. They also hold schedules, so they have a life.
constexpr int kWeightsPerWindow = 16;
constexpr auto kWeightsLife = std::chrono::seconds(1);

Pacer::Options Pacing(const Agent& agent, const Crew::Options& options) {
  // A reward, a probability and two flags.
  constexpr int64_t kBytesAroundRow = 18;
  // The observations after a parcel's last step are sent again with the next, so it needs a few.
  constexpr int64_t kLeastSteps = 16;
  const Spaces& spaces = agent.spaces();
  const int64_t row_bytes = WireBytesPerRow(spaces.observation, v1::TENSOR_FORM_DATA) +
                            WireBytesPerRow(spaces.action, v1::TENSOR_FORM_DATA) +
                            spaces.action.mask_width() + kBytesAroundRow;
  // With those and with final observations, a parcel may be three times as large.
  const int64_t bytes = std::min(kParcelBytes, options.request_bytes / 4);
  const int64_t largest = std::clamp<int64_t>(bytes / row_bytes, 1, Parcel::kMaxTransitions);
  const WorkerTraits traits = agent.traits().workers.value_or(WorkerTraits());
  const int64_t window = std::max<int64_t>(traits.max_lag * traits.steps_per_version, 1);
  const int64_t lanes = std::min<int64_t>({options.num_envs, largest / kLeastSteps, window});
  return {window, static_cast<int32_t>(largest), static_cast<int>(std::max<int64_t>(lanes, 1))};
}

// `room` is the steps that the run still wants.
absl::StatusOr<Account> Commit(Parcel& parcel, int64_t room, Agent& agent, const Agent::Turn& state,
                               absl::FunctionRef<bool()> cancelled) {
  const Account before = state->parcels.Find(parcel.worker);
  if (parcel.sequence < before.sequence) {
    return absl::AbortedError(absl::StrCat("sequence is ", parcel.sequence, ", but the parcel ",
                                           before.sequence, " of this worker has overtaken it"));
  }
  if (parcel.sequence == before.sequence && before.settled) return before;
  if (agent.closing()) return absl::UnavailableError("the agent is closing");
  if (cancelled()) return absl::CancelledError();
  parcel.Judge(*state, room);
  if (parcel.wanted > 0) RETURN_IF_ERROR(agent.CheckRoom());
  if (parcel.wanted > 0 || parcel.refusal == Refusal::kTooOld) {
    agent.traffic().CountLag(parcel.transitions, parcel.transitions * parcel.Lag(*state),
                             Crew::Clock::now());
  }
  const Crew::Clock::time_point end = Crew::Clock::now() + kGrace;
  RETURN_IF_ERROR(state.Commit(&parcel, [&] { return Crew::Clock::now() > end && cancelled(); }));
  return state->parcels.Find(parcel.worker);
}

}  // namespace

Crew::Crew(Agent& agent, Options options, std::atomic<int64_t>& steps)
    : agent_(agent),
      options_(std::move(options)),
      pacing_(Pacing(agent, options_)),
      steps_(steps),
      pacer_(pacing_) {}

bool Crew::WeightsAreFresh(int64_t position) {
  const std::lock_guard lock(mutex_);
  if (weights_ == nullptr) return false;
  const bool has_aged = Clock::now() - weights_->time > kWeightsLife;
  return position - weights_->position <= (has_aged ? 0 : pacing_.window / kWeightsPerWindow);
}

void Crew::RefreshWeights(const Inbox& inbox) {
  if (closed_ || WeightsAreFresh(inbox.policy_version())) return;
  auto weights = std::make_shared<const Weights>(
      Weights{inbox.learner().weights_version(), Entropy(), inbox.policy_version(), Clock::now(),
              SaveToBytes(*inbox.learner().Freeze())});
  const std::lock_guard lock(mutex_);
  weights_.swap(weights);
}

Crew::Grant Crew::Ask(const Pacer::Request& request, absl::FunctionRef<bool()> cancelled) {
  const Clock::time_point end = Clock::now() + (request.held == 0 ? kLongestWait : milliseconds(0));
  std::unique_lock lock(mutex_);
  // With a seat taken, the run stops acting, and so leaves the weights fresh.
  if (!pacer_.Seat(request, Clock::now())) return {.standby = true};
  for (;; changed_.wait_for(lock, kGlance)) {
    lock.unlock();
    if (!WeightsAreFresh(agent_.policy_version())) RefreshWeights(agent_.Lock()->inbox);
    if (cancelled()) return {};
    lock.lock();
    if (closed_) return {};
    const Pacer::Moment moment{Clock::now(), agent_.policy_version(), weights_->position,
                               options_.max_steps - steps_};
    if (const int32_t transitions = pacer_.Grant(request, moment); transitions > 0) {
      return {.transitions = transitions, .weights = weights_};
    }
    if (moment.now >= end) return {};
  }
}

absl::StatusOr<Account> Crew::Submit(Parcel& parcel, absl::FunctionRef<bool()> cancelled) {
  const auto tell = [this](auto change) {
    const std::lock_guard lock(mutex_);
    change();
  };
  tell([&] { pacer_.BeginCall(parcel.worker); });
  const absl::Cleanup end = [&] { tell([&] { pacer_.EndCall(parcel.worker, Clock::now()); }); };

  absl::StatusOr<Account> fate;
  {
    ASSIGN_OR_RETURN(const Agent::Turn state, agent_.LockToCommit());
    const Clock::time_point start = Clock::now();
    const int64_t before = state->inbox.transitions();
    parcel.run = options_.run;
    fate = Commit(parcel, closed_ ? 0 : options_.max_steps - steps_, agent_, state, cancelled);
    if (const int64_t learned = state->inbox.transitions() - before; learned > 0) {
      steps_ += learned;
      tell([&] { pacer_.Time(learned, Clock::now() - start); });
      // Later, whoever wanted them would wait behind all the other parcels.
      RefreshWeights(state->inbox);
    }
  }
  // Only now has the agent published its position, which takes the place of the grant.
  tell([&] {
    if (fate.ok()) pacer_.Release(parcel.worker, parcel.sequence);
    if (parcel.refusal == Refusal::kTooOld) pacer_.Rest(parcel.worker, Clock::now());
    has_news_ = true;
  });
  changed_.notify_all();
  if (fate.ok()) RETURN_IF_ERROR(agent_.Sync());
  return fate;
}

absl::StatusOr<Account> Crew::TurnAway(Agent& agent, Parcel& parcel) {
  Account fate;
  RETURN_IF_ERROR(agent.Transact([&](const Agent::Turn& state) {
    ASSIGN_OR_RETURN(fate, Commit(parcel, 0, agent, state, [] { return false; }));
    return absl::OkStatus();
  }));
  return fate;
}

bool Crew::Attended() {
  const std::lock_guard lock(mutex_);
  return pacer_.Attended(Clock::now());
}

void Crew::AwaitParcel() {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, kGlance, [this] { return has_news_; });
  has_news_ = false;
}

void Crew::CutLanes(Clock::time_point silent_since) {
  const Agent::Turn state = agent_.LockToFollowUp();
  Silence silence{state->parcels.SilentSince(silent_since)};
  // The inbox keeps a failure of the learner.
  if (!silence.writers.empty()) state.FollowUp(&silence).IgnoreError();
}

void Crew::Tend() {
  const Clock::time_point now = Clock::now();
  if (now < next_tending_) return;
  next_tending_ = now + std::chrono::seconds(1);
  CutLanes(now - kSilence);
}

void Crew::Close() {
  closed_ = true;
  changed_.notify_all();
  // Taking the agent's lock also waits for the parcel under way.
  CutLanes(agent_.closing() ? Clock::time_point::min() : Clock::time_point::max());
  const std::lock_guard lock(mutex_);
  weights_.reset();
}

}  // namespace rlserve
