#include "server/services/agents/upload_call.h"

#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/status.h"
#include "server/hosting/experience/staged_log.h"
#include "server/services/agents/log_file.h"
#include "server/services/agents/read_transitions.h"
#include "server/services/field_checks.h"

namespace rlserve {
namespace {

using Receive = absl::FunctionRef<bool(v1::UploadRequest&)>;

// The reader holds such a file in memory, with room to convert it.
constexpr int64_t kMaxUtf16Bytes = 256 << 20;
constexpr double kUtf16Copies = 3;

// Errors name a row of one request, as in "rewards[17] is nan". This counts from the upload's
// first.
absl::Status Renumbered(const absl::Status& status, int64_t first_row) {
  const std::vector<absl::string_view> parts =
      absl::StrSplit(status.message(), absl::ByAnyChar("[]"));
  int64_t row = 0;
  if (parts.size() < 3 || absl::StrContains(parts[0], " ") || !absl::SimpleAtoi(parts[1], &row)) {
    return first_row == 0 ? status : Annotate(status, absl::StrCat("from row ", first_row, " on"));
  }
  const auto index = [](int64_t number) { return absl::StrCat("s[", number, "]"); };
  return {
      status.code(),
      absl::StrCat(parts[0], "[", first_row + row, "]",
                   absl::StrReplaceAll(status.message().substr(status.message().find(']') + 1),
                                       {{"mask" + index(row), "mask" + index(first_row + row)}}))};
}

absl::Status StageRows(const Agent& agent, const v1::UpdateRequest& request, StagedLog& log) {
  if (!request.next_actions().empty() || !request.decision_ids().empty() ||
      !request.late_rewards().empty() || request.has_reward_delay() || request.sequence() != 0) {
    return Invalid(
        "the rows of an upload take no next_actions, decision_ids, late_rewards, "
        "reward_delay or sequence");
  }
  const absl::StatusOr<Transitions> rows = ReadTransitions(agent, request);
  if (!rows.ok()) return Renumbered(rows.status(), log.rows());
  return log.Add(*rows, {request.lanes().data(), request.lanes().data() + request.lanes_size()});
}

absl::Status Unfinished() {
  return Invalid("the stream ended without commit, so nothing was kept");
}

absl::Status Mixed() { return Invalid("an upload has csv or rows, not both"); }

// A file's bytes as they arrive, from those of `request` to those of the one with commit.
class ArrivingFile {
 public:
  ArrivingFile(v1::UploadRequest& request, Receive receive, Claim& memory)
      : request_(request),
        receive_(receive),
        memory_(memory),
        is_utf16_(request.csv()[0] == '\xff' || request.csv()[0] == '\xfe') {}

  absl::StatusOr<absl::string_view> operator()() {
    do {
      if (size_ > 0 && request_.commit()) return absl::string_view();
      if (size_ > 0 && !receive_(request_)) return Unfinished();
      if (request_.has_rows()) return Mixed();
    } while (request_.csv().empty());
    size_ += std::ssize(request_.csv());
    RETURN_IF_ERROR(memory_.quota().limits().Check(
        &Limits::upload_bytes, static_cast<double>(size_), "the size of the file so far"));
    if (is_utf16_) {
      if (size_ > kMaxUtf16Bytes) {
        return TooLarge("a file in UTF-16 may have at most ", kMaxUtf16Bytes >> 20,
                        " MiB; save it in UTF-8");
      }
      RETURN_IF_ERROR(memory_.Add(kUtf16Copies * static_cast<double>(request_.csv().size()),
                                  "converting a file in UTF-16"));
    }
    return absl::string_view(request_.csv());
  }

 private:
  v1::UploadRequest& request_;
  Receive receive_;
  Claim& memory_;
  bool is_utf16_;
  int64_t size_ = 0;
};

LogSchema SchemaOf(const Blueprint& blueprint) {
  if (!blueprint.env) return {blueprint.spaces};
  const v1::Mdp& mdp = blueprint.env->mdp();
  return {blueprint.spaces,
          {mdp.state_names().begin(), mdp.state_names().end()},
          {mdp.action_names().begin(), mdp.action_names().end()}};
}

}  // namespace

absl::Status AnswerUpload(Agents& agents, const Workshop& workshop,
                          absl::FunctionRef<bool(v1::UploadRequest&)> receive,
                          absl::FunctionRef<bool()> cancelled, v1::UploadResponse& response) {
  v1::UploadRequest request;
  if (!receive(request)) return Unfinished();
  const std::string id = request.upload_id();
  RETURN_IF_ERROR(CheckId(id, "upload_id"));
  ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, agents.Find(request.agent()));
  ASSIGN_OR_RETURN(const std::unique_ptr<StagedLog> log, StagedLog::Begin(agent, workshop));

  const auto stage = [&](const Transitions& rows, std::span<const int64_t> episodes) {
    return cancelled() ? absl::CancelledError() : log->Add(rows, episodes);
  };
  for (;;) {
    if (!request.csv().empty()) {
      if (log->rows() > 0) return Mixed();
      Claim memory(workshop.quotas.memory);
      RETURN_IF_ERROR(
          ReadLogFile(ArrivingFile(request, receive, memory), SchemaOf(agent->blueprint()), stage));
    } else if (request.has_rows()) {
      RETURN_IF_ERROR(StageRows(*agent, request.rows(), *log));
    }
    if (request.commit()) break;
    if (!receive(request)) return Unfinished();
  }
  if (receive(request)) return Invalid("a request follows the one with commit");
  if (cancelled()) return absl::CancelledError();

  ASSIGN_OR_RETURN(const bool is_new, log->Commit(id));
  response.set_rows(log->rows());
  response.set_episodes(log->episodes());
  response.set_repeated(!is_new);
  response.set_exceeds_replay(ReplayHasOverflowed(agent->Lock()->inbox.learner()));
  *response.mutable_agent() = agent->Summary();
  return absl::OkStatus();
}

}  // namespace rlserve
