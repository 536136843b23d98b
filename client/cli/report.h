// How runs, evaluations and agents are shown, wherever they appear.
#pragma once

#include <string>

#include "client/cli/json.h"
#include "client/cli/text.h"
#include "rlserve/v1/training_service.pb.h"

namespace rlserve::cli {

using Measures = google::protobuf::Map<std::string, double>;

std::string SpaceText(const v1::Space& message);
// "training", "finished" and so on.
std::string StateName(v1::RunState state);
bool IsOver(const v1::Run& run);

Json ToJson(const Measures& measures);
Json ToJson(const v1::Run& run);

// Each adds rows of a label and a value.
void AddRows(const Measures& measures, Table& table);
void AddRows(const v1::Evaluation& evaluation, Table& table);

// A heading and its rows, or nothing if the grade is empty.
std::string GradeText(const Measures& grade);
// Whether the task is solved, and the figures behind that.
std::string RunText(const v1::Run& run);

}  // namespace rlserve::cli
