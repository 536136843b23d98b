// Puts the gate before every HTTP request.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/access/gate.h"

namespace httplib {
class Server;
}

namespace rlserve {

// A server with no routes yet, which speaks TLS if the gate does. Every path but /healthz needs an
// observer, unless the gate is private. The Host header must be an IP address, this machine, a name
// in the certificate or one of `hosts`. The gate must outlive the server.
std::unique_ptr<httplib::Server> GuardedHttpServer(const Gate& gate,
                                                   std::vector<std::string> hosts);

}  // namespace rlserve
