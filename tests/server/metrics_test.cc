#include "rlserve/v1/agent.pb.h"
#include "server/hosting/quotas.h"
#include "server/metrics/counters.h"
#include "server/metrics/exposition.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string PageWith(const std::map<std::string, double>& statistics) {
  v1::AgentInfo agent;
  agent.set_name("a");
  agent.mutable_statistics()->insert(statistics.begin(), statistics.end());
  return RenderMetrics({Counters(), Quotas{}, {&agent, 1}});
}

TEST(Metrics, ShowAStatisticThatTheCatalogLacks) {
  EXPECT_THAT(PageWith({{"curiosity", 3}}), HasSubstr("rlserve_agent_curiosity{agent=\"a\"} 3\n"));
}

TEST(Metrics, ShowAListedStatisticOnlyAsItIsListed) {
  const std::string page = PageWith({{"rollouts", 3}, {"refused_games_too_old", 4}});
  EXPECT_THAT(page, HasSubstr("# TYPE rlserve_agent_rollouts_total counter\n"));
  EXPECT_THAT(page, HasSubstr("_refused_games_total{agent=\"a\",reason=\"too_old\"} 4\n"));
  EXPECT_THAT(page, Not(HasSubstr("rlserve_agent_rollouts{")));
  EXPECT_THAT(page, Not(HasSubstr("refused_games_too_old")));
}

// Prometheus would refuse the whole page for the first, and drop a sample for the second.
TEST(Metrics, LeaveOutAStatisticWhoseNameIsIllegalOrTaken) {
  const std::string page = PageWith({{"my loss", 77}, {"lanes", 77}});
  EXPECT_THAT(page, Not(HasSubstr("} 77\n")));
  EXPECT_THAT(page, HasSubstr("rlserve_agent_lanes{agent=\"a\"} 0\n"));
}

}  // namespace
}  // namespace rlserve
