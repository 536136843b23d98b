#include "envs/snapshot.h"

#include <zlib.h>

#include "absl/strings/match.h"
#include "core/archive.h"
#include "core/status.h"
#include "core/suggest.h"

namespace rlserve {
namespace {

constexpr uint32_t kVersion = 1;

std::string Trailer(absl::string_view body) {
  uint32_t checksum = Checksum(body);
  return SaveToBytes(checksum);
}

absl::Status CheckFits(const SnapshotHeader& found, const SnapshotHeader& expected) {
  if (found.id != expected.id) {
    return Invalid("the snapshot is of ", Quote(found.id), ", but this is ", expected.id);
  }
  if (found.size != expected.size) {
    return Invalid("the snapshot has ", found.size, " environments, but this batch has ",
                   expected.size);
  }
  if (found.autoreset != expected.autoreset) {
    return Invalid("the snapshot was taken in another autoreset mode");
  }
  if (found.options_checksum != expected.options_checksum ||
      found.max_episode_steps != expected.max_episode_steps) {
    return Invalid("the snapshot is of ", expected.id, " with other options");
  }
  return absl::OkStatus();
}

}  // namespace

void SnapshotHeader::Serialize(Archive& archive) {
  archive(id, options_checksum, max_episode_steps, size, autoreset);
}

uint32_t Checksum(absl::string_view bytes, uint32_t checksum) {
  // Given a null pointer, zlib starts again.
  if (bytes.empty()) return checksum;
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string SealSnapshot(SnapshotHeader header, absl::string_view contents) {
  Archive archive;
  archive(uint32_t{kVersion}, header, std::string(contents));
  std::string snapshot = archive.Take();
  snapshot += Trailer(snapshot);
  return snapshot;
}

absl::StatusOr<std::string> OpenSnapshot(const SnapshotHeader& expected,
                                         absl::string_view snapshot) {
  const absl::Status damaged = Invalid("the snapshot is damaged, or is not a snapshot");
  if (snapshot.size() <= sizeof(uint32_t)) return damaged;
  const absl::string_view body = snapshot.substr(0, snapshot.size() - sizeof(uint32_t));
  if (!absl::EndsWith(snapshot, Trailer(body))) return damaged;

  Archive archive(body);
  uint32_t version = kVersion;
  archive(version);
  if (version != kVersion) {
    return Invalid("the snapshot has format ", version, ", but this server reads ", kVersion);
  }
  SnapshotHeader header;
  std::string contents;
  archive(header, contents);
  if (!archive.Finish().ok()) return damaged;
  RETURN_IF_ERROR(CheckFits(header, expected));
  return contents;
}

}  // namespace rlserve
