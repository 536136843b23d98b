// What a worker does for an agent.
#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "client/cpp/client.h"
#include "core/random_name.h"

namespace rlserve {

// It makes results, such as games, from the agent's weights, and holds them until the server has
// answered for them. Many threads call Produce, and one other thread the rest.
class Job {
 public:
  struct Orders {
    bool paused = false;
    // Of the weights.
    int64_t version = 0;
    // The results thrown away, because the agent is no longer the one that they were for.
    int64_t dropped = 0;
    // The run has enough workers without this one.
    bool standby = false;
  };

  struct Receipt {
    int stored = 0;
    int refused = 0;
    // Why the first of those was refused.
    absl::Status refusal;
    bool paused = false;
    // The server has other weights.
    bool stale = false;
  };

  virtual ~Job() = default;

  // By this the server tells its results from all others.
  const std::string& id() const { return id_; }
  // What one result is called.
  virtual const char* unit() const = 0;
  // Whether it makes only what each Fetch grants. Fetch then does the waiting, and the worker calls
  // it before every delivery and without a rest.
  virtual bool paced() const { return false; }

  // Makes results until `stop`. It waits while it is paused, lacks weights or holds too many.
  virtual void Produce(std::stop_token stop) = 0;
  // What has begun is still finished.
  virtual void SetPaused(bool paused) = 0;
  virtual int64_t held() const = 0;

  // Asks the server what to do, and takes its weights if they are new. FAILED_PRECONDITION if the
  // agent needs another kind of job.
  virtual absl::StatusOr<Orders> Fetch(const Client& client) = 0;
  // Makes a parcel of the oldest results that it holds, and returns how many.
  virtual int Pack() = 0;
  // Sends that parcel. After an error its results are still held, and will count once.
  virtual absl::StatusOr<Receipt> Send(const Client& client) = 0;

 private:
  const std::string id_ = RandomName();
};

}  // namespace rlserve
