// MDPs from users: messages and files.
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "absl/strings/str_replace.h"
#include "envs/finite/mdp_file.h"
#include "envs/finite/mdp_message.h"
#include "envs/registry.h"
#include "google/protobuf/text_format.h"
#include "tests/envs/driver.h"

namespace rlserve {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using testing::IsEmpty;

const std::string kHeader = "state,action,next_state,probability,reward\n";

absl::StatusOr<v1::EnvConfig> Read(const std::string& text, const std::string& options = "{}") {
  const std::string path = absl::StrCat(testing::TempDir(), "/mdp_test_", getpid(), ".csv");
  std::ofstream(path, std::ios::binary) << text;
  auto config = ReadMdpFile(path, Json(options));
  std::filesystem::remove(path);
  return config;
}

std::shared_ptr<const Env> EnvOfFile(const std::string& text, const std::string& options = "{}") {
  return Must(MakeEnv({}, Must(Read(text, options))));
}

Mdp TableOf(const std::string& text, const std::string& options = "{}") {
  return EnvOfFile(text, options)->model()->mdp;
}

v1::Mdp Message(const std::string& changes = "") {
  v1::Mdp message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(R"(
      state_count: 3 action_count: 2
      states {values: [1, 0, 0, 0]} actions {values: [1, 1, 0, 1]}
      next_states {values: [2, 1, 0, 0]} probabilities {values: [1, 0.25, 1, 0.75]}
      rewards {values: [4, 3, 2, 1]} terminated {values: [1, 0, 0, 0]})",
                                                            &message));
  EXPECT_TRUE(google::protobuf::TextFormat::MergeFromString(changes, &message));
  return message;
}

TEST(MdpMessage, SortsOutcomesAndKeepsTheirOrderWithinAChoice) {
  for (const v1::Mdp& message : {Message(), MdpToProto(Must(MdpFromProto(Message())))}) {
    const Mdp mdp = Must(MdpFromProto(message));
    EXPECT_THAT(mdp.first_choice, ElementsAre(0, 2, 3, 3));
    EXPECT_THAT(mdp.actions, ElementsAre(0, 1, 1));
    EXPECT_THAT(mdp.first_outcome, ElementsAre(0, 1, 3, 4));
    EXPECT_THAT(mdp.next_states, ElementsAre(0, 1, 0, 2));
    EXPECT_THAT(mdp.rewards, ElementsAre(2, 3, 1, 4));
    EXPECT_THAT(mdp.start, ElementsAre(0.5, 0.5, 0));
  }
}

TEST(MdpMessage, SaysWhatIsWrong) {
  const auto read = [](const char* changes) { return MdpFromProto(Message(changes)); };
  EXPECT_THAT(MdpFromProto({}), Fails(kInvalid, "no outcomes"));
  EXPECT_THAT(read("state_count: 2"), Fails(kInvalid, "mdp.next_states[0] is 2"));
  EXPECT_THAT(read("action_count: -1"), Fails(kInvalid, "at least 1"));
  EXPECT_THAT(read("state_count: 2000000000"), Fails(kTooLarge, "mdp.state_count"));
  EXPECT_THAT(read("rewards {values: 1}"), Fails(kInvalid, "mdp.rewards has 5 numbers"));
  EXPECT_THAT(read("state_names: 'a'"), Fails(kInvalid, "needs 3"));
  EXPECT_THAT(read("action_names: ['a', 'a']"), Fails(kInvalid, "'a' twice"));
  v1::Mdp message = Message();
  message.mutable_probabilities()->set_values(1, 0.24);
  EXPECT_THAT(MdpFromProto(message), Fails(kInvalid, "state 0 and action 1 sum to 0.99"));
  message = Message();
  message.clear_terminated();
  EXPECT_THAT(MdpFromProto(message), Fails(kInvalid, "outcome 0: the next state 2"));
  EXPECT_OK(MdpFromProto(message, Json(R"({"terminal_states": 2})")));
}

TEST(MdpMessage, WithActionsOfItsOwnInEveryStateCanBeSolvedButNotStepped) {
  constexpr int kStates = 10000;
  v1::Mdp message;
  message.set_state_count(kStates);
  message.set_action_count(kStates);
  for (int state = 0; state < kStates; ++state) {
    message.mutable_states()->add_values(state);
    message.mutable_probabilities()->add_values(1);
  }
  *message.mutable_actions() = *message.mutable_next_states() = *message.mutable_rewards() =
      message.states();
  const auto env = Must(MakeMdpEnv(message, {}));
  EXPECT_EQ(env->model()->mdp.choice_count(), kStates);
  EXPECT_THAT(env->MakeVector({}), Fails(kTooLarge, "solved but not stepped"));
}

