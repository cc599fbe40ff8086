#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runner/station.h"

namespace tw::runner {

class Post;
class Switchboard;

/// The processes that `mpirun` or `srun` has started together. Rank 0 coordinates, and the others lend it their
/// stations and compilers. They share no files.
class Cluster {
 public:
  /// Whether this process is one of several.
  static bool was_launched();

  /// Joins the others, all of which must be of that release. Throws Error.
  Cluster(std::string release, Interruption interruption);
  /// On rank 0, dismisses the others.
  ~Cluster();
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  bool is_coordinator() const { return switchboard_ != nullptr; }

  /// For rank 0: the other ranks that have stations, which must not outlive the cluster. `warn` hears why each of the
  /// rest has none. Throws Interrupted.
  std::vector<Node> gather(const std::function<void(const std::string&)>& warn);

  /// For the others: offers the node that `open` makes, or its Error, and works until rank 0 is done. The devices must
  /// watch the interruption that `open` is given. Throws Interrupted, and NodeLost if rank 0 stops answering.
  void serve(const std::function<Node(Interruption)>& open);

 private:
  std::string release_;
  Interruption interruption_;
  std::unique_ptr<Post> post_;
  std::unique_ptr<Switchboard> switchboard_;
};

}  // namespace tw::runner
