// What the server tells the command line about a metric.
#pragma once

#include <string>
#include <vector>

namespace rlserve {

struct MetricInfo {
  std::string name;
  // In Prometheus's words: "counter", "gauge" or "histogram".
  std::string type;
  std::vector<std::string> labels;
  std::string help;
};

}  // namespace rlserve
