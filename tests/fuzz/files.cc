// The files that users write: MDPs, logged transitions, and spaces or settings in JSON.
#include <algorithm>
#include <cmath>

#include "absl/strings/str_replace.h"
#include "client/cli/json_file.h"
#include "core/wire.h"
#include "envs/finite/mdp_file.h"
#include "envs/registry.h"
#include "server/services/agents/log_file.h"
#include "tests/fuzz/spoil.h"
#include "tests/fuzz/target.h"

namespace rlserve::fuzz {
namespace {

constexpr char kNamedMdp[] = R"(A machine
state,action,next_state,probability,reward,terminated
good,run,good,0.9,10,
good,run,"worn",10%,10,
worn,run,worn,2/3,6,no
worn,run,broken,1/3,-50,yes
worn,repair,good,1,-1.5,
)";
constexpr char kNumberedMdp[] = R"(idstatefrom,idaction,idstateto,prob,rewards
1,1,2,0.5,1
1,1,1,0.5,0
2,2,1,1,-1
)";
constexpr char kLog[] =
    R"(episode,observation.0,observation.1,action,reward,next_observation.0,next_observation.1,terminated,truncated,mask.0,mask.1,next_mask.0,next_mask.1
mon,120,3.5,1,310,95,4,false,false,1,1,1,0
tue,1,2,0,0.25,3,4,no,yes,1,0,1,1
mon,95,4,0,-50,,,true,false,1,0,,
)";
constexpr char kSpace[] = R"({"dict": {"entries": [
  {"key": "day", "space": {"discrete": {"n": 7, "start": 1}}},
  {"key": "stock", "space": {"box": {"shape": [2], "low": [0], "high": [9.5, 1e3]}}}
]}})";

// As it was, as a European spreadsheet would save it, or in UTF-16.
std::string Spoiled(std::string text, Choices& choices) {
  const size_t dialect = choices.Below(6);
  if (dialect == 1) text = absl::StrReplaceAll(text, {{",", ";"}, {"0.", "0,"}, {"\n", "\r\n"}});
  for (int spoils = choices.Of({1, 1, 2, 4, 16}); spoils > 0; --spoils) SpoilText(choices, text);
  if (dialect != 2) return text;
  std::string wide = "\xff\xfe";
  for (const char letter : text) wide += {letter, 0};
  if (choices.Below(2) == 1) SpoilBytes(choices, wide);
  return wide;
}

absl::Status ReadMdp(const std::string& path, const EnvRegistry& registry) {
  ASSIGN_OR_RETURN(const v1::EnvConfig config, ReadMdpFile(path, {}));
  Demand(MakeEnv(registry, config));  // A server takes whatever the reader does.
  return absl::OkStatus();
}

absl::Status ReadLog(const std::string& path) {
  const LogSchema schema = {{Space::Box({0, 0}, {200, 9}), Space::Discrete(2)}};
  return ReadLogFile(
      BytesOfFile(path), schema, [](const Transitions& rows, std::span<const int64_t> episodes) {
        const auto is_finite = [](double number) { return std::isfinite(number); };
        const auto is_action = [](int64_t number) { return number == 0 || number == 1; };
        Demand(rows.IsWhole() && (episodes.empty() || episodes.size() == rows.rows()) &&
                   std::ranges::all_of(rows.rewards, is_finite) &&
                   std::ranges::all_of(rows.observations.leaf<float>(), is_finite) &&
                   std::ranges::all_of(rows.actions.leaf<int64_t>(), is_action),
               "the rows of a log are fit to learn from");
        return absl::OkStatus();
      });
}

absl::Status ReadSpace(const std::string& path) {
  google::protobuf::Value value;
  ASSIGN_OR_RETURN(*value.mutable_struct_value(), cli::ReadJsonFile(path));
  v1::Space message;
  RETURN_IF_ERROR(cli::ReadJsonMessage(value, path, message));
  ASSIGN_OR_RETURN(const Space space, SpaceFromProto(message, "space"));
  Demand(Demand(SpaceFromProto(SpaceToProto(space), "space")) == space,
         "a space survives the wire");
  return absl::OkStatus();
}

class Files final : public Target {
 public:
  Files() {
    for (const char* original : originals_) Demand(Read(original, original));
  }

  bool Try(Choices& choices) override {
    const char* const original = choices.From(originals_);
    const absl::Status status = Read(original, Spoiled(original, choices));
    Demand(status.ok() || absl::IsInvalidArgument(status) || absl::IsResourceExhausted(status),
           "the file is blamed in " + status.ToString());
    return status.ok();
  }

 private:
  absl::Status Read(const char* original, const std::string& text) const {
    const std::string path = scratch_.path() / "file";
    WriteFile(path, text);
    if (original == kLog) return ReadLog(path);
    return original == kSpace ? ReadSpace(path) : ReadMdp(path, registry_);
  }

  const std::vector<const char*> originals_ = {kNamedMdp, kNumberedMdp, kLog, kSpace};
  const Scratch scratch_;
  const EnvRegistry registry_ = BuiltinEnvs();
};

}  // namespace

std::unique_ptr<Target> MakeFilesTarget() { return std::make_unique<Files>(); }

}  // namespace rlserve::fuzz
