#include "server/metrics/exposition.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

namespace rlserve {
namespace {

using prometheus::MetricType;

void AddFamily(const Metric& metric, const Scrape& scrape,
               std::vector<prometheus::MetricFamily>& families) {
  Metric::Samples samples;
  metric.collect(scrape, samples);
  if (samples.empty()) return;
  const MetricInfo& info = metric.info;
  prometheus::MetricFamily& family = families.emplace_back();
  family.name = info.name;
  family.help = info.help;
  family.type = info.type == "counter" ? MetricType::Counter
                : info.type == "gauge" ? MetricType::Gauge
                                       : MetricType::Histogram;
  for (Sample& sample : samples) {
    prometheus::ClientMetric& series = family.metric.emplace_back();
    for (size_t i = 0; i < info.labels.size(); ++i) {
      series.label.push_back({info.labels[i], std::move(sample.labels[i])});
    }
    // The serializer reads only the one of the family's type.
    series.counter.value = series.gauge.value = series.histogram.sample_sum = sample.value;
    for (const auto& [bound, count] : sample.buckets) {
      series.histogram.sample_count += count;
      series.histogram.bucket.push_back({series.histogram.sample_count, bound});
    }
  }
}

}  // namespace

std::string RenderMetrics(const Scrape& scrape) {
  std::vector<prometheus::MetricFamily> families;
  for (const Metric& metric : AllMetrics()) AddFamily(metric, scrape, families);
  for (const Metric& metric : UnlistedMetrics(scrape.agents)) AddFamily(metric, scrape, families);
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace rlserve
