#include "server/services/agents/env_settings.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "agents/planning/iteration.h"
#include "core/status.h"
#include "core/suggest.h"
#include "envs/finite/mdp.h"

namespace rlserve {
namespace {

using google::protobuf::Value;

// Whatever is wrong with it in another way is left for the learner to report.
absl::Status ReadAction(const Mdp& mdp, int state, int first_action, Value& entry) {
  if (mdp.IsTerminal(state)) {
    entry.set_null_value(google::protobuf::NULL_VALUE);
  } else if (entry.has_string_value()) {
    const auto named = std::ranges::find(mdp.action_names, entry.string_value());
    if (named == mdp.action_names.end()) {
      return Invalid("policy[", state, "] is the unknown action ", Quote(entry.string_value()),
                     Suggest(entry.string_value(), mdp.action_names));
    }
    entry.set_number_value(static_cast<double>(first_action + (named - mdp.action_names.begin())));
  }
  const double action = entry.number_value() - first_action;
  if (entry.has_number_value() && action >= 0 && action < mdp.action_count &&
      mdp.FindChoice(state, static_cast<int>(action)) < 0) {
    return Invalid("policy has an action that ", planning::StateName(mdp, state), " lacks");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<google::protobuf::Struct> SettingsFor(const Env& env,
                                                     google::protobuf::Struct settings) {
  if (env.model() == nullptr) return settings;
  const Mdp& mdp = env.model()->mdp;
  const Spaces& spaces = env.spec().spaces;
  auto& fields = *settings.mutable_fields();
  const auto is_discount = [](const auto& field) {
    return absl::EqualsIgnoreCase(field.first, "discount");
  };
  if (mdp.control_grid && std::none_of(fields.begin(), fields.end(), is_discount)) {
    fields["discount"].set_number_value(1);
  }

  const auto policy = fields.find("policy");
  const bool lists_states = policy != fields.end() &&
                            spaces.observation.kind() == Space::Kind::kDiscrete &&
                            spaces.observation.Count() == mdp.state_count() &&
                            policy->second.list_value().values_size() == mdp.state_count();
  if (!lists_states) return settings;
  const int first_action =
      spaces.action.kind() == Space::Kind::kDiscrete ? static_cast<int>(spaces.action.low()[0]) : 0;
  for (int state = 0; Value & entry : *policy->second.mutable_list_value()->mutable_values()) {
    RETURN_IF_ERROR(ReadAction(mdp, state++, first_action, entry));
  }
  return settings;
}

}  // namespace rlserve
