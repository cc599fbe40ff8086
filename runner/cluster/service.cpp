#include "runner/cluster/service.h"

#include <cstring>
#include <functional>
#include <future>
#include <list>
#include <utility>

#include "compiler/source/error.h"

namespace tw::runner {
namespace {

using namespace std::chrono_literals;

class Service {
 public:
  Service(Post& post, Node node) : post_(post), node_(std::move(node)), last_uses_(node_.stations.size()) {}

  /// What may take long gets a thread.
  void take(Call call) {
    std::erase_if(tasks_, [](const auto& task) { return task.wait_for(0s) == std::future_status::ready; });
    switch (call.kind) {
      case Call::Kind::Outline:
        answer(call, [&](Return& /*reply*/) { problems_[call.problem] = allocate(call.outline); });
        break;
      case Call::Kind::Fill:
        answer(call, [&](Return& /*reply*/) {
          const std::span<std::byte> tensor = contents_of(*problems_.at(call.problem)).at(call.tensor);
          std::memcpy(tensor.data() + call.offset, call.piece.data(), call.piece.size());
        });
        break;
      case Call::Kind::Forget: problems_.erase(call.problem); break;
      case Call::Kind::Build:
        tasks_.emplace_back(std::async(std::launch::async, &Service::build, this, std::move(call)));
        break;
      default: use_station(std::move(call));
    }
  }

 private:
  void answer(const Call& call, const std::function<void(Return&)>& work) {
    Return reply{.id = call.id};
    try {
      work(reply);
    } catch (const Interrupted&) {
      return;
    } catch (const BuildFailure& failure) {
      reply = {Return::Kind::BuildFailure, call.id, failure.what()};
    } catch (const Error& error) {
      reply = {Return::Kind::MachineFault, call.id, error.cause(), error.hint()};
    } catch (const std::exception& fault) {
      reply = {Return::Kind::MachineFault, call.id, fault.what()};
    }
    post_.send(0, encode(reply));
  }

  void build(const Call& call) {
    answer(call, [&](Return& reply) {
      reply.binary = node_.stations.at(call.station)->device().build_source(call.source);
      reply.binary.ptx.clear();  // Only the emulator reads it.
    });
  }

  /// After the station's last use, as rank 0 does not wait for a Rest.
  void use_station(Call call) {
    std::future<void>& last_use = last_uses_.at(call.station);
    std::shared_ptr<const Problem> problem = call.kind == Call::Kind::Run ? problems_.at(call.problem) : nullptr;
    last_use = std::async(std::launch::async, [this, call = std::move(call), problem,
                                               before = std::move(last_use)]() mutable {
      if (before.valid()) before.get();
      Station& station = *node_.stations[call.station];
      if (problem) {
        answer(call, [&](Return& reply) { reply.outcomes = station.run(std::exchange(problem, nullptr), call.order); });
      } else {
        station.rest();
      }
    });
  }

  Post& post_;
  Node node_;
  std::map<uint64_t, std::shared_ptr<Problem>> problems_;
  // Last: their ends wait for threads that use the other members.
  std::vector<std::future<void>> last_uses_;
  std::list<std::future<void>> tasks_;
};

Parting listen(Post& post, Service& service, const Interruption& interruption) {
  while (!interruption.requested()) {
    const std::optional<Post::Letter> letter = post.receive();
    if (!letter) continue;
    if (letter->bytes.empty()) return Parting::Orphaned;
    Call call = decode_call(letter->bytes);
    if (call.kind == Call::Kind::End) return Parting::Ended;
    if (call.kind == Call::Kind::Abandon) return Parting::Abandoned;
    service.take(std::move(call));
  }
  return Parting::Interrupted;
}

}  // namespace

Parting serve_calls(Post& post, Node node, const Interruption& interruption, std::atomic<bool>& stop) {
  const auto parting = [&] {
    Service service(post, std::move(node));
    const Parting cause = listen(post, service, interruption);
    stop = true;
    return cause;
  }();
  if (parting == Parting::Ended) post.agree_to_end();
  // A launcher may kill all ranks as soon as one ends, and rank 0 has results to print. A signal has most likely
  // reached it too, and it should not hear of a loss before that.
  if (parting == Parting::Interrupted || parting == Parting::Abandoned) std::this_thread::sleep_for(700ms);
  if (parting == Parting::Interrupted) post.send(0, encode(Return{.kind = Return::Kind::Leaving}));
  return parting;
}

}  // namespace tw::runner
