// The server's log, on stderr. It keeps spdlog's costly header out of every other file.
#pragma once

#include <string>

namespace rlserve {

// With `quiet`, only warnings and errors appear.
void ConfigureLog(bool quiet);

void LogInfo(const std::string& message);
void LogWarning(const std::string& message);
void LogError(const std::string& message);

}  // namespace rlserve
