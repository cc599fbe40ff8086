#include "runner/cluster/cluster.h"

#include <fmt/core.h>

#include <cstdlib>

#include "compiler/source/error.h"
#include "runner/cluster/mpi.h"
#include "runner/cluster/remote_node.h"
#include "runner/cluster/service.h"

namespace tw::runner {
namespace {

std::chrono::duration<double> longest_silence() {
  const char* text = std::getenv("TILEWRIGHT_RANK_TIMEOUT");
  if (text == nullptr) return std::chrono::minutes(1);
  char* end = nullptr;
  const double seconds = std::strtod(text, &end);
  if (*end == '\0' && seconds >= 1) return std::chrono::duration<double>(seconds);
  throw Error({}, fmt::format("TILEWRIGHT_RANK_TIMEOUT takes a number of seconds, 1 or more, not '{}'", text));
}

}  // namespace

bool Cluster::was_launched() { return launched_ranks() > 1; }

Cluster::Cluster(std::string release, Interruption interruption)
    : release_(std::move(release)),
      interruption_(interruption),
      post_(std::make_unique<Post>(longest_silence())),
      switchboard_(post_->rank() == 0 ? std::make_unique<Switchboard>(*post_, interruption) : nullptr) {}

Cluster::~Cluster() = default;

std::vector<Node> Cluster::gather(const std::function<void(const std::string&)>& warn) {
  std::vector<Node> nodes;
  for (int rank = 1; rank < post_->size(); ++rank) {
    Greeting greeting;
    try {
      greeting = decode_greeting(switchboard_->greeting(rank), release_);
      if (greeting.release != release_) {
        greeting.obstacle = fmt::format("it runs Tilewright {}, and rank 0 runs {}", greeting.release, release_);
      }
    } catch (const NodeLost& loss) {
      greeting.obstacle = loss.what();
    }
    if (greeting.stations.empty()) {
      warn(fmt::format("going on without rank {}{}{}: {}", rank, greeting.host.empty() ? "" : " on ", greeting.host,
                       greeting.obstacle));
    } else {
      nodes.push_back(remote_node(*switchboard_, rank, greeting));
    }
  }
  return nodes;
}

void Cluster::serve(const std::function<Node(Interruption)>& open) {
  std::atomic<bool> stop = false;
  Node node = own_node({}, 0);
  Greeting greeting{.release = release_};
  try {
    node = open({&stop});
  } catch (const Error& error) {
    greeting.obstacle = error.cause();
  }
  greeting.host = node.host;
  greeting.compilers = node.compilers;
  for (const auto& station : node.stations) {
    greeting.stations.push_back({station->device().info(), station->device().toolchain_identity()});
  }
  post_->send(0, encode(greeting));
  const Parting parting = serve_calls(*post_, std::move(node), interruption_, stop);
  if (parting == Parting::Interrupted) throw Interrupted();
  if (parting == Parting::Orphaned) throw NodeLost("rank 0 no longer answers");
}

}  // namespace tw::runner
