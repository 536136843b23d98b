#include "server/services/agents/log_file.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string_view>

#include "core/status.h"
#include "core/suggest.h"
#include "server/services/agents/log_columns.h"
#include "server/services/agents/read_transitions.h"

namespace rlserve {
namespace {

// The columns that come singly. The first two are required.
enum Field { kReward, kTerminated, kTruncated, kEpisode, kFields };
constexpr std::array<const char*, kFields> kNames = {"reward", "terminated", "truncated",
                                                     "episode"};

constexpr int kAbsent = -1;
constexpr int kNumbersAtOnce = 1 << 14;

// kFields if it is none.
Field FieldNamed(absl::string_view heading) {
  return static_cast<Field>(std::ranges::find(kNames, ColumnKey(heading)) - kNames.begin());
}

absl::Status AppendElement(LogColumns& columns, const CsvRow& row, Batch& batch) {
  ASSIGN_OR_RETURN(const std::span<const double> numbers, columns.Read(row));
  batch.Resize(batch.rows() + 1);
  batch.Write(batch.rows() - 1, numbers);
  return absl::OkStatus();
}

Space MaskSpace(const Space& actions) {
  // No header is wider, and a space of millions of choices should cost nothing here.
  return Space::MultiBinary({std::clamp<int64_t>(actions.mask_width(), 1, 1 << 20)});
}

class LogReader final : public CsvHandler {
 public:
  LogReader(const LogSchema& schema, LogSink sink)
      : sink_(sink),
        observation_("observation", schema.spaces.observation, schema.state_names),
        action_("action", schema.spaces.action, schema.action_names),
        next_observation_("next_observation", schema.spaces.observation, schema.state_names),
        mask_("mask", MaskSpace(schema.spaces.action)),
        next_mask_("next_mask", MaskSpace(schema.spaces.action)),
        rows_(schema.spaces) {}

  CsvColumn Classify(absl::string_view heading) const override {
    if (const Field field = FieldNamed(heading); field != kFields) {
      return field == kReward ? CsvColumn::kNumber : CsvColumn::kText;
    }
    const bool holds_numbers = observation_.Claims(heading) || action_.Claims(heading) ||
                               next_observation_.Claims(heading);
    return holds_numbers ? CsvColumn::kNumber : CsvColumn::kUnknown;
  }

  absl::Status TakeHeader(const CsvRow& header) override {
    columns_.fill(kAbsent);
    for (int column = 0; column < header.cells.size(); ++column) {
      const Field field = FieldNamed(header.cells[column]);
      if (field != kFields && std::exchange(columns_[field], column) != kAbsent) {
        return Invalid("line ", header.line, ": two columns mean ", kNames[field]);
      }
    }
    RETURN_IF_ERROR(observation_.Bind(header));
    RETURN_IF_ERROR(action_.Bind(header));
    RETURN_IF_ERROR(next_observation_.Bind(header, &observation_));
    for (const Field field : {kReward, kTerminated}) {
      if (columns_[field] != kAbsent) continue;
      return Invalid("line ", header.line, ": the header has no column '", kNames[field],
                     "'; a log has episode, observation.*, action, reward, next_observation.*, "
                     "terminated and truncated");
    }
    if (rows_.actions.space().mask_width() == 0) return absl::OkStatus();
    const auto has = [&](const LogColumns& columns) {
      return std::ranges::any_of(header.cells, [&](auto cell) { return columns.Claims(cell); });
    };
    // Gymnasium's name will do too.
    if (LogColumns named("action_mask", MaskSpace(rows_.actions.space())); has(named)) {
      mask_ = std::move(named);
    }
    if (LogColumns named("next_action_mask", MaskSpace(rows_.actions.space())); has(named)) {
      next_mask_ = std::move(named);
    }
    if (has(mask_)) RETURN_IF_ERROR(mask_.Bind(header));
    return has(next_mask_) ? next_mask_.Bind(header, mask_.bound() ? &mask_ : nullptr)
                           : absl::OkStatus();
  }

