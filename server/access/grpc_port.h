// Puts the gate before every gRPC call.
#pragma once

#include <memory>

#include "server/access/gate.h"
#include "server/metrics/counters.h"

namespace grpc {
class ServerCredentials;
}

namespace rlserve {

// Credentials for one listening port. A call is judged by its headers, before gRPC reads a request
// or finds a handler, so no service can forget to ask. Both arguments must outlive the server.
std::shared_ptr<grpc::ServerCredentials> GuardedCredentials(const Gate& gate, Counters& counters);

}  // namespace rlserve
