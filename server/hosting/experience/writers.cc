#include "server/hosting/experience/writers.h"

#include <algorithm>
#include <set>

#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

constexpr size_t kMaxWriters = 4096;

}  // namespace

bool Writers::IsRepeat(const std::string& writer, uint64_t sequence) const {
  const auto found = writers_.find(writer);
  if (sequence == 0 || found == writers_.end()) return false;
  return sequence < found->second.sequence ||
         (sequence == found->second.sequence && !found->second.partial_rows);
}

absl::Status Writers::Deliver(Upload upload, Inbox& inbox, absl::FunctionRef<bool()> abandon) {
  Transitions& transitions = upload.transitions;
  Writer& writer = Find(upload.writer, inbox);
  int begin = 0;
  if (upload.sequence != 0) {
    if (upload.sequence == writer.sequence) begin = writer.partial_rows.value_or(0);
    writer.sequence = upload.sequence;
    writer.doubted = false;
    writer.partial_rows.reset();
  }
  const int rows = transitions.rows();
  while (begin < rows) {
    const int end = std::min(begin + Inbox::kSliceRows, rows);
    std::optional<Transitions> part;
    Transitions& slice =
        end - begin == rows ? transitions : part.emplace(transitions.Slice(begin, end));
    const auto lanes =
        upload.lanes.empty() ? upload.lanes : upload.lanes.subspan(begin, end - begin);
    RETURN_IF_ERROR(DeliverSlice(slice, lanes, writer, inbox));
    begin = end;
    if (begin < rows && abandon()) {
      if (upload.sequence != 0) writer.partial_rows = begin;
      return absl::UnavailableError(
          absl::StrCat("the agent is closing, and learned only the first ", begin,
                       " rows; the same request with the same sequence number adds the rest"));
    }
  }
  return absl::OkStatus();
}

void Writers::Acknowledge(const std::string& writer, uint64_t sequence, Inbox& inbox) {
  if (sequence != 0) Find(writer, inbox).sequence = sequence;
}

absl::Status Writers::DeliverSlice(Transitions& slice, std::span<const int64_t> lanes,
                                   Writer& writer, Inbox& inbox) {
  // Cutting an episode loses no transition, so the stalest lanes make room instead of a refusal.
  while (inbox.lanes_held_by(Inbox::Holder::kWriter) + lanes.size() > Inbox::kMaxLanes) {
    const auto staleness = [](const auto& entry) {
      return std::pair(entry.second.lanes.empty(), entry.second.last_turn);
    };
    CloseLanes(std::ranges::min_element(writers_, {}, staleness)->second, inbox);
  }
  std::vector<int32_t> ended;
  for (int row = 0; row < lanes.size(); ++row) {
    const auto [entry, is_new] = writer.lanes.try_emplace(lanes[row]);
    if (is_new && ended.empty()) ended.push_back(inbox.OpenLane(Inbox::Holder::kWriter));
    if (is_new) {
      entry->second = ended.back();
      ended.pop_back();
    }
    slice.lanes[row] = entry->second;
    // A lane is held only during an episode, so a writer may number each episode afresh.
    if (slice.ends_episode(row)) ended.push_back(writer.lanes.extract(entry).mapped());
  }
  const absl::Status status = inbox.AcceptFromClient(slice);
  for (const int32_t lane : ended) inbox.CloseLane(lane);
  return status;
}

Writers::Writer& Writers::Find(const std::string& id, Inbox& inbox) {
  if (writers_.size() == kMaxWriters && !writers_.contains(id)) {
    const auto stalest = std::ranges::min_element(
        writers_, {}, [](const auto& entry) { return entry.second.last_turn; });
    CloseLanes(stalest->second, inbox);
    writers_.erase(stalest);
  }
  Writer& writer = writers_[id];
  writer.last_turn = ++turn_;
  writer.last_heard = std::chrono::steady_clock::now();
  return writer;
}

std::vector<std::string> Writers::Silent() const {
  std::vector<std::string> silent;
  for (const auto& [id, writer] : writers_) {
    if (!writer.lanes.empty() && std::chrono::steady_clock::now() - writer.last_heard > kSilence) {
      silent.push_back(id);
    }
  }
  return silent;
}

std::vector<std::string> Writers::Doubt() {
  std::vector<std::string> unnumbered;
  for (auto& [id, writer] : writers_) {
    writer.doubted = true;
    if (writer.sequence == 0) unnumbered.push_back(id);
  }
  return unnumbered;
}

bool Writers::Skips(const std::string& writer, uint64_t sequence) const {
  const auto found = writers_.find(writer);
  if (sequence == 0 || found == writers_.end() || !found->second.doubted) return false;
  return sequence != found->second.sequence + (found->second.partial_rows ? 0 : 1);
}

void Writers::CloseLanes(const std::string& writer, Inbox& inbox) {
  if (const auto found = writers_.find(writer); found != writers_.end()) {
    CloseLanes(found->second, inbox);
  }
}

void Writers::CloseLanes(Writer& writer, Inbox& inbox) {
  for (const auto& [own_number, lane] : writer.lanes) inbox.CloseLane(lane);
  writer.lanes.clear();
}

void Writers::Writer::Serialize(Archive& archive) {
  archive(sequence, partial_rows, last_turn, lanes);
}

void Writers::Serialize(Archive& archive) { archive(writers_, turn_); }

void Writers::SerializeDoubts(Archive& archive) {
  for (auto& [id, writer] : writers_) archive(writer.doubted);
}

bool Writers::Fits(const Inbox& inbox) const {
  std::set<int32_t> seen;
  for (const auto& [id, writer] : writers_) {
    if (writer.partial_rows.value_or(0) < 0) return false;
    for (const auto& [own_number, lane] : writer.lanes) {
      if (!inbox.Holds(Inbox::Holder::kWriter, lane) || !seen.insert(lane).second) return false;
    }
  }
  return true;
}

}  // namespace rlserve
