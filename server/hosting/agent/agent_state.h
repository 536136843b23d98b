// Everything about an agent that changes as it learns, which is what a checkpoint holds.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/hosting/agent/blueprint.h"
#include "server/hosting/agent/inbox.h"
#include "server/hosting/experience/decision_table.h"
#include "server/hosting/experience/early_rewards.h"
#include "server/hosting/experience/logged_data.h"
#include "server/hosting/experience/streams.h"
#include "server/hosting/experience/waiting_rows.h"
#include "server/hosting/experience/writers.h"
#include "server/hosting/runs/rollout.h"
#include "server/hosting/runs/run_plan.h"
#include "server/hosting/runs/selection.h"
#include "server/hosting/workers/game_ledger.h"
#include "server/hosting/workers/parcel_ledger.h"

namespace rlserve {

// Not thread-safe: Agent::Lock guards it.
struct AgentState {
  AgentState(std::unique_ptr<Learner> learner, const Blueprint& blueprint)
      : inbox(std::move(learner), blueprint),
        waiting(blueprint.spaces),
        logged(blueprint.spaces),
        rollout(blueprint.spaces, inbox.learner().policy().memory_size()),
        streams(blueprint.spaces),
        // They come in any order, so it takes twice the table's to outlast each of its decisions.
        early_rewards(2 * DecisionTable::Capacity(blueprint.spaces.action)) {}

  bool serves_best() const { return selection.served_version == inbox.policy_version(); }
  // Until the agent learns more, greedy calls use `selection.best`, which must be set.
  void ServeBest();
  void Serialize(Archive& archive);

  Inbox inbox;
  Writers writers;
  WaitingRows waiting;
  LoggedData logged;
  Rollout rollout;
  Selection selection;
  Streams streams;
  EarlyRewards early_rewards;
  RunProgress run;
  // The backlog, as entries. It is set only for as long as a checkpoint is being made or read.
  std::vector<std::string> unlearned;
  // These two are saved only for a learner of games.
  GameLedger ledger;
  // Steps that its last update covered, and that no run has counted yet.
  double uncounted_steps = 0;
  // It is saved once a worker has sent transitions.
  ParcelLedger parcels;
};

}  // namespace rlserve
