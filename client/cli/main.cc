#include "client/cli/cli.h"
#include "client/cli/embed.h"

int main(int argc, char** argv) {
  using namespace rlserve;
  return cli::Run(argc, argv, cli::Embed(BuiltinEnvs(), BuiltinAlgorithms()));
}
