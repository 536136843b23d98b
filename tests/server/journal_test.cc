// The journal's files: what comes back after a crash, and what counts as damage.
#include "server/store/journal.h"

#include <fstream>
#include <optional>
#include <thread>

#include "tests/server/faulty_disk.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

// Of an entry of one byte.
constexpr int kEntryBytes = 49;

class JournalFiles : public ::testing::Test {
 protected:
  void Add(std::initializer_list<std::string> entries, bool synced = true) {
    for (const std::string& entry : entries) {
      ASSERT_OK(journal_->Append(entry));
      ASSERT_OK(synced ? journal_->Sync() : absl::OkStatus());
    }
  }

  absl::StatusOr<std::vector<std::string>> Reopen(int64_t position = 0) {
    std::vector<std::string> entries;
    const absl::StatusOr<int64_t> end =
        Journal::Replay(folder_, position, counters_, [&](absl::string_view entry) {
          entries.emplace_back(entry);
          return absl::OkStatus();
        });
    if (!end.ok()) return end.status();
    journal_.emplace(folder_, *end, counters_);
    return entries;
  }

  std::filesystem::path File(int64_t position) const {
    return folder_.path / Numbered("journal", position, 16);
  }

  void Flip(int64_t offset) const {
    std::fstream file(File(0));
    const int byte = file.seekg(offset).get();
    file.seekp(offset).put(static_cast<char>(byte ^ 0x10));
  }

  FaultyDisk disk_;
  const Folder folder_{disk_.root(), &disk_};
  StoreCounters counters_ = {};
  std::optional<Journal> journal_{std::in_place, folder_, 0, counters_};
};

TEST_F(JournalFiles, APowerCutTakesOnlyWhatWasNotSynced) {
  Add({"a"});
  journal_->Mark();
  Add({"b"});
  Add({"c"}, /*synced=*/false);
  disk_.CutPower(/*luck=*/false);
  EXPECT_THAT(Must(Reopen()), ElementsAre("a", "b"));
}

TEST_F(JournalFiles, WhatRecoveryHasSeenSurvivesAPowerCut) {
  Add({"a"}, /*synced=*/false);
  EXPECT_THAT(Must(Reopen()), ElementsAre("a"));
  disk_.CutPower(/*luck=*/false);
  EXPECT_THAT(Must(Reopen()), ElementsAre("a"));
}

TEST_F(JournalFiles, ATailTornAtAnyByteIsDroppedAndWrittenOver) {
  Add({"a", "b"});
  for (int size = 2 * kEntryBytes - 1; size >= 0; --size) {
    std::filesystem::resize_file(File(0), size);
    EXPECT_EQ(Must(Reopen()).size(), size / kEntryBytes);
    if (size != kEntryBytes + 30) continue;
    Add({"c"});
    EXPECT_THAT(Must(Reopen()), ElementsAre("a", "c"));
    std::filesystem::remove(File(kEntryBytes));
  }
  EXPECT_EQ(counters_.damaged_files, 0);
}

TEST_F(JournalFiles, DamageToAnyByteInTheMiddleIsRefused) {
  Add({"a", "b", "c"});
  for (int offset = kEntryBytes; offset < 2 * kEntryBytes; ++offset) {
    Flip(offset);
    const bool is_version = (offset - kEntryBytes) / 4 == 2;
    EXPECT_THAT(
        Reopen(),
        Fails(is_version ? StatusCode::kFailedPrecondition : StatusCode::kDataLoss, "at byte 49"));
    Flip(offset);
  }
  EXPECT_THAT(Must(Reopen()), ElementsAre("a", "b", "c"));
}

TEST_F(JournalFiles, AMissingFileIsRefused) {
  for (const char* entry : {"a", "b", "c"}) {
    Add({entry});
    journal_->Mark();
  }
  std::filesystem::remove(File(kEntryBytes));
  EXPECT_THAT(Reopen(), Fails(StatusCode::kDataLoss, "breaks off"));
  EXPECT_THAT(Reopen(kEntryBytes), Fails(StatusCode::kDataLoss, "is missing"));
  EXPECT_THAT(Must(Reopen(2 * kEntryBytes)), ElementsAre("c"));
}

TEST_F(JournalFiles, AHoleAmongUnsyncedEntriesEndsTheJournalAndIsKept) {
  Add({"a"});
  Add({"b", "c"}, /*synced=*/false);
  journal_->Mark();
  Add({"d"}, /*synced=*/false);
  Flip(kEntryBytes);
  EXPECT_THAT(Must(Reopen()), ElementsAre("a"));
  EXPECT_EQ(counters_.damaged_files, 1);
  EXPECT_TRUE(std::filesystem::exists(File(0) += ".damaged"));
  Add({"e", "f", "g"});
  EXPECT_THAT(Must(Reopen()), ElementsAre("a", "e", "f", "g"));
}

TEST_F(JournalFiles, ARefusedEntryIsNotThere) {
  Add({"a"});
  disk_.set_full(true);
  EXPECT_THAT(journal_->Append(std::string(500, 'x')),
              Fails(StatusCode::kResourceExhausted, "No space"));
  disk_.set_full(false);
  Add({"b"});
  EXPECT_THAT(Must(Reopen()), ElementsAre("a", "b"));
  EXPECT_EQ(counters_.journal_failures, 1);
}

TEST_F(JournalFiles, AfterAFailedSyncOnlyACheckpointIsTrusted) {
  Add({"a"}, /*synced=*/false);
  disk_.Fail(0, 1);
  for (const absl::Status& status : {journal_->Sync(), journal_->Sync(), journal_->Append("b")}) {
    EXPECT_THAT(status, Fails(StatusCode::kUnavailable, "Input/output"));
  }
  const int64_t position = journal_->Mark();
  journal_->Settle(position, position);
  EXPECT_THAT(Must(folder_.List()), IsEmpty());
  Add({"c"});
  disk_.CutPower();
  EXPECT_THAT(Must(Reopen(position)), ElementsAre("c"));
}

TEST_F(JournalFiles, OneSyncServesAllWhoWereWaiting) {
  Add({"a", "b", "c"}, /*synced=*/false);
  {
    std::vector<std::jthread> callers;
    while (callers.size() < 3) callers.emplace_back([&] { EXPECT_OK(journal_->Sync()); });
  }
  EXPECT_EQ(counters_.journal_syncs, 1);
}

TEST_F(JournalFiles, ALargeEntryIsCompressedIfThatPays) {
  const std::string plain(100'000, 'x');
  std::string noise(100'000, 0);
  Random random(0);
  for (char& byte : noise) byte = static_cast<char>(random.Next());
  Add({plain, noise});
  EXPECT_LT(journal_->end(), 101'000);
  EXPECT_TRUE(Must(Reopen()) == std::vector({plain, noise}));
}

}  // namespace
}  // namespace rlserve
