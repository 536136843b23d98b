#include "core/csv_number.h"

#include <cstdlib>
#include <string>

#include "core/random.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

constexpr absl::StatusCode kInvalid = absl::StatusCode::kInvalidArgument;

TEST(ParseNumber, ReadsWhatHasOneMeaningWhateverTheMark) {
  const std::vector<std::pair<const char*, double>> cases = {
      {"12", 12},           {"-1e-3", -0.001},      {"+.5", 0.5},
      {"0,125", 0.125},     {"0.125", 0.125},       {"1234,567", 1234.567},
      {"1,234.5", 1234.5},  {"1.234,5", 1234.5},    {"1,234,567", 1234567},
      {"1\u00a0234", 1234}, {"1'234.5", 1234.5},    {"12,5 %", 0.125},
      {"-3 / 4", -0.75},    {"\u22122", -2},        {"(2.50)", -2.5},
      {"-$5", -5},          {"5 \u20ac", 5},        {"2,5E-01", 0.25},
      {"1,234E+03", 1234},  {"1 234,567", 1234.567}};
  for (const char mark : {'.', ',', '\0'}) {
    for (const auto& [text, value] : cases) {
      EXPECT_DOUBLE_EQ(Must(ParseNumber(text, mark)).value, value) << text;
    }
  }
}

TEST(ParseNumber, RoundsAsTheCLibraryDoesAndCountsTheDecimals) {
  Random random(0);
  for (int trial = 0; trial < 5000; ++trial) {
    std::string text(1 + random.Below(18), '0');
    for (char& digit : text) digit += static_cast<char>(random.Below(10));
    const size_t decimals = random.Below(text.size() + 1);
    if (decimals > 0) text.insert(text.size() - decimals, ".");
    if (trial % 2 == 0) text.insert(0, "-");
    const WrittenNumber number = Must(ParseNumber(text, '.'));
    ASSERT_EQ(number.value, std::strtod(text.c_str(), nullptr)) << text;
    ASSERT_EQ(number.decimals, decimals) << text;
  }
}

TEST(ParseNumber, NeedsTheMarkForThreeDigitsAfterASeparator) {
  EXPECT_EQ(Must(ParseNumber("1,250", '.')).value, 1250);
  EXPECT_EQ(Must(ParseNumber("1,250", ',')).value, 1.25);
  EXPECT_EQ(Must(ParseNumber("-1.250", ',')).value, -1250);
  EXPECT_THAT(ParseNumber("1.250", 0), Fails(kInvalid, "decimals or thousands"));
}

TEST(ParseNumber, RefusesTheRest) {
  for (const char* text :
       {"", "-", "%", ".", "nan", "inf", "1e999", "--1", "1/0", "1/2/2024", "1 1/2", "1 100/300",
        "1.2.3", "12,34.5", "1 2", "0x10", "3-Jan", "5kg"}) {
    EXPECT_THAT(ParseNumber(text, '.'), Fails(kInvalid, "not a finite number")) << text;
  }
}

TEST(ParseFlag, ReadsTheUsualSpellings) {
  for (const char* text : {"TRUE", "yes", "1", "1.0", "WAHR"}) EXPECT_TRUE(Must(ParseFlag(text)));
  for (const char* text : {"False", "N", "0", "", "FAUX"}) EXPECT_FALSE(Must(ParseFlag(text)));
  EXPECT_THAT(ParseFlag("2"), Fails(kInvalid, "true or false"));
}

}  // namespace
}  // namespace rlserve
