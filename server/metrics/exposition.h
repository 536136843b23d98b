// The page that Prometheus scrapes.
#pragma once

#include <string>

#include "server/metrics/catalog.h"

namespace rlserve {

// In Prometheus's text format.
std::string RenderMetrics(const Scrape& scrape);

}  // namespace rlserve
