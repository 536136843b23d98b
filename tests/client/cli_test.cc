// The parts of the command line that need no server. tests/end_to_end runs the program itself.
#include <cmath>
#include <fstream>

#include "client/cli/command.h"
#include "client/cli/json.h"
#include "client/cli/json_file.h"
#include "client/cli/overrides.h"
#include "client/cli/progress.h"
#include "client/cli/text.h"
#include "google/protobuf/util/json_util.h"
#include "tests/status_matchers.h"

namespace rlserve::cli {
namespace {

using absl::StatusCode;
using google::protobuf::Struct;
using testing::HasSubstr;

Struct Parse(const std::string& json) {
  Struct object;
  EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(json, &object).ok()) << json;
  return object;
}

absl::StatusOr<Struct> ReadText(const std::string& text) {
  const std::string path = testing::TempDir() + "rlserve-" + std::to_string(getpid()) + ".json";
  std::ofstream(path, std::ios::binary) << text;
  absl::StatusOr<Struct> result = ReadJsonFile(path);
  std::remove(path.c_str());
  return result;
}

TEST(Whole, TakesTheUsualSpellingsAndNothingInexact) {
  std::optional<int64_t> steps;
  for (const char* text : {"50000", "50_000", "5e4", "0.5E5"}) {
    EXPECT_OK(Whole(steps, 1)(text));
    EXPECT_EQ(steps, 50'000);
  }
  for (const char* text : {"", "0", "-1", "1.5", "1e30", "nan", "inf", "50,000", "5k"}) {
    EXPECT_THAT(Whole(steps, 1)(text), Fails(StatusCode::kInvalidArgument, "from 1 up")) << text;
  }
}

TEST(Assign, ReadsJsonOrElseText) {
  EXPECT_EQ(Json(Assign({"a=1e-3", "b=[8, 8]", "c=huber", "d=false", "e=4x4", "f=", "g=x=y",
                         "h=null", "i=18446744073709551615"}))
                .text(),
            R"({"a": 0.001, "b": [8, 8], "c": "huber", "d": false, "e": "4x4", "f": "", )"
            R"("g": "x=y", "h": null, "i": "18446744073709551615"})");
}

TEST(Assign, LetsTheLaterValueWin) {
  EXPECT_EQ(Json(Assign({"epsilon=0.1"}, Parse(R"({"epsilon.end": 0, "epsilons": 1})"))).text(),
            R"({"epsilon": 0.1, "epsilons": 1})");
  EXPECT_EQ(Json(Assign({R"(epsilon={"end": 0.2})"}, Parse(R"({"epsilon": {"start": 1}})"))).text(),
            R"({"epsilon": {"start": 1}, "epsilon.end": 0.2})");
  EXPECT_EQ(Json(Assign({"Learning-Rate=2"}, Parse(R"({"learning_rate": 1})"))).text(),
            R"({"Learning-Rate": 2})");
}

TEST(CheckUnchanged, ComparesMeaningNotSpelling) {
  const Struct stored = Parse(R"({"rate": 0.1, "epsilon": {"start": 1, "end": 0.1, "steps": 1000},
      "hidden": [64], "loss": "mean_square", "double": true, "seed": "18446744073709551615"})");
  for (const char* same : {"rate=1e-1", "rate.end=0.1", R"(rate={"start": 0.1, "steps": 0})",
                           "epsilon.steps=1e3", "hidden=64", "hidden=[64]", "loss=Mean-Square",
                           "double=True", "seed=18446744073709551615"}) {
    EXPECT_OK(CheckUnchanged(Assign({same}), stored)) << same;
  }
  for (const char* other : {"rate=0.2", "rate.steps=5", "epsilon=1", "epsilon.end=0", "hidden=[]",
                            "hidden=[64, 64]", "double=false", "seed=18446744073709551614"}) {
    EXPECT_THAT(CheckUnchanged(Assign({other}), stored), Fails(StatusCode::kInvalidArgument, "not"))
        << other;
  }
  EXPECT_THAT(CheckUnchanged(Assign({"hiden=1"}), stored),
              Fails(StatusCode::kNotFound, "did you mean 'hidden'"));
}

TEST(ReadJsonFile, TakesWhatWindowsSaves) {
  EXPECT_EQ(Json(Must(ReadText("\xEF\xBB\xBF{\r\n  \"a\": 1\r\n}\r\n"))).text(), R"({"a": 1})");
}

TEST(ReadJsonFile, NamesTheLineOfAMistake) {
  const std::pair<const char*, const char*> cases[] = {
      {"{\n\"a\": 1,\n\"b\": 2\n\"c\": 3\n}", "line 4"},
      {"{\r\n\"a\": 1,\r\n\"b\": two\r\n}", "line 3"},
      {"{\n\"a\": [1,\n2\n", "line 3"},
      // Later parsers do not say where this is.
      {"{}\n\n}", GOOGLE_PROTOBUF_VERSION < 4'022'000 ? "line 3" : "after end of JSON"},
      {"{\n\"low\": -Infinity}", "line 2"},
      {"", "must hold a JSON object"},
      {"[1]", "must hold a JSON object"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(ReadText(text), Fails(StatusCode::kInvalidArgument, message)) << text;
  }
}

TEST(Json, WritesNumbersThatReadBack) {
  EXPECT_EQ(Json::Array(std::vector{1e6, 0.1, 0.1 + 0.2, 1e-7, -HUGE_VAL}).text(),
            R"([1000000, 0.1, 0.30000000000000004, 1e-07, "-Infinity"])");
  EXPECT_EQ(Json("a\"\\\n").text(), R"("a\"\\\u000a")");
}

TEST(Text, FormatsForPeople) {
  EXPECT_EQ(Grouped(-123'456), "-123,456");
  EXPECT_EQ(Rounded(1'234'567.8), "1,234,568");
  EXPECT_EQ(Elapsed(119.7), "2 min 00 s");
  EXPECT_EQ(ShellLine({"a=1", "b c", "it's"}), R"(a=1 'b c' 'it'\''s')");
}

TEST(ProgressBar, FitsItsTerminalAndFollowsTheNearerLimit) {
  v1::Run run;
  run.set_state(v1::RUN_STATE_TRAINING);
  run.set_steps(1000);
  run.set_max_steps(10'000);
  run.set_seconds(30);
  run.set_max_seconds(60);
  EXPECT_THAT(ProgressBar(run, 60), HasSubstr("[######......]   50%  1,000 steps  30 s left"));
  for (int width = 3; width < 150; ++width) EXPECT_LT(ProgressBar(run, width).size(), width);
}

}  // namespace
}  // namespace rlserve::cli
