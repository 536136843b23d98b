#include "server/hosting/agent/agent_state.h"

#include "core/archive.h"

namespace rlserve {

void AgentState::ServeBest() {
  if (serves_best()) return;
  inbox.AdvanceVersion();
  selection.served_version = inbox.policy_version();
}

void AgentState::Serialize(Archive& archive) {
  archive(inbox, writers, waiting, logged, rollout);
  selection.Serialize(archive, inbox.learner());
  if (inbox.learner().games() != nullptr) archive(ledger, uncounted_steps);
  archive.Require(
      !archive.reading() || (writers.Fits(inbox) && logged.Fits(inbox) && rollout.Fits(inbox)),
      "the state of a lane");
  if (archive.reading() && (!archive.ok() || archive.Finish().ok())) return;  // Format 1 ends here.
  inbox.SerializeChecksum(archive);
  writers.SerializeDoubts(archive);
  streams.Serialize(archive, inbox);
  archive(early_rewards, run, unlearned);
  if (!inbox.learner().traits().workers) return;
  if (archive.reading() ? !archive.Finish().ok() : !parcels.empty()) archive(parcels);
}

}  // namespace rlserve
