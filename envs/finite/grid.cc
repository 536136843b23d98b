#include "envs/finite/grid.h"

#include "core/status.h"
#include "core/suggest.h"

namespace rlserve {

absl::StatusOr<GridMap> GridMap::Read(std::span<const std::string> lines,
                                      absl::string_view alphabet, absl::string_view field) {
  constexpr size_t kMaxCells = 1 << 20;
  GridMap map;
  for (const std::string& line : lines) {
    if (const size_t column = absl::string_view(line).find_first_not_of(alphabet);
        column != line.npos) {
      return Invalid(field, "[", map.rows, "] has ", Quote(line.substr(column, 1)),
                     ", but a cell is one of ", alphabet);
    }
    if (line.size() != lines[0].size()) {
      return Invalid(field, "[", map.rows, "] has ", line.size(), " cells, but the first row has ",
                     lines[0].size());
    }
    if (map.letters.size() + line.size() > kMaxCells) {
      return TooLarge(field, " has more than ", kMaxCells, " cells");
    }
    map.letters += line;
    ++map.rows;
  }
  if (map.letters.find('S') == std::string::npos) return Invalid(field, " has no S to start from");
  map.columns = static_cast<int>(lines[0].size());
  return map;
}

}  // namespace rlserve