TEST(MdpFile, ReadsTheSameHoweverItWasSaved) {
  const std::string plain =
      "state,action,next_state,probability,reward,terminated\n"
      "low,wait,low,0.75,-1250.5,false\n"
      "low,wait,end,0.25,2000,true\n";
  const auto with = [&](std::vector<std::pair<std::string, std::string>> changes) {
    return absl::StrReplaceAll(plain, changes);
  };
  std::string utf16 = "\xff\xfe";
  for (const char c : plain) utf16 += {c, '\0'};
  const std::string expected = Must(Read(plain)).mdp().DebugString();
  for (const std::string& variant : {
           with({{",", ";"}, {".", ","}}),
           with({{",", ";"}, {"1250.5", "1.250,5"}, {"2000", "2.000"}, {".", ","}}),
           with({{",", "\t"}}),
           with({{"\n", "\r\n"}}),
           with({{"\n", "\r"}}),
           with({{",", " , "}, {"\n", ",,\n\n,,,,\n"}}),
           with({{"low", "\"low\""}, {"2000", "\"$2,000\""}, {"-1250.5", "(1 250.50)"}}),
           with({{"0.75", "75%"}, {"0.25", "1/4"}, {"false", ""}, {"true", "Yes"}}),
           with({{"state,action,next_state", "IdStateFrom,idaction,idstateto"}, {"true", "TRUE"}}),
           with({{"next_state", "Next State"}, {"terminated", "terminated,notes"}}),
           "\xef\xbb\xbf" + plain,
           "My model: reward, state and so on\n\n" + plain + "# a note, with a comma\n# the end",
           utf16,
           std::string("reward,terminated,probability,next_state,action,state\n"
                       "-1.2505e3,0,.75,low,wait,low\n+2000,1,2.5E-01,end,wait,low"),
       }) {
    EXPECT_EQ(Must(Read(variant)).mdp().DebugString(), expected) << variant;
  }
}

TEST(MdpFile, KeepsTheUsersLabels) {
  const Mdp gaps = TableOf(kHeader + "10,7,2,1,0\n2,-1,1.0e2,1,0\n100,7.0,10,1,0\n");
  EXPECT_THAT(gaps.state_names, ElementsAre("2", "10", "100"));
  EXPECT_THAT(gaps.action_names, ElementsAre("-1", "7"));
  EXPECT_THAT(TableOf(kHeader + "z,b,m,1,0\na,a,z,1,0\nm,b,a,1,0\n").state_names,
              ElementsAre("z", "a", "m"));
  EXPECT_THAT(TableOf(kHeader + "1,0,0,1,0\n0,0,1,1,0\n").state_names, IsEmpty());
  EXPECT_THAT(TableOf(kHeader + "1E1,0,1e+02,1,0\n100,0,1E1,1,0\n").state_names,
              ElementsAre("1E1", "100"));
  EXPECT_THAT(TableOf(kHeader + "1,0,01,1,0\n01,0,1,1,0\n").state_names, ElementsAre("01", "1"));
  EXPECT_THAT(TableOf(kHeader + "1.1,0,1.10,1,0\n1.10,0,1.1,1,0\n").state_names,
              ElementsAre("1.1", "1.10"));
}

TEST(MdpFile, StepsInTheUsersNumbersForTwoHundredSteps) {
  Driver driver(*EnvOfFile(kHeader + "1,5,2,1,3\n2,6,1,1,4\n", R"({"start": 2})"));
  EXPECT_EQ(driver.spec.spaces, (Spaces{Space::Discrete(2, 1), Space::Discrete(2, 5)}));
  EXPECT_EQ(driver.spec.max_episode_steps, 200);
  ASSERT_OK(driver.Reset(0));
  EXPECT_THAT(driver.last.observations.masks.legal, ElementsAre(false, true));
  ASSERT_OK(driver.Step({6}));
  EXPECT_THAT(Row(driver.last.observations.values), ElementsAre(1));
  EXPECT_THAT(driver.last.rewards, ElementsAre(4));
}

TEST(MdpFile, RepeatedRowsAreSeparateOutcomes) {
  EXPECT_THAT(TableOf(kHeader + "a,x,a,0.5,1\na,x,a,0.5,3\n").rewards, ElementsAre(1, 3));
}

