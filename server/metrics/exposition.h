// The page that Prometheus scrapes.
#pragma once

#include <span>
#include <string>

#include "rlserve/v1/agent.pb.h"
#include "server/metrics/counters.h"

namespace rlserve {

struct Quotas;

// Prometheus's text format. An agent has series only while it is among `agents`.
std::string RenderMetrics(const Counters& counters, const Quotas& quotas,
                          std::span<const v1::AgentInfo> agents);

}  // namespace rlserve
