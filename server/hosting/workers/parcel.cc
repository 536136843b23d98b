#include "server/hosting/workers/parcel.h"

#include <algorithm>
#include <utility>

#include "core/archive.h"
#include "core/status.h"
#include "server/hosting/agent/agent.h"

namespace rlserve {
namespace {

Refusal Fault(const Parcel& parcel, const ParcelLedger::Account& account, const Learner& learner) {
  // The first part of it has been stored.
  if (parcel.sequence == account.sequence) {
    return account.has_lanes ? Refusal::kNone : Refusal::kLanesCut;
  }
  const int64_t max_lag = learner.traits().workers.value_or(WorkerTraits()).max_lag;
  const int64_t lag = learner.weights_version() - parcel.version;
  if (lag > max_lag) return Refusal::kTooOld;
  // A crash takes back what the run's own steps taught, of which workers already have the weights.
  if (-lag > max_lag) return Refusal::kFutureVersion;
  // Taken up halfway, an episode would have neither its return nor its memory.
  const bool follows =
      account.has_lanes && account.settled && parcel.sequence == account.sequence + 1;
  return parcel.continues && !follows ? Refusal::kLanesCut : Refusal::kNone;
}

absl::Status StoreWanted(const Parcel& parcel, ParcelLedger::Account& account, AgentState& state,
                         absl::FunctionRef<bool()> abandon) {
  Inbox& inbox = state.inbox;
  // In recovery, the checkpoint may be from before the run.
  if (state.run.id != parcel.run) state.run = {parcel.run};
  state.run.seconds = std::max(state.run.seconds, parcel.run_seconds);
  // A crash cuts the lanes of a writer that does not number its requests.
  state.writers.Acknowledge(parcel.worker, parcel.sequence, inbox);
  account.has_lanes = true;
  inbox.Note("policy_lag", static_cast<double>(parcel.Lag(state)));

  std::vector<int64_t> lanes;
  for (int place = 0, first = 0; account.stored < parcel.wanted;
       first += parcel.batches[place++].rows()) {
    const Trajectories& batch = parcel.batches[place];
    const auto store = [&](Transitions rows) {
      lanes.assign(rows.lanes.begin(), rows.lanes.end());
      for (int64_t& lane : lanes) lane += int64_t{place} * Parcel::kMaxTransitions;
      const int64_t before = inbox.transitions();
      const absl::Status status =
          state.writers.Deliver({std::move(rows), lanes, parcel.worker}, inbox, abandon);
      const auto learned = static_cast<int32_t>(inbox.transitions() - before);
      state.parcels.CountStored(account, learned);
      state.run.steps += learned;
      if (!status.ok() || account.stored == parcel.wanted || !abandon()) return status;
      return absl::UnavailableError("the parcel was cut short; sending it again adds the rest");
    };
    const int end = std::min(batch.rows(), parcel.wanted - first);
    RETURN_IF_ERROR(
        batch.Expand(std::min(account.stored - first, end), end, Inbox::kSliceRows, store));
  }
  return absl::OkStatus();
}

}  // namespace

int64_t Parcel::Lag(const AgentState& state) const {
  return std::max<int64_t>(state.inbox.learner().weights_version() - version, 0);
}

void Parcel::Judge(const AgentState& state, int64_t room) {
  const ParcelLedger::Account account = state.parcels.Find(worker);
  const bool open = room > 0 && state.inbox.failure().ok();
  refusal = open ? Fault(*this, account, state.inbox.learner()) : Refusal::kRunOver;
  run_seconds = state.run.seconds;
  if (refusal != Refusal::kNone) {
    wanted = 0;
    return batches.clear();
  }
  const int32_t stored = sequence == account.sequence ? account.stored : 0;
  wanted = stored + static_cast<int32_t>(std::min<int64_t>(transitions - stored, room));
  if (wanted < transitions) refusal = Refusal::kRunOver;
}

void Parcel::Serialize(Archive& archive) {
  uint64_t count = batches.size();
  archive(worker, sequence, version, continues, transitions, wanted, refusal, run, run_seconds,
          count);
  archive.Require(count <= kMaxBatches, "the count of batches");
  if (archive.reading() && archive.ok()) batches.assign(count, Trajectories(spaces));
  for (Trajectories& batch : batches) archive(batch);
}

bool Parcel::Fits(const AgentState& state) const {
  const auto check = [&](const Transitions& slice) {
    return slice.IsWhole() ? state.inbox.learner().Check(slice) : absl::DataLossError("");
  };
  int64_t rows = 0;
  for (const Trajectories& batch : batches) {
    if (!batch.IsWhole() || !batch.Expand(0, batch.rows(), Inbox::kSliceRows, check).ok())
      return false;
    rows += batch.rows();
  }
  return state.inbox.learner().traits().workers && sequence > 0 && version >= 0 && wanted >= 0 &&
         wanted <= rows && wanted <= transitions && transitions <= kMaxTransitions &&
         refusal <= Refusal::kRunOver && run_seconds >= 0 && run_seconds < 1e9;
}

absl::Status StoreParcel(const Parcel& parcel, AgentState& state,
                         absl::FunctionRef<bool()> abandon) {
  ParcelLedger::Account& account = state.parcels.Open(parcel.worker);
  if (parcel.sequence > account.sequence) {
    if (!parcel.continues) state.writers.CloseLanes(parcel.worker, state.inbox);
    account.sequence = parcel.sequence;
    account.stored = 0;
    account.settled = false;
  }
  if (parcel.sequence < account.sequence || account.settled) return absl::OkStatus();
  if (account.stored < parcel.wanted) RETURN_IF_ERROR(StoreWanted(parcel, account, state, abandon));
  const int32_t rest = std::max(parcel.transitions - account.stored, 0);
  state.parcels.Settle(account, parcel.refusal == Refusal::kNone ? 0 : rest, parcel.refusal);
  if (parcel.refusal != Refusal::kNone) {
    state.writers.CloseLanes(parcel.worker, state.inbox);
    account.has_lanes = false;
  }
  return absl::OkStatus();
}

}  // namespace rlserve
