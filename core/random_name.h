// Names that need no registry to be unique.
#pragma once

#include <string>

#include "absl/strings/str_cat.h"
#include "core/random.h"

namespace rlserve {

// 64 bits from the operating system, as 16 hexadecimal digits.
inline std::string RandomName() { return absl::StrCat(absl::Hex(Entropy(), absl::kZeroPad16)); }

}  // namespace rlserve
