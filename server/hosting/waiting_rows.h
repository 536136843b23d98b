// The rows of Update calls that wait for late rewards.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "absl/functional/function_ref.h"
#include "server/hosting/writers.h"

namespace rlserve {

// A queue before Writers for each writer that has asked for a delay. It is saved with the agent.
// Not thread-safe.
class WaitingRows {
 public:
  explicit WaitingRows(Spaces spaces) : spaces_(std::move(spaces)) {}

  // Whether the writer's rows must go through Hold.
  bool Delays(const std::string& writer) const { return queues_.contains(writer); }
  int count(const std::string& writer) const;

  // Whether Hold may be called with these. An unset `delay` stays as it was.
  absl::Status Admits(const Upload& upload, std::span<const uint64_t> decisions,
                      std::optional<int> delay) const;
  void Hold(const Upload& upload, std::span<const uint64_t> decisions, std::optional<int> delay);
  // Delivers the writer's rows that have waited long enough, until `stop` says to leave the rest.
  absl::Status Release(const std::string& writer, Writers& writers, Inbox& inbox,
                       absl::FunctionRef<bool()> stop);

  // The reward of the waiting row with this decision, or null if there is none.
  double* Find(uint64_t decision) const;

  // Delivers the rows of writers that have gone silent, and says if there were any such writers.
  bool Expire(Writers& writers, Inbox& inbox, absl::FunctionRef<bool()> stop);

  void Serialize(Archive& archive);

 private:
  struct Row {
    Transitions transition;
    std::optional<int64_t> lane;
    uint64_t decision = 0;
  };
  struct Queue {
    int delay = 0;
    std::deque<Row> rows;
    std::chrono::steady_clock::time_point last_heard = std::chrono::steady_clock::now();
  };

  void Push(Row row, Queue& queue);

  Spaces spaces_;
  std::map<std::string, Queue> queues_;
  std::unordered_map<uint64_t, double*> rewards_;  // By decision.
};

}  // namespace rlserve
