// Ends the streams whose tokens have been withdrawn. The gate judges a call only as it begins.
#pragma once

#include <list>
#include <string>

#include "absl/synchronization/mutex.h"
#include "server/access/roles.h"

namespace grpc {
class ServerContext;
}

namespace rlserve {

class Gate;

// Thread-safe.
class OpenStreams {
 public:
  // Lists a stream for as long as it lives, which `context` must outlast.
  class Entry {
   public:
    Entry(OpenStreams& streams, grpc::ServerContext& context, Role needed);
    Entry(const Entry&) = delete;
    ~Entry();

   private:
    friend class OpenStreams;

    OpenStreams& streams_;
    grpc::ServerContext& context_;
    const Role needed_;
    std::string token_;
    std::list<const Entry*>::iterator place_;
  };

  // Ends those that `gate` would no longer admit. The code is UNAVAILABLE, at which a client opens
  // its stream again: either it has a newer token by now, or the gate tells it what it lacks.
  void EndUnwelcome(const Gate& gate);

 private:
  absl::Mutex mutex_;
  std::list<const Entry*> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rlserve
