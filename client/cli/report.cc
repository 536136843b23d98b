#include "client/cli/report.h"

#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/wire.h"

namespace rlserve::cli {
namespace {

std::map<std::string, double> Sorted(const Measures& measures) {
  return {measures.begin(), measures.end()};
}

std::string Verdict(const v1::Run& run) {
  const std::string source = run.env_id().empty() ? "logged data" : run.env_id();
  if (!IsOver(run)) return absl::StrCat("The run on ", source, " is under way.");
  if (run.state() != v1::RUN_STATE_FINISHED) {
    return absl::StrCat("The run on ", source, " ", StateName(run.state()), " after ",
                        Counted(run.steps(), "step"), ".");
  }
  // Where the exact return is known, the server judges by it.
  const bool is_exact = run.grade().contains("exact_return");
  if (!is_exact && run.evaluation().episodes() == 0) {
    return absl::StrCat("Trained on ", source, ", with no evaluation.");
  }
  const std::string score = is_exact
                                ? "the exact return is " + Rounded(run.grade().at("exact_return"))
                                : "the mean return is " + Rounded(run.evaluation().mean_return());
  if (!run.has_pass_mark()) {
    return absl::StrCat("Trained on ", run.env_id(), ", which has no pass mark: ", score, ".");
  }
  return absl::StrCat(run.env_id(), run.solved() ? " is solved: " : " is not solved: ", score,
                      ", and the pass mark is ", Rounded(run.pass_mark()), ".");
}

}  // namespace

std::string SpaceText(const v1::Space& message) {
  const absl::StatusOr<Space> space = SpaceFromProto(message, "space");
  return space.ok() ? space->ToString() : "unknown";
}

std::string StateName(v1::RunState state) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::RunState_Name(state), "RUN_STATE_"));
}

bool IsOver(const v1::Run& run) { return run.state() >= v1::RUN_STATE_FINISHED; }

Json ToJson(const Measures& measures) {
  Json object = Json::Object();
  for (const auto& [name, value] : Sorted(measures)) object.Add(name, value);
  return object;
}

Json ToJson(const v1::Run& run) {
  const bool evaluated = run.evaluation().episodes() > 0;
  return Json::Object({
      {"agent", run.agent().name()},
      {"algorithm", run.agent().algorithm()},
      {"env", run.env_id()},
      {"state", StateName(run.state())},
      {"steps", run.agent().transitions()},
      {"run_steps", run.steps()},
      {"episodes", run.agent().episodes()},
      {"updates", run.agent().updates()},
      {"parameters", run.agent().parameters()},
      {"seconds", run.seconds()},
      {"eval_return", evaluated ? Json(run.evaluation().mean_return()) : Json()},
      {"pass_mark", run.has_pass_mark() ? Json(run.pass_mark()) : Json()},
      {"solved", run.has_pass_mark() ? Json(run.solved()) : Json()},
      {"evaluation", evaluated ? Json(run.evaluation()) : Json()},
      {"grade", ToJson(run.grade())},
      {"error", run.has_error() ? Json(run.error().message()) : Json()},
  });
}

void AddRows(const Measures& measures, Table& table) {
  for (const auto& [name, value] : Sorted(measures)) {
    table.Add({absl::StrReplaceAll(name, {{"_", " "}}), Rounded(value)});
  }
}

void AddRows(const v1::Evaluation& evaluation, Table& table) {
  if (evaluation.episodes() == 0) return;
  table.Add({"mean return", absl::StrCat(Rounded(evaluation.mean_return()), " over ",
                                         Counted(evaluation.episodes(), "fresh episode"),
                                         ", with a standard error of ",
                                         absl::StrFormat("%.3g", evaluation.standard_error()))});
  table.Add({"returns", absl::StrCat("from ", Rounded(evaluation.min_return()), " to ",
                                     Rounded(evaluation.max_return()))});
  table.Add({"mean length",
             absl::StrCat(Rounded(evaluation.mean_length()), " steps, with ",
                          Counted(evaluation.truncated_episodes(), "episode"), " truncated")});
}

std::string GradeText(const Measures& grade) {
  if (grade.empty()) return "";
  Table table("  ");
  AddRows(grade, table);
  return "Against the exact answer:\n" + table.ToString();
}

std::string RunText(const v1::Run& run) {
  const v1::AgentInfo& agent = run.agent();
  Table table("  ");
  table.Add({"agent", absl::StrCat(agent.name(), " (", agent.algorithm(), ", ",
                                   Counted(agent.parameters(), "parameter"), ")")});
  table.Add(
      {"this run", absl::StrCat(Counted(run.steps(), "step"), " in ", Elapsed(run.seconds()))});
  table.Add({"in all", absl::StrCat(Counted(agent.transitions(), "step"), ", ",
                                    Counted(agent.episodes(), "episode"), ", ",
                                    Counted(agent.updates(), "update"))});
  if (agent.has_best_policy_transitions()) {
    table.Add({"policy", absl::StrCat(agent.has_failure() ? "the last good one, from step "
                                                          : "the best of the run, from step ",
                                      Grouped(agent.best_policy_transitions()))});
  }
  AddRows(run.evaluation(), table);
  if (run.has_error()) table.Add({"error", run.error().message()});
  return absl::StrCat(Verdict(run), "\n", table.ToString(), GradeText(run.grade()));
}

}  // namespace rlserve::cli
