#include "client/cli/resume.h"

#include "client/cli/overrides.h"
#include "core/settings.h"
#include "core/suggest.h"
#include "envs/finite/mdp_message.h"
#include "envs/snapshot.h"
#include "rlserve/v1/env_options.pb.h"
#include "rlserve/v1/env_service.pb.h"

namespace rlserve::cli {
namespace {

using google::protobuf::Struct;

// An agent leaves out a group of settings of which none is set.
absl::StatusOr<Struct> AllSettings(const Client& client, const v1::AgentInfo& agent) {
  Struct settings = agent.settings();
  ASSIGN_OR_RETURN(const auto listing, client.Call(v1::ListAlgorithmsRequest()));
  for (const auto& algorithm : listing.algorithms()) {
    if (algorithm.name() != agent.algorithm()) continue;
    for (const v1::SettingInfo& setting : algorithm.settings()) {
      if (!agent.settings().fields().contains(setting.name().substr(0, setting.name().find('.')))) {
        Put(setting.name(), setting.default_value(), settings);
      }
    }
  }
  return settings;
}

// An agent stores only the options that it was given, so this adds the defaults.
absl::StatusOr<Struct> AllEnvOptions(const Client& client, const v1::AgentInfo& agent) {
  Struct options;
  int time_limit = kUploadedMdpSteps;
  if (agent.env_id() == kUploadedMdpId) {
    options = ToStruct(v1::MdpOptions());
  } else {
    ASSIGN_OR_RETURN(const auto listing, client.Call(v1::ListEnvsRequest()));
    for (const auto& env : listing.envs()) {
      if (env.spec().id() != agent.env_id()) continue;
      time_limit = env.spec().max_episode_steps();
      for (const v1::SettingInfo& option : env.options()) {
        (*options.mutable_fields())[option.name()] = option.default_value();
      }
    }
  }
  (*options.mutable_fields())["max_episode_steps"].set_number_value(time_limit);
  for (const auto& [key, value] : agent.env_options().fields()) Put(key, value, options);
  return options;
}

}  // namespace

absl::Status CheckResumable(const Client& client, const v1::CreateAgentRequest& wanted,
                            const v1::AgentInfo& agent) {
  const auto refuse = [&](const auto&... difference) {
    return NotNow("the agent ", Quote(agent.name()), " exists, and ", difference...,
                  "; resume it as it was made, or choose another --name");
  };
  const auto compare = [&](const Struct& given, const Struct& stored, const char* whose) {
    const absl::Status status = CheckUnchanged(given, stored);
    return absl::IsInvalidArgument(status) ? refuse(whose, status.message()) : status;
  };
  if (wanted.algorithm() != agent.algorithm()) {
    return refuse("its algorithm is ", agent.algorithm(), ", not ", wanted.algorithm());
  }
  if (!CheckUnchanged(wanted.settings(), agent.settings()).ok()) {
    ASSIGN_OR_RETURN(const Struct settings, AllSettings(client, agent));
    RETURN_IF_ERROR(compare(wanted.settings(), settings, "its "));
  }
  if (agent.env_id().empty() || !wanted.has_env()) return absl::OkStatus();

  const v1::EnvConfig& env = wanted.env();
  const auto shown = [](const std::string& id) {
    return id == kUploadedMdpId ? "an MDP file" : id;
  };
  const std::string id = env.has_mdp() ? kUploadedMdpId : env.id();
  if (id != agent.env_id()) {
    return refuse("its environment is ", shown(agent.env_id()), ", not ", shown(id));
  }
  if (!env.options().fields().empty()) {
    ASSIGN_OR_RETURN(const Struct options, AllEnvOptions(client, agent));
    RETURN_IF_ERROR(compare(env.options(), options, "its environment's "));
  }
  if (env.has_mdp() && Checksum(env.mdp().SerializeAsString()) != agent.mdp_checksum()) {
    return refuse("was made for another MDP than the file now gives");
  }
  return absl::OkStatus();
}

}  // namespace rlserve::cli
