// Making a built-in learner, and reading its statistics.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "agents/registry.h"
#include "core/settings.h"
#include "core/status.h"

namespace rlserve {

// `overlays` are JSON objects, laid over the algorithm's defaults in order.
inline absl::StatusOr<std::unique_ptr<Learner>> MakeLearner(
    const std::string& name, const LearnerContext& context,
    const std::vector<std::string>& overlays) {
  static const AlgorithmRegistry kAlgorithms = BuiltinAlgorithms();
  ASSIGN_OR_RETURN(const Algorithm* algorithm, kAlgorithms.Find(name));
  const auto settings = algorithm->defaults(context.spaces);
  for (const std::string& json : overlays) RETURN_IF_ERROR(OverlayJson(json, *settings));
  return algorithm->make(*settings, context);
}

// One that it does not report fails the test.
inline double StatisticOf(const Learner& learner, const std::string& name) {
  for (const auto& [key, value] : learner.Report().statistics) {
    if (key == name) return value;
  }
  throw std::out_of_range("no statistic " + name);
}

}  // namespace rlserve
