#include "server/web/page.h"

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/machine.h"
#include "core/settings.h"
#include "google/protobuf/util/json_util.h"
#include "server/hosting/games/ratings.h"
#include "server/hosting/guard.h"
#include "server/web/roster.h"
#include "server/web/thinning.h"
#include "server/web/views.h"

namespace rlserve {

// The names and contents of the files in server/web/page, by cmake/embed.cmake.
extern const std::span<const std::pair<std::string_view, std::string_view>> kPageFiles;

namespace {

constexpr int kMaxSeriesPoints = 500;
constexpr int kMaxPayoffPlayers = 24;
// Of processor time, for an episode, a map or a move.
constexpr double kMaxSeconds = 2;

constexpr std::pair<absl::string_view, const char*> kTypes[] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

absl::Status NoSuchPath() { return absl::NotFoundError("there is nothing at this path"); }

absl::StatusOr<Page::Reply> GetFile(std::string wanted) {
  if (wanted.empty()) wanted = "index.html";
  for (const auto& [name, content] : kPageFiles) {
    for (const auto& [ending, type] : kTypes) {
      if (name == wanted && absl::EndsWith(wanted, ending)) {
        return Page::Reply{type, std::string(content)};
      }
    }
  }
  return NoSuchPath();
}

struct Visit {
  Host& host;
  Roster& roster;
  const Parameters& parameters;
  const Ration& ration;
};

using Json = absl::StatusOr<std::string>;

Json Print(const google::protobuf::Message& message) {
  std::string json;
  if (google::protobuf::util::MessageToJsonString(message, &json).ok()) return json;
  return absl::InternalError("the answer cannot be written as JSON");
}

absl::Status CheckStored(const Host& host, const std::string& name) {
  const absl::Status status = host.store.CheckFree(name);
  if (absl::IsAlreadyExists(status)) return absl::OkStatus();
  return status.ok() ? absl::NotFoundError(absl::StrCat("there is no agent ", Quote(name)))
                     : status;
}

// Loading an agent locks it against other processes, so that is done only when asked.
absl::StatusOr<std::shared_ptr<Agent>> FindAgent(const Visit& request) {
  const std::string name = request.parameters.Text("agent");
  if (request.parameters.Text("load") == "true") return request.host.agents.Find(name);
  if (std::shared_ptr<Agent> agent = request.host.agents.FindLoaded(name)) return agent;
  RETURN_IF_ERROR(CheckStored(request.host, name));
  return NotNow("the agent ", Quote(name), " is not loaded; add load=true");
}

Json GetAgents(const Visit& request) {
  return Print(
      request.roster.List(request.parameters.Texts("chosen"), request.parameters.Text("find")));
}

Json GetCurves(const Visit& request) {
  const std::string name = request.parameters.Text("agent");
  ASSIGN_OR_RETURN(const int64_t from, request.parameters.Number<int64_t>("from", 0, 0, INT64_MAX));
  const std::shared_ptr<Agent> agent = request.host.agents.FindLoaded(name);
  if (agent == nullptr) RETURN_IF_ERROR(CheckStored(request.host, name));
  ASSIGN_OR_RETURN(
      const std::vector<HistoryPoint> history,
      agent ? agent->History(from) : ReadHistory(request.host.store.FolderOf(name).path, from));
  return Print(ThinCurves(history, kMaxSeriesPoints));
}

bool HasRatings(const Agent& agent) { return agent.games() != nullptr; }

absl::StatusOr<v1::PageAgent> ViewAgent(const Viewing& viewing) {
  const Agent& agent = viewing.agent;
  v1::PageAgent view;
  *view.mutable_settings() = ToStruct(*agent.blueprint().settings);
  view.set_has_episode(agent.blueprint().env.has_value());
  view.set_has_map(HasMap(agent));
  view.set_has_board(HasBoard(agent));
  view.set_has_ratings(HasRatings(agent));
  return view;
}

absl::StatusOr<v1::GetRatingsResponse> ViewRatings(const Viewing& viewing) {
  if (!HasRatings(viewing.agent)) {
    return NotNow("the agent ", Quote(viewing.agent.name()), " does not learn by self-play");
  }
  ASSIGN_OR_RETURN(v1::GetRatingsResponse ratings, ReadRatings(viewing.agent));
  ThinPayoffs(ratings, kMaxPayoffPlayers);
  return ratings;
}

template <auto kView>
Json GetView(const Visit& request) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, FindAgent(request));
  const double end = ThreadSeconds() + kMaxSeconds;
  Computation computation(request.host.quotas, "the web page",
                          [&] { return request.ration.closed() || ThreadSeconds() > end; });
  const auto view = kView({request.host, *agent, request.parameters, computation});
  if (view.ok()) return Print(*view);
  if (!absl::IsCancelled(view.status())) return view.status();
  RETURN_IF_ERROR(request.ration.CheckOpen());
  return NotNow("that takes more than the ", kMaxSeconds, " seconds that the page may spend");
}

struct Route {
  absl::string_view name;
  Json (*answer)(const Visit&);
  bool computes;
};

constexpr Route kRoutes[] = {
    {"agents", GetAgents, false},
    {"curves", GetCurves, false},
    {"board", GetView<ViewBoard>, false},
    {"agent", GetView<ViewAgent>, true},
    {"ratings", GetView<ViewRatings>, true},
    {"map", GetView<ViewMap>, true},
    {"episode", GetView<ViewEpisode>, true},
    {"move", GetView<ViewMove>, true},
};

}  // namespace

Page::Page(Host& host) : host_(host), roster_(std::make_unique<Roster>(host)) {}

Page::~Page() = default;

absl::StatusOr<Page::Reply> Page::Get(absl::string_view path, const Parameters& parameters) {
  if (!absl::ConsumePrefix(&path, "/api/")) return GetFile(std::string(path.substr(1)));
  const Route* const route = std::ranges::find(kRoutes, path, &Route::name);
  if (route == std::end(kRoutes)) return NoSuchPath();
  Ration& ration = route->computes ? computing_ : reading_;
  Reply reply{"application/json"};
  ASSIGN_OR_RETURN(reply.place, ration.Enter());
  const auto answer = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(reply.body, route->answer({host_, *roster_, parameters, ration}));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ration.Spend([&] { return GuardMemory(answer); }));
  return reply;
}

void Page::BeginClosing() {
  reading_.Close();
  computing_.Close();
}

}  // namespace rlserve
