#include "server/hosting/agent/blueprint.h"

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "core/archive.h"
#include "core/quota.h"
#include "core/settings.h"
#include "core/wire.h"
#include "google/protobuf/util/json_util.h"
#include "google/protobuf/util/message_differencer.h"

namespace rlserve {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// A blueprint with its messages as bytes.
struct Stored {
  void Serialize(Archive& archive) {
    archive(algorithm, observation_space, action_space, settings, env, env_id, borrowed);
  }

  std::string algorithm;
  std::string observation_space;
  std::string action_space;
  std::string settings;
  std::optional<std::string> env;
  std::string env_id;
  std::vector<BorrowedPolicy> borrowed;
};

const FieldDescriptor* Field(const Message& settings, const char* name) {
  return settings.GetDescriptor()->FindFieldByName(name);
}

absl::Status ParseMessage(const std::string& bytes, Message& message) {
  return message.ParseFromString(bytes) ? absl::OkStatus() : absl::DataLossError("it is damaged");
}

absl::StatusOr<Space> ParseSpace(const std::string& bytes) {
  v1::Space message;
  RETURN_IF_ERROR(ParseMessage(bytes, message));
  return SpaceFromProto(message, "a stored space");
}

absl::StatusOr<std::shared_ptr<const Policy>> Thaw(const BorrowedPolicy& borrowed,
                                                   const Blueprint& borrower,
                                                   const AlgorithmRegistry& algorithms,
                                                   Team* team) {
  ASSIGN_OR_RETURN(Blueprint lender, Blueprint::Parse(borrowed.blueprint, algorithms));
  if (lender.spaces != borrower.spaces) {
    return Invalid("the agent ", Quote(borrowed.agent),
                   " has other spaces, so its policy cannot be used");
  }
  lender.game = borrower.game;
  if (borrower.memory) lender.memory = std::make_shared<Claim>(borrower.memory->quota());
  ASSIGN_OR_RETURN(const std::unique_ptr<Learner> learner, lender.MakeLearner(algorithms, team));
  const std::shared_ptr<Policy> policy = learner->Freeze();
  RETURN_IF_ERROR(LoadFromBytes(borrowed.policy, *policy));
  return policy;
}

// Nothing if it refuses these spaces, and the game if there is one, with its default settings.
std::optional<LearnerTraits> TryDefaults(const Algorithm& algorithm, const Spaces& spaces,
                                         const AlgorithmRegistry& algorithms, Team* team,
                                         std::shared_ptr<const Game> game = nullptr) {
  absl::StatusOr<Blueprint> blueprint = Blueprint::New(algorithm, spaces, {});
  if (!blueprint.ok()) return std::nullopt;
  blueprint->game = std::move(game);
  const auto learner = blueprint->MakeLearner(algorithms, team);
  return learner.ok() ? std::optional((*learner)->traits()) : std::nullopt;
}

std::string JsonOf(const Message& message) {
  std::string json;
  return google::protobuf::util::MessageToJsonString(message, &json).ok() ? json : "unset";
}

}  // namespace

void BorrowedPolicy::Serialize(Archive& archive) { archive(agent, blueprint, policy); }

absl::StatusOr<Blueprint> Blueprint::New(const Algorithm& algorithm, Spaces spaces,
                                         const google::protobuf::Struct& overrides) {
  std::unique_ptr<Message> settings = algorithm.defaults(spaces);
  if (const absl::Status status = Overlay(overrides, *settings); !status.ok()) {
    return Annotate(status, "the settings of " + algorithm.name);
  }
  if (!settings->GetReflection()->HasField(*settings, Field(*settings, "seed"))) {
    // Short enough to type again.
    settings->GetReflection()->SetUInt64(settings.get(), Field(*settings, "seed"), Entropy() >> 32);
  }
  return Blueprint{&algorithm, std::move(spaces), std::move(settings)};
}

absl::StatusOr<Blueprint> Blueprint::Parse(absl::string_view bytes,
                                           const AlgorithmRegistry& algorithms) {
  Stored stored;
  RETURN_IF_ERROR(LoadFromBytes(bytes, stored));
  // Parsing checks that it is UTF-8, as it must be in a reply.
  v1::EnvConfig named;
  named.set_id(stored.env_id);
  RETURN_IF_ERROR(ParseMessage(named.SerializeAsString(), named));
  Blueprint blueprint{.env_id = stored.env_id, .borrowed = std::move(stored.borrowed)};
  const absl::StatusOr<const Algorithm*> algorithm = algorithms.Find(stored.algorithm);
  if (!algorithm.ok()) return NotNow("this server lacks its algorithm, ", Quote(stored.algorithm));
  blueprint.algorithm = *algorithm;
  ASSIGN_OR_RETURN(blueprint.spaces.observation, ParseSpace(stored.observation_space));
  ASSIGN_OR_RETURN(blueprint.spaces.action, ParseSpace(stored.action_space));
  std::unique_ptr<Message> settings = blueprint.algorithm->defaults(blueprint.spaces);
  RETURN_IF_ERROR(ParseMessage(stored.settings, *settings));
  // Learners rely on the ranges of their settings.
  const absl::Status ranges =
      Overlay(ToStruct(*settings), *std::unique_ptr<Message>(settings->New()));
  if (!ranges.ok()) return absl::DataLossError(ranges.message());
  blueprint.settings = std::move(settings);
  if (stored.env) RETURN_IF_ERROR(ParseMessage(*stored.env, blueprint.env.emplace()));
  return blueprint;
}

