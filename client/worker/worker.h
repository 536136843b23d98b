// Doing a job for a server that may come and go.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "client/worker/job.h"

namespace rlserve {

struct WorkerStatus {
  enum class State : uint8_t { kWaiting, kPaused, kStandby, kWorking, kStopped };

  bool operator==(const WorkerStatus&) const = default;

  // Those of its job.
  std::string id;
  std::string unit;

  State state = State::kWaiting;
  // What it is waiting for, or what kept it from delivering at the end.
  std::string obstacle;
  // Of its weights.
  std::optional<int64_t> version;

  // The results that the server has said it stored, and those that it said it never will.
  int64_t acknowledged = 0;
  int64_t refused = 0;
  std::string last_refusal;
  // Finished, and not answered for.
  int64_t held = 0;
  // Those of `held` that have been sent, or are about to be. The server may have stored them.
  int64_t unconfirmed = 0;
  int64_t dropped = 0;
};

struct WorkerOptions {
  // Makes a new connection, or fails within the time given.
  std::function<absl::StatusOr<Client>(absl::Duration timeout)> connect;
  // Called on RunWorker's thread with every change, and before anything is sent.
  std::function<void(const WorkerStatus&)> report = [](const WorkerStatus&) {};
  int threads = 1;
  // The mean time from one delivery to the next, unless the server paces the job. A failed call is
  // first retried after as long.
  absl::Duration interval = absl::Seconds(1);
};

using JobMaker = std::function<std::unique_ptr<Job>()>;

// Does whichever of these `kinds` of job the agent takes; if none, the last says why.
// It works until `stop`, and then delivers what is finished for a few seconds at most. It outwaits
// a missing server or agent, and returns an error only for what waiting would not mend.
absl::Status RunWorker(const std::vector<JobMaker>& kinds, const WorkerOptions& options,
                       const std::stop_token& stop);

}  // namespace rlserve
