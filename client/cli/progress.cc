#include "client/cli/progress.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/report.h"
#include "client/cli/text.h"

namespace rlserve::cli {
namespace {

constexpr double kLeastSecondsBetweenLines = 5;
constexpr char kEraseRestOfLine[] = "\x1b[K";

bool CanRedraw() {
  const char* terminal = std::getenv("TERM");
  return TerminalWidth(STDERR_FILENO) > 0 &&
         (terminal == nullptr || absl::string_view(terminal) != "dumb");
}

// Of the steps or the time, whichever will run out first.
double ShareSpent(const v1::Run& run) {
  const auto share = [](double spent, double limit) { return limit > 0 ? spent / limit : 0; };
  return std::min(
      1.0, std::max(share(run.steps(), run.max_steps()), share(run.seconds(), run.max_seconds())));
}

std::string Short(double number) {
  return std::abs(number) >= 100 ? Rounded(std::round(number)) : absl::StrFormat("%.3g", number);
}

// The most useful first.
std::vector<std::string> Figures(const v1::Run& run) {
  const double share = ShareSpent(run);
  std::vector<std::string> figures = {absl::StrFormat("%3d%%", static_cast<int>(100 * share)),
                                      Counted(run.steps(), "step")};
  if (run.state() == v1::RUN_STATE_EVALUATING) figures.push_back("evaluating");
  if (run.agent().has_episode_return()) {
    figures.push_back("return " + Short(run.agent().episode_return()));
  }
  if (const auto gap = run.grade().find("exploitability"); gap != run.grade().end()) {
    figures.push_back("exploitability " + Short(gap->second));
  }
  if (run.has_validation_return()) figures.push_back("best " + Short(run.validation_return()));
  if (run.state() == v1::RUN_STATE_TRAINING && run.seconds() > 0 && share > 0) {
    figures.push_back(Elapsed(std::ceil(run.seconds() * (1 - share) / share), 0) + " left");
    const Measures& statistics = run.agent().statistics();
    if (const auto workers = statistics.find("workers");
        workers != statistics.end() && workers->second > 0) {
      figures.push_back(Counted(static_cast<int64_t>(workers->second), "worker"));
    }
    if (const auto pace = statistics.find("games_per_second"); pace != statistics.end()) {
      figures.push_back(Short(pace->second) + " games/s");
    }
    figures.push_back(Short(run.steps() / run.seconds()) + " steps/s");
  }
  return figures;
}

}  // namespace

std::string ProgressBar(const v1::Run& run, int width) {
  const int cells = std::min(width / 5, 30);
  const auto filled = static_cast<int>(cells * ShareSpent(run));
  std::string line =
      absl::StrCat("[", std::string(filled, '#'), std::string(cells - filled, '.'), "]");
  for (const std::string& figure : Figures(run)) {
    if (line.size() + 2 + figure.size() >= width) break;
    absl::StrAppend(&line, "  ", figure);
  }
  return line;
}

Progress::Progress() : on_terminal_(CanRedraw()), next_line_seconds_(kLeastSecondsBetweenLines) {}

Progress::~Progress() {
  if (on_terminal_) std::cerr << absl::StrCat("\r", kEraseRestOfLine);
}

void Progress::Show(const v1::Run& run) {
  if (IsOver(run)) return;
  if (on_terminal_) {
    std::cerr << absl::StrCat("\r", ProgressBar(run, TerminalWidth(STDERR_FILENO)),
                              kEraseRestOfLine);
  } else if (run.seconds() >= next_line_seconds_) {
    std::cerr << absl::StrJoin(Figures(run), "  ") + "\n";
    next_line_seconds_ = run.seconds() + std::max(kLeastSecondsBetweenLines, run.seconds() / 10);
  }
}

}  // namespace rlserve::cli