std::string Blueprint::ToBytes() const {
  Stored stored{algorithm->name,
                SpaceToProto(spaces.observation).SerializeAsString(),
                SpaceToProto(spaces.action).SerializeAsString(),
                settings->SerializeAsString(),
                env ? std::optional(env->SerializeAsString()) : std::nullopt,
                env_id,
                borrowed};
  return SaveToBytes(stored);
}

absl::Status Blueprint::FindGame(const EnvRegistry& envs) {
  if (!env) return absl::OkStatus();
  ASSIGN_OR_RETURN(game, MakeGame(envs, *env));
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Learner>> Blueprint::MakeLearner(const AlgorithmRegistry& algorithms,
                                                                Team* team, const Lender& lender) {
  const auto borrow =
      [&](const std::string& agent) -> absl::StatusOr<std::shared_ptr<const Policy>> {
    for (const BorrowedPolicy& policy : borrowed) {
      if (policy.agent == agent) return Thaw(policy, *this, algorithms, team);
    }
    if (lender == nullptr) return absl::DataLossError("the policy that it borrowed is missing");
    ASSIGN_OR_RETURN(BorrowedPolicy policy, lender(agent));
    return Thaw(borrowed.emplace_back(std::move(policy)), *this, algorithms, team);
  };
  if (memory) memory->Release();
  absl::StatusOr<std::unique_ptr<Learner>> learner = algorithm->make(
      *settings, {spaces, team, borrow, game, memory ? Allowance(*memory) : Allowance()});
  if (!learner.ok()) return Annotate(learner.status(), algorithm->name);
  return learner;
}

absl::Status Blueprint::CheckMatches(const Blueprint& wanted,
                                     const google::protobuf::Struct& overrides) const {
  if (algorithm != wanted.algorithm) {
    return NotNow("its algorithm is ", algorithm->name, ", not ", wanted.algorithm->name);
  }
  if (spaces != wanted.spaces) {
    return NotNow("it sees ", spaces.observation.ToString(), " and chooses from ",
                  spaces.action.ToString(), ", not ", wanted.spaces.observation.ToString(), " and ",
                  wanted.spaces.action.ToString());
  }
  const std::unique_ptr<Message> overlaid(settings->New());
  overlaid->CopyFrom(*settings);
  RETURN_IF_ERROR(Overlay(overrides, *overlaid));
  google::protobuf::Struct stored = ToStruct(*settings);
  const google::protobuf::Struct asked = ToStruct(*overlaid);
  for (const auto& [key, value] : asked.fields()) {
    const google::protobuf::Value& current = (*stored.mutable_fields())[key];
    if (google::protobuf::util::MessageDifferencer::Equals(value, current)) continue;
    return NotNow("its ", key, " is ", current.kind_case() == 0 ? "unset" : JsonOf(current),
                  ", not ", JsonOf(value));
  }
  return absl::OkStatus();
}

uint64_t Blueprint::seed() const {
  return settings->GetReflection()->GetUInt64(*settings, Field(*settings, "seed"));
}

double Blueprint::discount() const {
  return settings->GetReflection()->GetDouble(*settings, Field(*settings, "discount"));
}

std::vector<std::string> AlgorithmsFor(const Spaces& spaces, const AlgorithmRegistry& algorithms,
                                       Team* team,
                                       const std::function<bool(const LearnerTraits&)>& wanted) {
  std::vector<std::string> names;
  for (const Algorithm& algorithm : algorithms.entries()) {
    const std::optional<LearnerTraits> traits = TryDefaults(algorithm, spaces, algorithms, team);
    if (traits && wanted(*traits)) names.push_back(algorithm.name);
  }
  return names;
}

absl::Status WithAlternatives(const absl::Status& refusal, const Blueprint& blueprint,
                              const AlgorithmRegistry& algorithms, Team* team) {
  // That says what to do already, and trying the others would take memory that no budget counts.
  if (absl::StrContains(refusal.message(), "--limit")) return refusal;
  const auto attempt = [&](const Algorithm& algorithm) {
    return TryDefaults(algorithm, blueprint.spaces, algorithms, team, blueprint.game);
  };
  if (attempt(*blueprint.algorithm)) return refusal;
  std::vector<std::string> able;
  for (const Algorithm& algorithm : algorithms.entries()) {
    const std::optional<LearnerTraits> traits = attempt(algorithm);
    if (traits && !traits->predicts) able.push_back(algorithm.name);
  }
  return {refusal.code(),
          absl::StrCat(refusal.message(),
                       able.empty() ? "; no algorithm takes these spaces with its default settings"
                                    : "; these take such spaces: ",
                       absl::StrJoin(able, ", "))};
}

}  // namespace rlserve
