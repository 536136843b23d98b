// What reaches a learner through Upload.
#include "client/cpp/upload.h"

#include <algorithm>

#include "server/store/files.h"
#include "tests/server/server_fixture.h"

namespace rlserve {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr char kHeader[] = "episode,observation,action,reward,next_observation,terminated\n";

class Uploads : public ServerTest {
 protected:
  absl::StatusOr<v1::UploadResponse> SendCsv(const std::string& rows) {
    LogUpload upload(client(), "a");
    RETURN_IF_ERROR(upload.AddCsv(kHeader + rows));
    return upload.Commit();
  }

  const Spaces spaces_{Space::Discrete(1'000'000), Space::Discrete(2)};
  RemoteAgent agent_ = Must(RemoteAgent::Create(client(), "a", "spy", spaces_));
};

TEST_F(Uploads, ARowContinuesOnlyItsOwnEpisodeAndOnlyWhereThatArrived) {
  const v1::UploadResponse response =
      Must(SendCsv("x,0,0,1,1,no\n"
                   "y,1,0,2,2,no\n"
                   "x,1,0,3,2,no\n"
                   "y,2,0,4,,yes\n"
                   "x,5,0,5,1,no\n"));
  EXPECT_EQ(response.rows(), 5);
  EXPECT_EQ(response.agent().episodes(), 1);
  EXPECT_THAT(spy_->Take(),
              ElementsAre("0>1 pays 1", "1>2 pays 3 truncated", "5>1 pays 5 truncated",
                          "1>2 pays 2", "2>2 pays 4 terminated"));
}

TEST_F(Uploads, AnEpisodeRunsOnAcrossRequestsAndChunks) {
  constexpr int kRows = 125'000;
  LogUpload upload(client(), "a");
  for (const int first : {0, kRows}) {
    RemoteAgent::Experience rows{Batch(spaces_.observation, kRows), Batch(spaces_.action, kRows),
                                 std::vector<double>(kRows), Batch(spaces_.observation, kRows)};
    std::ranges::generate(rows.observations.leaf<int64_t>(),
                          [at = first]() mutable { return at++; });
    std::ranges::generate(rows.next_observations.leaf<int64_t>(),
                          [at = first]() mutable { return ++at; });
    ASSERT_OK(upload.AddRows(rows));
  }
  ASSERT_OK(upload.Commit());
  EXPECT_THAT(Must(Folder{FolderOf("a") / "upload-0"}.List()), ElementsAre("0", "1"));
  const std::vector<std::string> lines = spy_->Take();
  ASSERT_EQ(lines.size(), 2 * kRows);
  for (int row = 0; row < lines.size(); ++row) {
    ASSERT_EQ(lines[row], absl::StrCat(row, ">", row + 1, " pays 0",
                                       row + 1 == lines.size() ? " truncated" : ""));
  }
}

TEST_F(Uploads, AStreamThatEndsWithoutCommitLeavesNothing) {
  v1::UploadRequest request;
  request.set_agent("a");
  request.set_csv(absl::StrCat(kHeader, "x,0,0,1,1,no\n"));
  OpenCall call = client().Open<v1::UploadRequest>();
  ASSERT_OK(call.Send(request));
  EXPECT_THAT(call.Close(), Fails(StatusCode::kInvalidArgument, "without commit"));
  ASSERT_OK(LogUpload(client(), "a").AddCsv(request.csv()));
  Restart();
  EXPECT_EQ(Must(Info("a")).transitions(), 0);
  EXPECT_THAT(spy_->Take(), IsEmpty());
  EXPECT_THAT(Must(Folder{state_dir_ / "staging"}.List()), IsEmpty());
}

TEST_F(Uploads, RunsGoRoundAllUploadsAndResumeWhereTheyStopped) {
  ASSERT_OK(SendCsv("x,0,0,0,1,no\nx,1,0,0,2,yes\n"));
  ASSERT_OK(SendCsv("x,7,0,0,8,no\n"));
  spy_->Take();
  EXPECT_EQ(Train("a", R"({"steps": 1})").steps(), 1);
  Restart();
  const v1::Run run = Train("a", R"({"steps": 3})");
  EXPECT_EQ(run.agent().transitions(), 3);
  EXPECT_EQ(run.agent().logged_steps(), 4);
  EXPECT_THAT(spy_->Take(), ElementsAre("0>1 pays 0", "1>2 pays 0 terminated",
                                        "7>8 pays 0 truncated", "0>1 pays 0"));
}

}  // namespace
}  // namespace rlserve
