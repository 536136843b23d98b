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
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/hosting/experience/writers.h"

namespace rlserve {

// A queue before Writers for each writer that has asked for a delay. It is saved with the agent.
// Not thread-safe.
class WaitingRows {
 public:
  explicit WaitingRows(Spaces spaces) : spaces_(std::move(spaces)) {}

  // Whether the writer's rows must go through Hold, in a request that asks for `delay`.
  bool Delays(const std::string& writer, std::optional<int> delay = std::nullopt) const {
    return delay > 0 || queues_.contains(writer);
  }
  int count(const std::string& writer) const;

  // Whether Hold may be called with these. An unset `delay` stays as it was.
  absl::Status Admits(const std::string& writer, int rows, std::span<const uint64_t> decisions,
                      std::optional<int> delay) const;
  void Hold(const Upload& upload, std::span<const uint64_t> decisions, std::optional<int> delay);
  // Delivers the writer's rows that have waited long enough, until `stop` says to leave the rest.
  absl::Status Release(const std::string& writer, Writers& writers, Inbox& inbox,
                       absl::FunctionRef<bool()> stop);

  // The reward of the waiting row with this decision, or null if there is none.
  double* Find(uint64_t decision) const;

  // The writers with a delay that have gone silent.
  std::vector<std::string> Silent() const;
  // Ends the writer's delay, if it has one, and goes on as Release does.
  absl::Status Flush(const std::string& writer, Writers& writers, Inbox& inbox,
                     absl::FunctionRef<bool()> stop);
  // Ends the writer's episodes with the rows that are waiting.
  void Truncate(const std::string& writer);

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
