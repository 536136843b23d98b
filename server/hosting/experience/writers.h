// The callers of Update.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/hosting/agent/inbox.h"

namespace rlserve {

// One Update call, which the inbox admits.
struct Upload {
  // Its lanes are as many as `lanes`, and are filled in on delivery.
  Transitions transitions;
  // In the writer's own numbers; empty if the rows are unrelated.
  std::span<const int64_t> lanes;
  std::string writer;
  uint64_t sequence = 0;
};

// Remembers each writer's last request, so that a retry counts once, and gives the lanes that it
// names lanes of the inbox. Not thread-safe.
class Writers {
 public:
  // After this long without a word, a writer is taken to have gone.
  static constexpr auto kSilence = std::chrono::hours(1);

  // Whether that request has been delivered whole. One without a sequence number never has.
  bool IsRepeat(const std::string& writer, uint64_t sequence) const;

  // Between slices of a long upload it asks `abandon`; if that says yes it returns UNAVAILABLE, and
  // a retry goes on from where it was.
  absl::Status Deliver(Upload upload, Inbox& inbox, absl::FunctionRef<bool()> abandon);
  // Notes that a request that brought no transitions has been delivered.
  void Acknowledge(const std::string& writer, uint64_t sequence, Inbox& inbox);

  // Those that hold lanes and have gone silent.
  std::vector<std::string> Silent() const;
  // The writer's episodes under way count as truncated.
  void CloseLanes(const std::string& writer, Inbox& inbox);

  // Notes that each may have lost a request while the agent was away. Returns those that do not
  // number their requests.
  std::vector<std::string> Doubt();
  // Whether this is a writer's first request since Doubt, and the one before it did not arrive.
  bool Skips(const std::string& writer, uint64_t sequence) const;

  void Serialize(Archive& archive);
  // What format 2 added.
  void SerializeDoubts(Archive& archive);
  // Whether what was read agrees with the inbox.
  bool Fits(const Inbox& inbox) const;

 private:
  struct Writer {
    void Serialize(Archive& archive);

    uint64_t sequence = 0;
    // The rows already learned of the request numbered `sequence`, if it was abandoned.
    std::optional<int> partial_rows;
    int64_t last_turn = 0;
    bool doubted = false;
    std::chrono::steady_clock::time_point last_heard = std::chrono::steady_clock::now();
    std::map<int64_t, int32_t> lanes;
  };

  Writer& Find(const std::string& id, Inbox& inbox);
  absl::Status DeliverSlice(Transitions& slice, std::span<const int64_t> lanes, Writer& writer,
                            Inbox& inbox);
  static void CloseLanes(Writer& writer, Inbox& inbox);

  std::map<std::string, Writer> writers_;
  int64_t turn_ = 0;
};

}  // namespace rlserve
