#include "server/store/journal.h"

#include <lz4.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>
#include <string>

#include "core/status.h"
#include "server/log.h"

namespace rlserve {
namespace {

constexpr char kJournal[] = "journal";
// Images shrink so much that compressing them costs less than writing them would.
constexpr size_t kSmallestCompressed = 4096;
constexpr size_t kSmallestSample = 1024;
// A smaller entry is copied behind its header, which costs less than a second system call.
constexpr size_t kSmallestWrittenApart = 32 << 10;
// No block of LZ4's expands by more.
constexpr int64_t kMaxCompression = 256;

std::string FileName(int64_t position) { return Numbered(kJournal, position, 16); }

// What begins each frame.
struct Stamp {
  int64_t position;
  // Everything before this position had been synced. It tells damage from a torn tail.
  int64_t synced;
  // 0 unless the entry is compressed.
  int64_t plain_bytes;
};

struct Record {
  int64_t bytes() const { return kFrameHeaderBytes + sizeof stamp + std::ssize(entry); }

  Stamp stamp;
  absl::string_view entry;
};

absl::StatusOr<Record> ParseRecord(absl::string_view bytes, int64_t position) {
  ASSIGN_OR_RETURN(const absl::string_view body, ParseFrame(bytes));
  Record record;
  if (body.size() < sizeof(Stamp)) return absl::DataLossError("it is not an entry");
  std::memcpy(&record.stamp, body.data(), sizeof(Stamp));
  if (record.stamp.position != position) return absl::DataLossError("it belongs elsewhere");
  record.entry = body.substr(sizeof(Stamp));
  return record;
}

// Empty if they would take more than `most`.
std::string CompressTo(size_t most, absl::string_view bytes) {
  std::string packed(most, 0);
  packed.resize(LZ4_compress_default(bytes.data(), packed.data(), static_cast<int>(bytes.size()),
                                     static_cast<int>(packed.size())));
  return packed;
}

// Empty if that would not pay.
std::string Compress(absl::string_view entry) {
  if (entry.size() < kSmallestCompressed || entry.size() > LZ4_MAX_INPUT_SIZE) return "";
  // Failing on numbers takes longer than writing them, so a sample is tried first. In a batch of
  // transitions, it falls among the observations.
  const absl::string_view sample = entry.substr(entry.size() / 4, entry.size() / 16);
  if (sample.size() >= kSmallestSample && CompressTo(sample.size() * 5 / 8, sample).empty())
    return "";
  return CompressTo(entry.size() / 2, entry);
}

absl::Status Unpack(const Record& record, absl::FunctionRef<absl::Status(absl::string_view)> take) {
  const int64_t size = record.stamp.plain_bytes;
  const int64_t packed = std::ssize(record.entry);
  if (size == 0) return take(record.entry);
  if (size > packed && size <= std::min<int64_t>(LZ4_MAX_INPUT_SIZE, kMaxCompression * packed)) {
    std::string plain(size, 0);
    if (LZ4_decompress_safe(record.entry.data(), plain.data(), static_cast<int>(packed),
                            static_cast<int>(size)) == size) {
      return take(plain);
    }
  }
  return absl::DataLossError("it cannot be decompressed");
}

// The part of the file `starts[0]` that the next one has not superseded.
absl::StatusOr<std::string> ReadFile(const Folder& folder, std::span<const int64_t> starts) {
  return folder.disk->Read(folder.path / FileName(starts[0]), 0,
                           starts.size() > 1 ? starts[1] - starts[0] : UINT64_MAX);
}

// The furthest sync of which any whole entry after `position` knows, if there is such an entry.
absl::StatusOr<std::optional<int64_t>> FindSurvivors(const Folder& folder,
                                                     std::span<const int64_t> starts,
                                                     int64_t position) {
  std::optional<int64_t> synced;
  for (; !starts.empty(); starts = starts.subspan(1)) {
    ASSIGN_OR_RETURN(const std::string contents, ReadFile(folder, starts));
    const absl::string_view bytes = contents;
    size_t at = std::max<int64_t>(position - starts[0], 0);
    while ((at = bytes.find(kFrameMagic, at)) != bytes.npos) {
      const absl::StatusOr<Record> record = ParseRecord(bytes.substr(at), starts[0] + at);
      if (record.ok()) synced = std::max(synced.value_or(0), record->stamp.synced);
      at += record.ok() ? record->bytes() : 1;
    }
  }
  return synced;
}

// The entries stop making sense at `position`, which is in the file `start` or at its end. `rest`
// are the files from that one on, less any that is missing.
absl::Status DropTail(const Folder& folder, int64_t start, std::span<const int64_t> rest,
                      int64_t position, StoreCounters& counters) {
  const std::string name = FileName(start);
  const std::string path = (folder.path / name).string();
  const bool exists = rest[0] == start;
  const std::string trouble =
      exists ? absl::StrCat(path, " breaks off at byte ", position - start) : path + " is missing";
  ASSIGN_OR_RETURN(const std::optional<int64_t> synced, FindSurvivors(folder, rest, position));
  if (synced > position) {
    return absl::DataLossError(absl::StrCat(
        trouble, ", but acknowledged entries follow. Restore the folder from a copy or, to go on ",
        "without them, ",
        exists ? absl::StrCat("truncate that file to ", position - start, " bytes and ") : "",
        "remove any later journal file"));
  }
  if (!synced) {
    LogWarning(trouble + "; dropping an entry that a crash or a full disk left unfinished");
  } else {
    // A power cut can do that, since unsynced pages reach the disk in any order.
    ++counters.damaged_files;
    LogError(trouble + "; dropping the entries that follow, none of which is known to be synced");
    if (exists) {
      ASSIGN_OR_RETURN(const std::string bytes, ReadFile(folder, rest));
      RETURN_IF_ERROR(folder.Write(name + ".damaged", {bytes}));
    }
  }
  for (const int64_t later : rest.subspan(exists ? 1 : 0)) {
    RETURN_IF_ERROR(synced ? folder.SetAside(FileName(later), "passing over a later journal")
                           : folder.Remove(FileName(later)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<int64_t> Journal::Replay(const Folder& folder, int64_t position,
                                        StoreCounters& counters,
                                        absl::FunctionRef<absl::Status(absl::string_view)> take) {
  ASSIGN_OR_RETURN(std::vector<int64_t> starts, folder.Numbers(kJournal));
  std::erase_if(starts, [&](int64_t start) { return start < position; });
  if (starts.empty()) return position;
  for (std::span<const int64_t> rest = starts; !rest.empty(); rest = rest.subspan(1)) {
    const int64_t start = position;
    const std::filesystem::path path = folder.path / FileName(start);
    std::string contents;
    if (rest[0] == start) {
      ASSIGN_OR_RETURN(contents, ReadFile(folder, rest));
      // A process that was killed may have left it unsynced, and a retry will be told it is kept.
      RETURN_IF_ERROR(folder.disk->Sync(path));
    }
    absl::string_view bytes = contents;
    while (!bytes.empty()) {
      const absl::StatusOr<Record> record = ParseRecord(bytes, position);
      if (absl::IsDataLoss(record.status())) break;
      if (const absl::Status status = record.ok() ? Unpack(*record, take) : record.status();
          !status.ok()) {
        return Annotate(status, absl::StrCat(path.string(), ", at byte ", position - start));
      }
      ++counters.relearned_entries;
      position += record->bytes();
      bytes.remove_prefix(record->bytes());
    }
    if (rest[0] == start && (rest.size() == 1 ? bytes.empty() : position == rest[1])) continue;
    RETURN_IF_ERROR(DropTail(folder, start, rest, position, counters));
    break;
  }
  RETURN_IF_ERROR(folder.Sync());
  return position;
}

bool Journal::Passes(const Folder& folder, int64_t position) {
  const absl::StatusOr<std::vector<int64_t>> starts = folder.Numbers(kJournal);
  return starts.ok() && !starts->empty() && starts->back() >= position;
}

absl::Status Journal::Append(absl::string_view entry) {
  const std::string packed = Compress(entry);
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(refusal_);
  RETURN_IF_ERROR(suspension_);
  return Report(packed.empty() ? Write(entry, 0) : Write(packed, std::ssize(entry)));
}

// What a failure leaves is overwritten by the next entry, or else is a torn tail.
absl::Status Journal::Write(absl::string_view entry, int64_t plain_bytes) {
  if (file_ == nullptr) {
    ASSIGN_OR_RETURN(file_, folder_.disk->Create(folder_.path / FileName(start_)));
    has_new_name_ = true;
  }
  if (unsynced_.empty() || unsynced_.back() != file_) unsynced_.push_back(file_);
  const Stamp stamp{end_, synced_, plain_bytes};
  const absl::string_view stamped(reinterpret_cast<const char*>(&stamp), sizeof stamp);
  std::string front = absl::StrCat(FrameHeader({stamped, entry}), stamped);
  if (entry.size() < kSmallestWrittenApart) absl::StrAppend(&front, std::exchange(entry, {}));
  RETURN_IF_ERROR(file_->Write(end_ - start_, front));
  if (!entry.empty()) RETURN_IF_ERROR(file_->Write(end_ - start_ + std::ssize(front), entry));
  const int64_t bytes = std::ssize(front) + std::ssize(entry);
  end_ += bytes;
  counters_.journal_bytes += bytes;
  return absl::OkStatus();
}

absl::Status Journal::Sync() {
  const int64_t wanted = end_;
  const absl::MutexLock sync_lock(&sync_mutex_);
  absl::ReleasableMutexLock lock(&mutex_);
  if (synced_ >= wanted) return absl::OkStatus();
  RETURN_IF_ERROR(refusal_);
  const int64_t end = end_;
  const std::vector<std::shared_ptr<Disk::File>> files = std::exchange(unsynced_, {});
  const bool has_new_name = std::exchange(has_new_name_, false);
  lock.Release();

  absl::Status status;
  for (const std::shared_ptr<Disk::File>& file : files) status.Update(file->Sync());
  if (has_new_name) status.Update(folder_.Sync());
  ++counters_.journal_syncs;
  const absl::MutexLock result_lock(&mutex_);
  if (status.ok()) {
    synced_ = end;
    return status;
  }
  if (refusal_.ok()) {
    refusal_ = Report(status);
    broken_ = true;
  }
  return refusal_;
}

absl::Status Journal::Report(const absl::Status& status) {
  const bool was_failing = std::exchange(failing_, !status.ok());
  if (status.ok()) {
    if (was_failing) LogWarning(folder_.path.string() + " takes experience again");
    return status;
  }
  ++counters_.journal_failures;
  if (!was_failing) LogError(absl::StrCat(status.message(), "; refusing experience for now"));
  const std::string message = absl::StrCat("the agent cannot store experience: ", status.message());
  return absl::IsResourceExhausted(status) ? TooLarge(message) : absl::UnavailableError(message);
}

int64_t Journal::Mark() {
  const absl::MutexLock lock(&mutex_);
  file_ = nullptr;
  // Then only failed appends have written to these.
  if (synced_ == end_) unsynced_.clear();
  return start_ = end_;
}

void Journal::Settle(int64_t position, int64_t needed) {
  {
    const absl::MutexLock lock(&mutex_);
    if (broken_ && position == end_) {
      synced_ = position;
      file_ = nullptr;
      refusal_ = absl::OkStatus();
      broken_ = false;
    }
  }
  // What cannot be removed now goes after the next checkpoint.
  for (const int64_t start : folder_.Numbers(kJournal).value_or(std::vector<int64_t>())) {
    if (start < needed) folder_.Remove(FileName(start)).IgnoreError();
  }
}

void Journal::Suspend(absl::Status reason) {
  const absl::MutexLock lock(&mutex_);
  suspension_ = std::move(reason);
}

void Journal::Close(absl::Status reason) {
  const absl::MutexLock lock(&mutex_);
  refusal_ = std::move(reason);
  broken_ = false;
  synced_ = end_;
  file_ = nullptr;
  unsynced_.clear();
}

}  // namespace rlserve
