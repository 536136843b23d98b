// Teaching a hosted agent over a stream.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "client/cpp/client.h"
#include "core/batch.h"
#include "core/policy.h"
#include "rlserve/v1/agent_service.pb.h"

namespace rlserve {

// An `Interact` stream, for a simulator that owns its loop. For one thread at a time. A refused
// request changes nothing, and the stream stays open.
//
// It carries on when the server comes back after a loss, unless it has a reward delay. The episodes
// under way count as truncated, and each lane's next row starts a new one: the agent does not learn
// from that row's step.
class RemoteInteraction {
 public:
  // What happened, a row per observation. InteractRequest says what each field means, and what an
  // empty one stands for.
  struct Rows {
    Batch observations;
    Masks masks;
    std::vector<double> rewards;
    Flags terminated;
    Flags truncated;
    Flags starts;
    std::vector<int32_t> lanes;
  };

  // Begins an episode in lanes 0, 1, 2 and so on.
  absl::Status Start(const Batch& observations, const Masks& masks = {});
  absl::Status Send(const Rows& rows);
  // Adds to the reward for a lane's last action. It goes with the next request.
  void AddReward(int lane, double reward);
  // The same for one of `decision_ids()`, as many steps late as the stream's reward delay allows.
  void AddLateReward(uint64_t decision_id, double reward);
  // Returns when the agent has taken everything. Episodes under way count as truncated.
  absl::Status Close();

  // The last answer: the lanes that must now act, and a row for each.
  const std::vector<int32_t>& lanes() const { return lanes_; }
  const Batch& actions() const { return actions_; }
  // Empty without a reward delay.
  std::span<const uint64_t> decision_ids() const { return decision_ids_; }
  int64_t policy_version() const { return policy_version_; }
  // How often it has carried on after a loss.
  int reconnections() const { return reconnections_; }

 private:
  friend class RemoteAgent;

  RemoteInteraction(const Client& client, const Space& action_space)
      : client_(client), actions_(action_space) {}

  absl::Status Open();
  absl::Status Exchange();
  absl::Status Deliver(const Rows& rows);
  absl::Status ReadResponse();

  Client client_;
  v1::InteractRequest opening_;
  std::optional<ClientStream<v1::InteractRequest>> stream_;
  // The lanes that have had no row since the stream was opened anew.
  absl::flat_hash_set<int32_t> cut_;
  int reconnections_ = 0;
  v1::InteractRequest request_;
  v1::InteractResponse response_;
  std::vector<int32_t> lanes_;
  std::vector<uint64_t> decision_ids_;
  Batch actions_;
  int64_t policy_version_ = 0;
};

}  // namespace rlserve
