#include "server/access/open_streams.h"

#include <grpc/grpc.h>
#include <grpcpp/server_context.h>

#include "server/access/gate.h"

namespace rlserve {

OpenStreams::Entry::Entry(OpenStreams& streams, grpc::ServerContext& context, Role needed)
    : streams_(streams), context_(context), needed_(needed) {
  for (const auto& [key, value] : context.client_metadata()) {
    if (key == "authorization") token_ = Caller::TokenIn({value.data(), value.size()});
  }
  const absl::MutexLock lock(&streams_.mutex_);
  place_ = streams_.entries_.insert(streams_.entries_.end(), this);
}

OpenStreams::Entry::~Entry() {
  const absl::MutexLock lock(&streams_.mutex_);
  streams_.entries_.erase(place_);
}

void OpenStreams::EndUnwelcome(const Gate& gate) {
  if (!gate.wants_token()) return;
  const absl::MutexLock lock(&mutex_);
  for (const Entry* const entry : entries_) {
    if (gate.Admit({.token = entry->token_, .certified = true}, entry->needed_, "").ok()) continue;
    // TryCancel can give neither a code nor a reason. Both may be called more than once.
    grpc_call_cancel_with_status(entry->context_.c_call(), GRPC_STATUS_UNAVAILABLE,
                                 "the token of this stream has been withdrawn", nullptr);
  }
}

}  // namespace rlserve
