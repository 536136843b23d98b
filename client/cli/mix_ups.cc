#include "client/cli/mix_ups.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "client/cli/completion.h"
#include "client/cli/text.h"
#include "core/status.h"
#include "core/suggest.h"
#include "rlserve/v1/agent_service.pb.h"

namespace rlserve::cli {
namespace {

// A key of `given` that is not among the `right` ones but among the `other`, or "" if none is.
std::string MisplacedKey(const google::protobuf::Struct& given, const Candidates& right,
                         const Candidates& other) {
  for (const auto& [key, value] : given.fields()) {
    const auto is_among = [word = key + "="](const Candidates& keys) {
      return std::ranges::count(keys, word, &Candidate::word) > 0;
    };
    if (!is_among(right) && is_among(other)) return key;
  }
  return "";
}

}  // namespace

absl::Status ExplainMixUp(const absl::Status& refusal, const v1::CreateAgentRequest& request,
                          const Session& session) {
  const std::string& algorithm = request.algorithm();
  const std::string& env = request.env().id();
  const auto is_algorithm = [&](const std::string& name) {
    return session.algorithms().Find(name).ok();
  };
  if (absl::IsNotFound(refusal)) {
    if (!is_algorithm(algorithm) && is_algorithm(env)) {
      return Invalid("the algorithm comes before the environment: ", ShellLine({env, algorithm}));
    }
    if (!is_algorithm(algorithm) && is_algorithm(request.name())) {
      return Invalid("the agent's name comes before its algorithm: ",
                     ShellLine({algorithm, request.name()}));
    }
    if (absl::StartsWith(refusal.message(), "there is no environment") &&
        !absl::StrContains(refusal.message(), "did you mean")) {
      return Invalid("there is no environment ", Quote(env), " in `", session.program(),
                     " list envs`; for one that Gymnasium has, use `",
                     ShellLine({"python", "-m", "rlserve", "train", algorithm, env}), "`");
    }
  }
  if (!absl::StrContains(refusal.message(), "unknown key")) return refusal;
  const Candidates settings = OfferSettingsOf(algorithm)(session);
  const Candidates options = OfferOptionsOf(env)(session);
  if (const std::string key = MisplacedKey(request.settings(), settings, options); !key.empty()) {
    return Invalid(key, " is an option of the environment, so give it with --env-set");
  }
  if (const std::string key = MisplacedKey(request.env().options(), options, settings);
      !key.empty()) {
    return Invalid(key, " is a setting of ", algorithm, ", so give it with --set");
  }
  return refusal;
}

}  // namespace rlserve::cli
