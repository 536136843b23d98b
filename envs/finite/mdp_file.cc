#include "envs/finite/mdp_file.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "core/csv.h"
#include "core/huge_pages.h"
#include "core/status.h"
#include "core/suggest.h"
#include "envs/finite/labels.h"
#include "envs/finite/mdp_message.h"
#include "envs/finite/outcome_list.h"
#include "envs/options.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

enum Field { kState, kAction, kNextState, kProbability, kReward, kTerminated, kFields };

// Each field's name, and another that it goes by.
constexpr std::array<std::array<const char*, 2>, kFields> kNames = {{{"state", "idstatefrom"},
                                                                     {"action", "idaction"},
                                                                     {"next_state", "idstateto"},
                                                                     {"probability", "prob"},
                                                                     {"reward", "rewards"},
                                                                     {"terminated", "done"}}};

// So that the message stays under protobuf's limit of 2 GiB.
constexpr size_t kMaxOutcomes = 50'000'000;
constexpr int kAbsent = -1;

// kFields if it is none.
Field FieldNamed(absl::string_view name) {
  const std::string key = ColumnKey(name);
  const auto found = std::ranges::find_if(kNames, [&](const auto& names) {
    return key == ColumnKey(names[0]) || key == ColumnKey(names[1]);
  });
  return static_cast<Field>(found - kNames.begin());
}

void Renumber(const Labels::Order& order, std::vector<int32_t>& numbers) {
  for (int32_t& number : numbers) number = order.positions[number];
}

class OutcomeReader final : public CsvHandler {
 public:
  CsvColumn Classify(absl::string_view name) const override {
    const Field field = FieldNamed(name);
    if (field == kFields) return CsvColumn::kUnknown;
    return field == kProbability || field == kReward ? CsvColumn::kNumber : CsvColumn::kText;
  }

  absl::Status TakeHeader(const CsvRow& header) override {
    columns_.fill(kAbsent);
    std::vector<absl::string_view> others;
    for (int column = 0; const absl::string_view name : header.cells) {
      if (const Field field = FieldNamed(name); field == kFields) {
        if (!name.empty()) others.push_back(name);
      } else if (std::exchange(columns_[field], column) != kAbsent) {
        return Invalid("line ", header.line, ": two columns mean ", kNames[field][0]);
      }
      ++column;
    }
    return CheckColumns(header.line, others);
  }

  absl::Status TakeRow(const CsvRow& row) override {
    if (list_.states.size() == kMaxOutcomes || row.line > INT32_MAX) {
      return TooLarge("there are more than ", kMaxOutcomes, " rows");
    }
    ASSIGN_OR_RETURN(const absl::string_view state, row.Text(columns_[kState]));
    ASSIGN_OR_RETURN(const absl::string_view action, row.Text(columns_[kAction]));
    ASSIGN_OR_RETURN(const absl::string_view next_state, row.Text(columns_[kNextState]));
    states_.Expect(next_state);
    ASSIGN_OR_RETURN(const WrittenNumber probability, row.Number(columns_[kProbability]));
    ASSIGN_OR_RETURN(const WrittenNumber reward, row.Number(columns_[kReward]));
    ASSIGN_OR_RETURN(const bool terminated,
                     columns_[kTerminated] == kAbsent ? false : row.Flag(columns_[kTerminated]));
    if (std::abs(reward.value) > std::numeric_limits<float>::max()) {
      return Invalid("line ", row.line, ": the reward is ", reward.value, ", but must be at most ",
                     std::numeric_limits<float>::max(), " in size");
    }
    if (list_.states.size() == list_.states.capacity()) Grow();
    list_.states.push_back(states_.Add(state));
    list_.actions.push_back(actions_.Add(action));
    list_.next_states.push_back(states_.Add(next_state));
    list_.probabilities.push_back(probability.value);
    list_.rewards.push_back(reward.value);
    list_.terminated.push_back(terminated);
    list_.lines.push_back(static_cast<int32_t>(row.line));
    list_.decimals.push_back(std::clamp(probability.decimals, 0, UINT8_MAX));
    return absl::OkStatus();
  }

  absl::StatusOr<OutcomeList> Finish() && {
    if (list_.states.empty()) return Invalid("there are no rows below the header");
    Labels::Order states = std::move(states_).Sort(list_.states);
    Labels::Order actions = std::move(actions_).Sort(list_.actions);
    Renumber(states, list_.states);
    Renumber(states, list_.next_states);
    Renumber(actions, list_.actions);
    list_.state_count = states.count;
    list_.action_count = actions.count;
    list_.state_names = std::move(states.names);
    list_.action_names = std::move(actions.names);
    return std::move(list_);
  }

 private:
  // Room that is never touched costs nothing, whereas every move does.
  void Grow() {
    const size_t rows = std::min(std::max<size_t>(4 * list_.states.size(), 256), kMaxOutcomes);
    const auto reserve = [rows](auto&... columns) { (ReserveHuge(columns, rows), ...); };
    reserve(list_.states, list_.actions, list_.next_states, list_.probabilities, list_.rewards,
            list_.terminated, list_.lines, list_.decimals);
  }

  // `others` are the columns that mean nothing here.
  absl::Status CheckColumns(int64_t line, const std::vector<absl::string_view>& others) const {
    for (int field = 0; field < kTerminated; ++field) {
      if (columns_[field] != kAbsent) continue;
      const auto quote = [](std::string* out, absl::string_view name) { *out += Quote(name); };
      const std::span shown(others.data(), std::min<size_t>(others.size(), 8));
      return Invalid(
          "line ", line, ": the header has no column '", kNames[field][0], "'",
          "; it needs state,action,next_state,probability,reward",
          others.empty() ? "" : ", and these are not known: ", absl::StrJoin(shown, ", ", quote));
    }
    // Ignoring a misspelt `terminated` would silently change the problem.
    for (const absl::string_view name : others) {
      if (columns_[kTerminated] == kAbsent && absl::StrContains(ColumnKey(name), "termin")) {
        return Invalid("line ", line, ": if the column ", Quote(name),
                       " marks the rows that end an episode, name it 'terminated'; otherwise "
                       "remove it");
      }
    }
    return absl::OkStatus();
  }

  std::array<int, kFields> columns_ = {};
  Labels states_;
  Labels actions_;
  OutcomeList list_;
};

}  // namespace

absl::StatusOr<v1::Mdp> ReadMdp(const ByteSource& file, const google::protobuf::Struct& options) {
  v1::MdpOptions mdp_options;
  RETURN_IF_ERROR(OverlayEnvOptions(options, 0, mdp_options).status());
  OutcomeReader reader;
  RETURN_IF_ERROR(ReadCsv(file, reader));
  ASSIGN_OR_RETURN(OutcomeList list, std::move(reader).Finish());
  ASSIGN_OR_RETURN(Mdp mdp, Tabulate(std::move(list), mdp_options));
  return MdpToProto(std::move(mdp));
}

absl::StatusOr<v1::EnvConfig> ReadMdpFile(const std::string& path,
                                          const google::protobuf::Struct& options) {
  absl::StatusOr<v1::Mdp> mdp = ReadMdp(BytesOfFile(path), options);
  if (!mdp.ok()) return Annotate(mdp.status(), path);
  v1::EnvConfig config;
  *config.mutable_mdp() = *std::move(mdp);
  *config.mutable_options() = options;
  return config;
}

}  // namespace rlserve