TEST(MdpFile, ForgivesOnlyWhatRoundingExplains) {
  const auto file = [](const char* a, const char* b, const char* c) {
    return absl::StrCat(kHeader, "s,x,s,", a, ",0\ns,x,s,", b, ",0\ns,x,s,", c, ",0\n");
  };
  for (const char* third : {"0.33", "0.3333", "33%", "3.33e-1"}) {
    EXPECT_THAT(TableOf(file(third, third, third)).probabilities, testing::Each(DoubleEq(1.0 / 3)));
  }
  EXPECT_THAT(Read(file("0.3", "0.3", "0.3")), Fails(kInvalid, "sum to 0.9,"));
  EXPECT_THAT(Read(file("0.7", "0.2", "0.09")), Fails(kInvalid, "sum to 0.99,"));
  EXPECT_THAT(Read(file("0.333", "0.333", "0.330")), Fails(kInvalid, "sum to 0.996,"));
}

TEST(MdpFile, TakesTerminalStatesAndStartsFromOptions) {
  const std::string file = kHeader + "a,x,b,1,0\nb,x,c,1,0\nc,x,end,1,1\n";
  EXPECT_THAT(TableOf(file, R"({"terminal_states": "end"})").terminated, ElementsAre(0, 0, 1));
  const Mdp shorter = TableOf(file, R"({"terminal_states": "c, end"})");
  EXPECT_THAT(shorter.terminated, ElementsAre(0, 1));
  EXPECT_THAT(shorter.start, ElementsAre(0.5, 0.5, 0, 0));

  const auto options = [](const char* start) {
    return absl::StrCat(R"({"terminal_states": ["end"], "start": )", start, "}");
  };
  EXPECT_THAT(TableOf(file, options(R"(["a", "c"])")).start, ElementsAre(0.5, 0, 0.5, 0));
  EXPECT_THAT(TableOf(file, options(R"({"a": 0.25, "b": 0.75})")).start,
              ElementsAre(0.25, 0.75, 0, 0));
  EXPECT_THAT(Read(file, options(R"({"a": 0.25})")), Fails(kInvalid, "sum to 0.25"));
  EXPECT_THAT(Read(file, options(R"("end")")), Fails(kInvalid, "which is terminal"));
  EXPECT_THAT(Read(file, options(R"("edn")")), Fails(kInvalid, "'edn', which is not a state"));
}

TEST(MdpFile, ErrorsNameTheLineAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "the file is empty"},
      {kHeader, "no rows below the header"},
      {"0,0,0,1,0\n", "line 1: the header has no column 'state'"},
      {"title\nstate,action,next_state,probabilty,reward\n",
       "line 2: the header has no column 'pr"},
      {"state,action,next_state,probability,reward,State\n", "two columns mean state"},
      {"state,action,next_state,probability,reward,terminal\n", "name it 'terminated'"},
      {kHeader + "full,x,ful,1,0\n", "line 2: the next state 'ful'"},
      {kHeader + "full,x,ful,1,0\n", "did you mean 'full'?"},
      {kHeader + "a,x,a,1,0\r\n\r\n\"b\nb\",x,a,1,0\r\nc,x,a,one,0\r\n",
       "line 6: probability is 'one'"},
      {kHeader + "a,x,a,1,nan\n", "line 2: reward is 'nan'"},
      {kHeader + "a,x,a,1\n", "line 2: reward is empty"},
      {kHeader + "a,x,a,1,0,5\n", "line 2 has 6 cells"},
      {kHeader + "a,x,a,-0.5,0\na,x,a,1.5,0\n", "line 2: the probability is -0.5"},
      {kHeader + "a,go,a,0.5,0\na,Go,a,0.5,0\n", "'go' and 'Go' count as different"},
      {kHeader + "a,x,a,1,0\n\"b,x,a,1,0\n", "line 3 has a quote that is never closed"},
      {kHeader + "caf\xe9,x,a,1,0\n", "line 2: state is not UTF-8"},
      {"state;action;next_state;probability;reward\na;x;a;1;1.500\n", "decimals or thousands"},
      {"PK\3\4", "save the sheet as CSV"}};
  for (const auto& [text, message] : cases) EXPECT_THAT(Read(text), Fails(kInvalid, message));
  EXPECT_THAT(ReadMdpFile("/no/such.csv", {}), Fails(absl::StatusCode::kNotFound, "/no/such.csv"));
}

TEST(MdpFile, ReadsRowsThatStraddleItsBuffers) {
  std::string text = kHeader;
  for (int state = 0; state < 30000; ++state) {
    absl::StrAppend(&text, "\"", state, "\",go,", (state + 1) % 30000, ",1,", state, "\r\n");
  }
  const Mdp mdp = TableOf(text);
  EXPECT_NEAR(AtStart(mdp, mdp.rewards), 14999.5, 1e-6);
  EXPECT_THAT(Read(text + "x,go,0,2,0\r\n"), Fails(kInvalid, "line 30002:"));
}

}  // namespace
}  // namespace rlserve
