// The folder of an agent that has been used in every way, with a spoiled frame in one file.
#include <algorithm>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>

#include "absl/strings/match.h"
#include "core/archive.h"
#include "envs/snapshot.h"
#include "tests/fuzz/spoil.h"
#include "tests/fuzz/stage.h"

namespace rlserve::fuzz {
namespace {

namespace fs = std::filesystem;

// By their paths within the folder.
using Files = std::map<std::string, std::string>;

// A frame is its magic and version, a checksum, a length and a body, as docs/operations.md says.
constexpr size_t kPrefixBytes = 12;
constexpr size_t kHeaderBytes = kPrefixBytes + sizeof(uint32_t) + sizeof(uint64_t);

void SpoilFrame(Choices& choices, std::string& file) {
  std::vector<std::pair<size_t, size_t>> frames;
  for (size_t at = 0, length = 0; at + kHeaderBytes <= file.size(); at += kHeaderBytes + length) {
    std::memcpy(&length, &file[at + kHeaderBytes - sizeof length], sizeof length);
    frames.emplace_back(at, length);
  }
  // Now and then the damage is of the kind that a disk does.
  if (frames.empty() || choices.Below(16) == 1) return SpoilBytes(choices, file);
  // A checkpoint's state is its longest frame.
  const auto [at, length] =
      choices.Below(2) == 0
          ? *std::ranges::max_element(frames, {}, &std::pair<size_t, size_t>::second)
          : choices.From(frames);
  std::string body = file.substr(at + kHeaderBytes, length);
  for (int spoils = choices.Of({1, 1, 2, 4}); spoils > 0; --spoils) SpoilBytes(choices, body);
  Archive sealed;
  sealed(Checksum(body), body);
  file.replace(at + kPrefixBytes, kHeaderBytes - kPrefixBytes + length, sealed.Take());
}

class StoredAgents final : public Target {
 public:
  explicit StoredAgents(bool journal) : journal_(journal) {}

  bool Try(Choices& choices) override {
    const Scene& scene = choices.From(stage_.scenes());
    const auto [specimen, is_new] = specimens_.try_emplace(&scene);
    if (is_new) specimen->second = Record(scene);
    Files files = specimen->second;
    std::vector<std::string> names;
    for (const auto& [name, contents] : files) {
      if (absl::StartsWith(name, "journal") == journal_) names.push_back(name);
    }
    if (names.empty()) return false;
    // Most of what can be wrong is in the newest checkpoint or journal.
    const std::string& newest =
        journal_ ? names.back() : std::prev(files.lower_bound("config"))->first;
    SpoilFrame(choices, files[choices.Below(2) == 0 ? newest : choices.From(names)]);
    for (const auto& [name, contents] : files) WriteFile(stage_.agent_folder() / name, contents);

    const bool loaded = stage_.Transitions() >= 0;
    if (loaded) {
      Feed(scene);
      for (const char* method : {"GetValues", "Export", "Search", "GetWork"})
        stage_.Play(method, scene).IgnoreError();
      Train(scene);
      SendParcels(scene);
    }
    stage_.Clear();
    return loaded;
  }

 private:
  // Each algorithm refuses some of these.
  void Feed(const Scene& scene) {
    for (const char* method :
         {"Act", "Update", "Interact", "SetValues", "SubmitGames", "UploadGames"}) {
      stage_.Play(method, scene).IgnoreError();
    }
    stage_.Play("Interact", scene, 2).IgnoreError();
  }

  void Train(const Scene& scene) {
    for (const char way : {2, 0}) {
      if (stage_.Play("StartRun", scene, way).ok()) stage_.AwaitRun();
    }
  }

  void SendParcels(const Scene& scene, char count = 2) {
    stage_.Play("StartRun", scene, kWorkersOnly).IgnoreError();
    for (char way = 0; way < count; ++way) stage_.Play("SubmitRollouts", scene, way).IgnoreError();
  }

  // As a crash would leave it.
  Files Record(const Scene& scene) {
    Demand(stage_.Play("CreateAgent", scene));
    stage_.Play("ReportValidation", scene).IgnoreError();
    stage_.Play("Upload", scene).IgnoreError();
    Feed(scene);
    Train(scene);
    SendParcels(scene);
    Demand(stage_.Play("SaveAgent", scene));
    Feed(scene);
    // A run that reached its budget would save while its folder was being read.
    SendParcels(scene, 1);
    Files files;
    for (const fs::directory_entry& entry :
         fs::recursive_directory_iterator(stage_.agent_folder())) {
      const std::string name = entry.path().lexically_relative(stage_.agent_folder());
      if (!entry.is_regular_file() || name == "lock" || absl::StrContains(name, ".db")) continue;
      std::ifstream file(entry.path(), std::ios::binary);
      files[name].assign(std::istreambuf_iterator<char>(file), {});
    }
    stage_.Clear();
    for (const auto& [name, contents] : files) WriteFile(stage_.agent_folder() / name, contents);
    Demand(stage_.Play("GetAgent", scene));
    stage_.Clear();
    return files;
  }

  const bool journal_;
  Stage stage_;
  std::map<const Scene*, Files> specimens_;
};

}  // namespace

std::unique_ptr<Target> MakeStoredAgentsTarget(bool journal) {
  return std::make_unique<StoredAgents>(journal);
}

}  // namespace rlserve::fuzz
