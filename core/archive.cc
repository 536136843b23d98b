#include "core/archive.h"

#include <cstring>

#include "absl/strings/str_cat.h"

namespace rlserve {

void Archive::Require(bool valid, absl::string_view what) {
  if (!valid && ok()) failure_ = absl::StrCat(what, " is not valid");
}

absl::Status Archive::Finish() const {
  if (!ok()) return absl::DataLossError(failure_);
  if (!input_.empty()) return absl::DataLossError("the data is longer than expected");
  return absl::OkStatus();
}

void Archive::Bytes(void* data, size_t size) {
  if (size == 0) return;
  if (!reading_) {
    output_.append(static_cast<const char*>(data), size);
    return;
  }
  Require(size <= input_.size(), "the length of the data");
  if (!ok()) return;
  std::memcpy(data, input_.data(), size);
  input_.remove_prefix(size);
}

size_t Archive::Length(size_t length, size_t element_bytes) {
  uint64_t stored = length;
  Transfer(stored);
  if (reading_) Require(stored <= input_.size() / element_bytes, "the length of the data");
  return ok() ? stored : length;
}

void Archive::Transfer(bool& value) {
  uint8_t byte = value;
  Transfer(byte);
  Require(byte <= 1, "a flag");
  if (reading_) value = byte != 0;
}

}  // namespace rlserve
