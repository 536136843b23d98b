// Every metric: its name, type, labels and help, and where its values come from.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/metric_info.h"

namespace rlserve {

namespace v1 {
class AgentInfo;
class Run;
}  // namespace v1

struct Counters;
struct Quotas;

// What one scrape reads.
struct Scrape {
  const Counters& counters;
  const Quotas& quotas;
  // An agent has series only while it is among these.
  std::span<const v1::AgentInfo> agents;
  std::span<const v1::Run> runs;
  // Of the state directory's file system.
  std::optional<std::filesystem::space_info> disk;
};

struct Sample {
  // One for each of the metric's.
  std::vector<std::string> labels;
  // Of a histogram, the sum.
  double value = 0;
  // Of a histogram: each bucket's upper bound, and the count of that bucket alone.
  std::vector<std::pair<double, int64_t>> buckets = {};
};

struct Metric {
  using Samples = std::vector<Sample>;

  MetricInfo info;
  std::function<void(const Scrape&, Samples&)> collect;
  // The key of `AgentInfo.statistics` that it shows, if any; with a `reason`, the start of such
  // keys.
  std::string statistic = {};
};

const std::vector<Metric>& AllMetrics();

// One for each of the agents' statistics that AllMetrics lacks, so that a new learner needs no
// entry there. One whose name Prometheus would refuse, or is taken, is left out.
std::vector<Metric> UnlistedMetrics(std::span<const v1::AgentInfo> agents);

}  // namespace rlserve
