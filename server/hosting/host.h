// Everything that the services act on.
#pragma once

#include <atomic>
#include <string>

#include "agents/registry.h"
#include "core/team.h"
#include "envs/registry.h"
#include "server/access/open_streams.h"
#include "server/hosting/agents.h"
#include "server/hosting/games/opponents.h"
#include "server/hosting/runs/resumer.h"
#include "server/hosting/runs/runs.h"
#include "server/metrics/counters.h"
#include "server/store/store.h"

namespace rlserve {

// As v1::HttpAddress. The rest is set before the server starts.
struct HttpPort {
  std::string host;
  bool tls = false;
  std::atomic<int> port = 0;  // Until it listens.
};

// Each member is thread-safe, and may use those before it.
struct Host {
  Workshop workshop() { return {envs, algorithms, team, counters, store, quotas, journal_bytes}; }

  // It gets `opponents` before the server starts, and then never changes.
  EnvRegistry envs;
  const AlgorithmRegistry algorithms;
  Team team;
  Store store;
  Quotas quotas;
  const int64_t journal_bytes = INT32_MAX;
  Counters counters = {};
  Agents agents{workshop()};
  HostedOpponents opponents{agents};
  Runs runs{quotas.limits};
  Resumer resumer = {};
  HttpPort http = {};
  OpenStreams open_streams = {};
};

}  // namespace rlserve
