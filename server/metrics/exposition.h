// The page that Prometheus scrapes.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "rlserve/v1/agent.pb.h"
#include "rlserve/v1/training_service.pb.h"
#include "server/metrics/counters.h"

namespace rlserve {

struct Quotas;

// Prometheus's text format. An agent has series only while it is among `agents`.
std::string RenderMetrics(const Counters& counters, const Quotas& quotas,
                          std::span<const v1::AgentInfo> agents, std::span<const v1::Run> runs,
                          const std::filesystem::path& state_dir);

}  // namespace rlserve
