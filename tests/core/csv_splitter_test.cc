#include "core/csv_splitter.h"

#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "core/random.h"
#include "core/status.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

// Each row as "LINE:cell|cell;", from text that arrives `piece` bytes at a time.
absl::StatusOr<std::string> Split(absl::string_view text, size_t piece, char delimiter = ',') {
  std::string rows;
  const auto visit = [&](int64_t line, std::vector<absl::string_view>& cells) {
    absl::StrAppend(&rows, line, ":", absl::StrJoin(cells, "|"), ";");
    return absl::OkStatus();
  };
  CsvSplitter splitter(delimiter, visit);
  for (size_t at = 0; at < text.size(); at += piece) {
    RETURN_IF_ERROR(splitter.Feed(text.substr(at, piece)));
  }
  RETURN_IF_ERROR(splitter.Finish());
  return rows;
}

TEST(CsvSplitter, GivesTheSameRowsWhereverTheTextIsCut) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a,b\nc,d", "1:a|b;2:c|d;"},
      {"a\r\n\r\nb\rc\n\nd\n", "1:a;3:b;4:c;6:d;"},
      {",a,,b,,\n,,\n", "1:|a||b;"},
      {" a b , \"c,d\" ,\"\"", "1:a b|c,d;"},
      {"\"a\r\nb\",c\r\nd", "1:a\r\nb|c;3:d;"},
      {R"("say ""no""",""",""")", R"(1:say "no"|",";)"},
      {R"(5" nail,"a "b" c")", R"(1:5" nail|a "b" c;)"}};
  for (const auto& [text, rows] : cases) {
    for (const size_t piece : {1, 2, 3, 100}) EXPECT_EQ(Split(text, piece).value(), rows) << text;
  }
}

// A byte at a time, no row is ever there whole, so none takes the short cut.
TEST(CsvSplitter, WholeRowsSplitAsSingleBytesDo) {
  const std::vector<std::string> parts = {"1",  "abcdefghi", ",", ",", "\t",     " ",    "\n",
                                          "\r", "\r\n",      "-", "#", "\u00a0", "\xff", "\"a,\""};
  Random random(0);
  for (int trial = 0; trial < 500; ++trial) {
    std::string text;
    while (text.size() < 100) text += parts[random.Below(parts.size())];
    const char delimiter = trial % 2 == 0 ? ',' : '\t';
    for (const size_t piece : {37, 1000}) {
      EXPECT_EQ(Split(text, piece, delimiter), Split(text, 1, delimiter)) << text;
    }
  }
}

TEST(CsvSplitter, ATabThatDelimitsIsNoSpace) {
  EXPECT_EQ(Split("\t\"a\"\t\tb,c", 100, '\t').value(), "1:|a||b,c;");
}

TEST(CsvSplitter, RefusesAQuoteThatIsNeverClosed) {
  EXPECT_THAT(Split("a\n\"b\"\"\nc", 100), Fails(absl::StatusCode::kInvalidArgument, "line 2"));
  EXPECT_THAT(Split("a\n\"" + std::string(17 << 20, 'b'), 1 << 20),
              Fails(absl::StatusCode::kResourceExhausted, "line 2 is too long"));
}

}  // namespace
}  // namespace rlserve
