// The parts of the gate. tests/end_to_end/test_access.py has the whole.
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/descriptor.pb.h"
#include "server/access/gate.h"
#include "tests/status_matchers.h"

namespace rlserve {

extern const std::string_view kDescriptorSet;

namespace {

using absl::StatusCode;
using testing::ElementsAre;

TEST(Roles, CoverEveryMethodOfTheProtocolAndLeaveOnlyHealthOpen) {
  google::protobuf::FileDescriptorSet files;
  ASSERT_TRUE(files.ParseFromArray(kDescriptorSet.data(), static_cast<int>(kDescriptorSet.size())));
  int methods = 0;
  for (const auto& file : files.file()) {
    for (const auto& service : file.service()) {
      for (const auto& method : service.method()) {
        const std::string path =
            absl::StrCat("/", file.package(), ".", service.name(), "/", method.name());
        ASSERT_TRUE(RoleFor(path)) << path << " needs a line in server/access/roles.cc";
        EXPECT_EQ(RoleFor(path) == Role::kAnyone, service.name() == "Health") << path;
        ++methods;
      }
    }
  }
  EXPECT_GE(methods, 36);
  EXPECT_FALSE(RoleFor("/rlserve.v1.AgentService/Act/"));
}

TEST(Tokens, AreReadAsPeopleWriteThem) {
  const Tokens tokens =
      Must(Tokens::Parse("# Who may come in\r\n\r\n  Admin\t0123456789abcdef  # on call\r\n"
                         "client: \"a+b/c0123456789d==\"\rfedcba9876543210,observer"));
  EXPECT_EQ(tokens.Find("0123456789abcdef"), Role::kAdmin);
  EXPECT_EQ(tokens.Find("a+b/c0123456789d=="), Role::kClient);
  EXPECT_EQ(tokens.Find("fedcba9876543210"), Role::kObserver);
  for (const char* wrong : {"", "0123456789abcde", "0123456789abcdef0", "0123456789ABCDEF"}) {
    EXPECT_EQ(tokens.Find(wrong), std::nullopt) << wrong;
  }
}

TEST(Tokens, AFaultNamesItsLineAndNoWord) {
  for (const auto& [text, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"\nsecret0123456789", "line 2 must be a role"},
           {"root secret0123456789", "line 1 must be a role"},
           {"admin secret01234 56789abcdefghijklm", "line 1 must be a role"},
           {"admin secret", "line 1 is weak"},
           {"admin secretsecretsecret", "line 1 is weak"},
           {"admin secret0123456789#x", "only letters"},
           {"admin secret0123456789\n\nclient secret0123456789", "lines 1 and 3"}}) {
    const absl::Status status = Tokens::Parse(text).status();
    EXPECT_THAT(status, Fails(StatusCode::kInvalidArgument, complaint));
    EXPECT_FALSE(absl::StrContains(status.message(), "secret")) << status;
  }
}

TEST(Caller, FindsTheTokenOfBearerAndBasic) {
  EXPECT_EQ(Caller::TokenIn("bearer  abc="), "abc=");
  EXPECT_EQ(Caller::TokenIn("Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="), "open sesame");  // RFC 7617.
  for (const char* header : {"", "abc", "Bearer", "Basic !", "Digest abc"}) {
    EXPECT_EQ(Caller::TokenIn(header), "") << header;
  }
}

TEST(WatchedFiles, ReportAChangeOnceItHasSettled) {
  const std::string path = absl::StrCat(testing::TempDir(), "rlserve-watched-", getpid());
  std::ofstream(path) << "old";
  WatchedFiles files({path});
  EXPECT_THAT(Must(*files.Poll(true)), ElementsAre("old"));
  EXPECT_FALSE(files.Poll(false));
  std::ofstream(path) << "ne";
  EXPECT_FALSE(files.Poll(false));
  std::ofstream(path) << "new";
  EXPECT_FALSE(files.Poll(false));
  EXPECT_THAT(Must(files.Poll(false).value()), ElementsAre("new"));
  std::filesystem::remove(path);
  EXPECT_FALSE(files.Poll(false));
  EXPECT_THAT(files.Poll(false).value(), Fails(StatusCode::kNotFound, path));
  EXPECT_FALSE(files.Poll(false));
}

}  // namespace
}  // namespace rlserve
