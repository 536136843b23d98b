#include "server/store/files.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "core/random.h"
#include "core/status.h"
#include "envs/snapshot.h"
#include "server/log.h"

namespace rlserve {
namespace {

// A large frame is written in pieces, with a pause between them. Beside a busy learner, a save that
// never sleeps makes `Act` wait out whole time slices; neither yielding nor a low priority helps.
constexpr size_t kPieceBytes = 128 << 10;
constexpr auto kPause = std::chrono::microseconds(20);

struct Header {
  std::array<char, kFrameMagic.size()> magic;
  uint32_t version;
  uint32_t checksum;
  uint64_t length;
};
static_assert(sizeof(Header) == kFrameHeaderBytes);

absl::Status CutShort() { return absl::DataLossError("it is cut short"); }

absl::StatusOr<Header> ParseHeader(absl::string_view bytes) {
  Header header;
  if (bytes.size() < sizeof header) return CutShort();
  std::memcpy(&header, bytes.data(), sizeof header);
  if (!absl::StartsWith(bytes, kFrameMagic) || header.version == 0) {
    return absl::DataLossError("it is damaged, or not rlserve's");
  }
  if (header.version > kFormatVersion) {
    return NotNow("it has format ", header.version, ", but this release reads up to ",
                  kFormatVersion, "; upgrade rlserve");
  }
  return header;
}

absl::Status CheckBody(const Header& header, absl::string_view body) {
  if (body.size() < header.length) return CutShort();
  if (header.checksum == Checksum(body)) return absl::OkStatus();
  return absl::DataLossError("it is damaged: its checksum is wrong");
}

absl::StatusOr<Header> ReadHeader(Disk& disk, const std::filesystem::path& file, int64_t offset) {
  const absl::StatusOr<std::string> bytes = disk.Read(file, offset, sizeof(Header));
  if (absl::IsNotFound(bytes.status())) return absl::DataLossError(file.string() + " is missing");
  RETURN_IF_ERROR(bytes.status());
  absl::StatusOr<Header> header = ParseHeader(*bytes);
  return header.ok() ? header : Annotate(header.status(), file.string());
}

std::string HeaderFor(uint32_t checksum, uint64_t length) {
  Header header{.version = kFormatVersion, .checksum = checksum, .length = length};
  std::ranges::copy(kFrameMagic, header.magic.begin());
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

absl::Status WriteFrame(Disk::File& file, int64_t offset, absl::string_view body) {
  uint32_t checksum = 0;
  for (size_t done = 0; done < body.size(); done += kPieceBytes) {
    if (done > 0) std::this_thread::sleep_for(kPause);
    const absl::string_view piece = body.substr(done, kPieceBytes);
    checksum = Checksum(piece, checksum);
    RETURN_IF_ERROR(file.Write(offset + kFrameHeaderBytes + done, piece));
  }
  return file.Write(offset, HeaderFor(checksum, body.size()));
}

}  // namespace

std::string FrameHeader(std::initializer_list<absl::string_view> parts) {
  uint32_t checksum = 0;
  uint64_t length = 0;
  for (const absl::string_view part : parts) {
    checksum = Checksum(part, checksum);
    length += part.size();
  }
  return HeaderFor(checksum, length);
}

absl::StatusOr<absl::string_view> ParseFrame(absl::string_view bytes) {
  ASSIGN_OR_RETURN(const Header header, ParseHeader(bytes));
  const absl::string_view body = bytes.substr(sizeof header, header.length);
  RETURN_IF_ERROR(CheckBody(header, body));
  return body;
}

std::string Numbered(absl::string_view kind, int64_t number, int digits) {
  return absl::StrFormat("%s-%0*d", kind, digits, number);
}

int64_t NumberIn(absl::string_view name, absl::string_view kind) {
  int64_t number = 0;
  const bool fits = absl::ConsumePrefix(&name, kind) && absl::ConsumePrefix(&name, "-") &&
                    absl::SimpleAtoi(name, &number) && number >= 0 && number < int64_t{1} << 62;
  return fits ? number : -1;
}

absl::Status Folder::Write(const std::string& name,
                           std::initializer_list<absl::string_view> frames) const {
  // What a crash leaves under this name is overwritten by the next file of the kind.
  const std::filesystem::path partial = path / ("partial-" + name.substr(0, name.find('-')));
  const auto write = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const std::unique_ptr<Disk::File> file, disk->Create(partial));
    for (int64_t offset = 0; const absl::string_view frame : frames) {
      RETURN_IF_ERROR(WriteFrame(*file, offset, frame));
      offset += kFrameHeaderBytes + std::ssize(frame);
    }
    RETURN_IF_ERROR(file->Sync());
    return disk->Rename(partial, path / name);
  };
  const absl::Status status = write();
  if (!status.ok()) disk->Remove(partial).IgnoreError();
  return status;
}

absl::StatusOr<std::vector<std::string>> Folder::Read(const std::string& name, int count) const {
  const std::filesystem::path file = path / name;
  std::vector<std::string> frames(count);
  for (int64_t offset = 0; std::string & frame : frames) {
    ASSIGN_OR_RETURN(const Header header, ReadHeader(*disk, file, offset));
    ASSIGN_OR_RETURN(frame, disk->Read(file, offset + kFrameHeaderBytes, header.length));
    if (const absl::Status status = CheckBody(header, frame); !status.ok()) {
      return Annotate(status, file.string());
    }
    offset += kFrameHeaderBytes + std::ssize(frame);
  }
  return frames;
}

absl::StatusOr<std::vector<int64_t>> Folder::Numbers(absl::string_view kind) const {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, List());
  std::vector<int64_t> numbers;
  for (const std::string& name : names) {
    if (const int64_t number = NumberIn(name, kind); number >= 0) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

absl::Status Folder::CheckFormat() const {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, List());
  for (const std::string& name : names) {
    // Closing a descriptor of SQLite's file would drop its locks, and what was set aside is unread.
    if (absl::StrContains(name, '.')) continue;
    // Any other trouble is for the file's own reader to report.
    const absl::StatusOr<std::string> bytes = disk->Read(path / name, 0, sizeof(Header));
    const absl::Status status = ParseHeader(bytes.value_or("")).status();
    if (absl::IsFailedPrecondition(status)) return Annotate(status, (path / name).string());
  }
  return absl::OkStatus();
}

absl::Status Folder::Upgrade(const std::string& name) const {
  ASSIGN_OR_RETURN(const Header header, ReadHeader(*disk, path / name, 0));
  if (header.version == kFormatVersion) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<std::string> frames, Read(name, 1));
  RETURN_IF_ERROR(Write(name, {frames[0]}));
  return Sync();
}

absl::Status Folder::SetAside(const std::string& name, absl::string_view reason) const {
  const std::filesystem::path kept = path / absl::StrCat(name, ".damaged-", absl::Hex(Entropy()));
  const absl::Status status = disk->Rename(path / name, kept);
  if (!status.ok() && !absl::IsNotFound(status)) return status;
  LogWarning(absl::StrCat(reason, status.ok() ? " and keeping " + kept.string() : ""));
  return absl::OkStatus();
}

}  // namespace rlserve