  absl::Status TakeRow(const CsvRow& row) override {
    RETURN_IF_ERROR(AppendElement(observation_, row, rows_.observations));
    RETURN_IF_ERROR(AppendElement(action_, row, rows_.actions));
    ASSIGN_OR_RETURN(const WrittenNumber reward, row.Number(columns_[kReward]));
    if (std::abs(reward.value) > std::numeric_limits<float>::max()) {
      return Invalid("line ", row.line, ": the reward is ", reward.value, ", but must be at most ",
                     std::numeric_limits<float>::max(), " in size");
    }
    ASSIGN_OR_RETURN(const bool terminated, row.Flag(columns_[kTerminated]));
    // A blank is false, except in a file that spells that out: there, the row has been cut short.
    if (spells_false_) RETURN_IF_ERROR(row.Text(columns_[kTerminated]).status());
    spells_false_ |= !terminated && !row.cells[columns_[kTerminated]].empty();
    ASSIGN_OR_RETURN(const bool truncated,
                     columns_[kTruncated] == kAbsent ? false : row.Flag(columns_[kTruncated]));
    // Nothing is learned from where an episode ends, and many logs leave it blank.
    const bool leads_nowhere = terminated && next_observation_.AreEmpty(row);
    RETURN_IF_ERROR(AppendElement(leads_nowhere ? observation_ : next_observation_, row,
                                  rows_.next_observations));
    RETURN_IF_ERROR(TakeMasks(row, terminated));
    rows_.rewards.push_back(reward.value);
    rows_.terminated.push_back(terminated);
    rows_.truncated.push_back(truncated);
    // A collision is harmless: rows are joined only if their observations meet.
    const absl::string_view episode =
        columns_[kEpisode] == kAbsent ? "" : row.cells[columns_[kEpisode]];
    episodes_.push_back(
        static_cast<int64_t>(std::hash<std::string_view>()({episode.data(), episode.size()})));
    return rows_.rows() * row.cells.size() < kNumbersAtOnce ? absl::OkStatus() : Flush();
  }

  absl::Status Flush() {
    RETURN_IF_ERROR(sink_(rows_, episodes_));
    rows_.Clear();
    episodes_.clear();
    return absl::OkStatus();
  }

 private:
  absl::Status TakeMasks(const CsvRow& row, bool terminated) {
    const Space& space = rows_.actions.space();
    const int last = rows_.actions.rows() - 1;
    const auto append = [&](LogColumns& columns, Masks& masks) -> absl::Status {
      ASSIGN_OR_RETURN(const std::span<const double> flags, columns.Read(row));
      masks.width = static_cast<int>(flags.size());
      masks.legal.insert(masks.legal.end(), flags.begin(), flags.end());
      return absl::OkStatus();
    };
    if (mask_.bound()) {
      RETURN_IF_ERROR(append(mask_, rows_.masks));
      if (!IsLegal(rows_.actions, last, rows_.masks.row(last))) {
        return Invalid("line ", row.line, ": the action is ruled out by mask; true means legal");
      }
    }
    if (!next_mask_.bound() && mask_.bound() && !terminated) {
      return Invalid("line ", row.line, ": with a mask, a row that is not terminated also needs ",
                     "the columns next_mask.0 and so on, or illegal actions would count");
    }
    if (!next_mask_.bound()) return absl::OkStatus();
    if (terminated && next_mask_.AreEmpty(row)) {
      rows_.next_masks.width = static_cast<int>(space.mask_width());
      rows_.next_masks.legal.resize((last + 1) * space.mask_width());
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(append(next_mask_, rows_.next_masks));
    bool open = true;
    ForEachChoice(space, rows_.next_masks.row(last), [&](int, std::span<const uint8_t> legal) {
      open &= std::ranges::find(legal, 1) != legal.end();
    });
    if (open || terminated) return absl::OkStatus();
    return Invalid("line ", row.line, ": next_mask leaves no legal action; true means legal");
  }

  const LogSink sink_;
  std::array<int, kFields> columns_ = {};
  LogColumns observation_;
  LogColumns action_;
  LogColumns next_observation_;
  LogColumns mask_;
  LogColumns next_mask_;
  bool spells_false_ = false;
  Transitions rows_;
  std::vector<int64_t> episodes_;
};

}  // namespace

absl::Status ReadLogFile(const ByteSource& file, const LogSchema& schema, LogSink sink) {
  LogReader reader(schema, sink);
  RETURN_IF_ERROR(ReadCsv(file, reader));
  return reader.Flush();
}

}  // namespace rlserve
