#include <cmath>
#include <iostream>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "client/cli/command.h"
#include "client/cli/report.h"
#include "client/cli/session.h"

namespace rlserve::cli {
namespace {

// A learner names its own measurements. An apostrophe keeps a spreadsheet from running a name that
// looks like a formula.
std::string Heading(const std::string& name) {
  const bool is_plain = !name.empty() && absl::ascii_isalpha(name[0]);
  if (is_plain && name.find_first_of(",;\"\t\r\n") == std::string::npos) return name;
  return absl::StrCat("\"", is_plain ? "" : "'", absl::StrReplaceAll(name, {{"\"", "\"\""}}), "\"");
}

void PrintCsv(const std::vector<v1::HistoryPoint>& points) {
  std::set<std::string> names;
  for (const v1::HistoryPoint& point : points) {
    for (const auto& [name, unused] : point.values()) names.insert(name);
  }
  std::cout << "steps,time_utc";
  for (const std::string& name : names) std::cout << "," << Heading(name);
  std::cout << "\n";
  for (const v1::HistoryPoint& point : points) {
    std::cout << point.transitions() << ","
              << absl::FormatTime("%Y-%m-%d %H:%M:%E3S",
                                  absl::UnixEpoch() + absl::Seconds(point.time()),
                                  absl::UTCTimeZone());
    for (const std::string& name : names) {
      const auto value = point.values().find(name);
      const bool is_number = value != point.values().end() && std::isfinite(value->second);
      std::cout << "," << (is_number ? Exact(value->second) : "");
    }
    std::cout << "\n";
  }
}

class History : public Command {
 public:
  Usage Describe() override {
    return {.name = "history",
            .summary = "Print what was measured as an agent learned, as CSV",
            .parameters = {AgentName(name_)},
            .notes = "A cell is empty where a row has no such measurement.",
            .examples = {"history taxi > taxi.csv", "history taxi --json"}};
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    std::vector<v1::HistoryPoint> points;
    RETURN_IF_ERROR(client.ForEach(About<v1::GetHistoryRequest>(name_), [&](const auto& chunk) {
      points.insert(points.end(), chunk.points().begin(), chunk.points().end());
    }));
    if (!session.json()) {
      PrintCsv(points);
      return absl::OkStatus();
    }
    Json rows = Json::Array();
    for (const v1::HistoryPoint& point : points) {
      rows.Append(Json::Object({{"steps", point.transitions()},
                                {"time", point.time()},
                                {"values", ToJson(point.values())}}));
    }
    std::cout << rows << "\n";
    return absl::OkStatus();
  }

 private:
  std::string name_;
};

}  // namespace

void AddHistory(Commands& commands) { commands.push_back(std::make_unique<History>()); }

}  // namespace rlserve::cli
