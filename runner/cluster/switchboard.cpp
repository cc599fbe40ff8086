#include "runner/cluster/switchboard.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/source/error.h"

namespace tw::runner {
namespace {

template <typename Value>
Value await_letter(std::future<Value> future, const Interruption& interruption) {
  while (future.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready)
    interruption.throw_if_requested();
  return future.get();
}

}  // namespace

Switchboard::Switchboard(Post& post, Interruption interruption)
    : post_(post), interruption_(interruption), lines_(post.size()), thread_([this](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          if (std::optional<Post::Letter> letter = post_.receive()) deliver(std::move(*letter));
        }
      }) {}

Switchboard::~Switchboard() {  // NOLINT(bugprone-exception-escape): only a lack of memory throws here
  const std::lock_guard lock(mutex_);
  const bool whole =
      !interruption_.requested() && std::ranges::none_of(lines_, [](const Line& line) { return line.loss != nullptr; });
  for (int rank = 1; rank < post_.size(); ++rank) tell(rank, {.kind = whole ? Call::Kind::End : Call::Kind::Abandon});
  if (whole) post_.agree_to_end();
}

Bytes Switchboard::greeting(int rank) {
  std::unique_lock lock(mutex_);
  std::future<Bytes> letter = lines_.at(rank).greeting.get_future();
  lock.unlock();
  return await_letter(std::move(letter), interruption_);
}

Return Switchboard::ask(int rank, Call call) {
  interruption_.throw_if_requested();
  call.id = next_id();
  std::unique_lock lock(mutex_);
  Line& line = lines_.at(rank);
  if (line.loss) std::rethrow_exception(line.loss);
  std::future<Return> letter = line.waiting[call.id].get_future();
  lock.unlock();
  tell(rank, call);
  Return reply = await_letter(std::move(letter), interruption_);
  if (reply.kind == Return::Kind::BuildFailure) throw BuildFailure(reply.message);
  if (reply.kind == Return::Kind::MachineFault)
    throw Error({}, fmt::format("on rank {}, {}", rank, reply.message), reply.hint);
  return reply;
}

void Switchboard::deliver(Post::Letter letter) {
  const std::lock_guard lock(mutex_);
  Line& line = lines_.at(letter.rank);
  if (line.loss) return;
  if (letter.bytes.empty()) {
    lose(letter.rank, "no longer answers");
  } else if (!std::exchange(line.greeted, true)) {
    line.greeting.set_value(std::move(letter.bytes));
  } else if (Return reply = decode_return(letter.bytes); reply.kind == Return::Kind::Leaving) {
    lose(letter.rank, "was told to stop");
  } else if (auto caller = line.waiting.extract(reply.id)) {
    caller.mapped().set_value(std::move(reply));
  }
}

void Switchboard::lose(int rank, const std::string& cause) {
  Line& line = lines_.at(rank);
  line.loss = std::make_exception_ptr(NodeLost(fmt::format("rank {} {}", rank, cause)));
  if (!line.greeted) line.greeting.set_exception(line.loss);
  for (auto& [id, caller] : std::exchange(line.waiting, {})) caller.set_exception(line.loss);
}

}  // namespace tw::runner
