#include "server/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

namespace rlserve {
namespace {

spdlog::logger& Logger() {
  static spdlog::logger logger("", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
  return logger;
}

}  // namespace

void ConfigureLog(bool quiet) {
  Logger().set_level(quiet ? spdlog::level::warn : spdlog::level::info);
}

void LogInfo(const std::string& message) { Logger().info(message); }
void LogWarning(const std::string& message) { Logger().warn(message); }
void LogError(const std::string& message) { Logger().error(message); }

}  // namespace rlserve
