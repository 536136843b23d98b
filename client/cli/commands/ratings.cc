#include <iostream>
#include <map>
#include <string>
#include <utility>

#include "client/cli/command.h"
#include "client/cli/json.h"
#include "client/cli/session.h"
#include "client/cli/text.h"
#include "rlserve/v1/self_play_service.pb.h"

namespace rlserve::cli {
namespace {

// The server's names for players and settings need no quotes.
void PrintRatings(const v1::GetRatingsResponse& response) {
  const auto& ratings = response.ratings();
  std::map<std::string, double> settings;
  if (!ratings.empty())
    settings.insert(ratings.rbegin()->settings().begin(), ratings.rbegin()->settings().end());
  std::cout << "player,role,steps,elo,elo_low,elo_high,games,weight";
  for (const auto& [name, unused] : settings) std::cout << "," << name;
  std::cout << "\n";
  for (const v1::Rating& rating : ratings) {
    std::cout << rating.player() << "," << rating.role() << ","
              << (rating.has_version() ? std::to_string(rating.transitions()) : "") << ","
              << Exact(rating.elo()) << "," << Exact(rating.elo_low()) << ","
              << Exact(rating.elo_high()) << "," << rating.games() << "," << Exact(rating.weight());
    for (const auto& [name, unused] : settings) {
      std::cout << "," << (rating.settings().count(name) ? Exact(rating.settings().at(name)) : "");
    }
    std::cout << "\n";
  }
}

void PrintPayoffs(const v1::GetRatingsResponse& response) {
  std::map<std::pair<std::string, std::string>, std::string> cells;
  for (const v1::Payoff& payoff : response.payoffs()) {
    cells[{payoff.player(), payoff.opponent()}] = Exact(payoff.mean());
  }
  std::cout << "player";
  for (const v1::Rating& column : response.ratings()) std::cout << "," << column.player();
  std::cout << "\n";
  for (const v1::Rating& row : response.ratings()) {
    std::cout << row.player();
    for (const v1::Rating& column : response.ratings()) {
      std::cout << "," << cells[{row.player(), column.player()}];
    }
    std::cout << "\n";
  }
}

class Ratings : public Command {
 public:
  Usage Describe() override {
    return {.name = "ratings",
            .summary = "Print a self-play agent's ratings, or its payoff table, as CSV",
            .parameters = {AgentName(name_),
                           {"--payoffs", "Print what each row wins on average from each column",
                            Switch(payoffs_)}},
            .notes =
                "A cell is empty where two players have not met. --json prints both, with each "
                "payoff's games and standard error.",
            .examples = {"ratings leduc > ratings.csv", "ratings leduc --payoffs > payoffs.csv",
                         "ratings leduc --json"}};
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(const auto response, session.Call(About<v1::GetRatingsRequest>(name_)));
    if (session.json()) {
      std::cout << Json(response) << "\n";
    } else if (payoffs_) {
      PrintPayoffs(response);
    } else {
      PrintRatings(response);
    }
    return absl::OkStatus();
  }

 private:
  std::string name_;
  bool payoffs_ = false;
};

}  // namespace

void AddRatings(Commands& commands) { commands.push_back(std::make_unique<Ratings>()); }

}  // namespace rlserve::cli
