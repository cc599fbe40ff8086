#include "runner/messages.h"

#include <sys/socket.h>

#include <cerrno>

#include "runner/encodings.h"

namespace tw::runner {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gpu, info, obstacle)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, kind, cache, device, source, ordinal, params, image, recipe, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reply, kind, message, hint, samples_us, untimed_us, conditions, counters, gpus,
                                   binary)

namespace {

using nlohmann::json;

/// Repeats a `send` or `recv` until it has moved all the bytes.
bool transfer(auto call, int channel, void* data, size_t size) {
  for (auto* next = static_cast<char*>(data); size > 0;) {
    const ssize_t count = call(channel, next, size, MSG_NOSIGNAL);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    next += count;
    size -= count;
  }
  return true;
}

// MessagePack's strings hold any bytes, as a binary's image needs.
bool send_document(int channel, const json& document) {
  std::vector<uint8_t> bytes = json::to_msgpack(document);
  auto size = static_cast<uint32_t>(bytes.size());
  return transfer(::send, channel, &size, sizeof(size)) && transfer(::send, channel, bytes.data(), size);
}

std::optional<json> receive_document(int channel) {
  uint32_t size = 0;
  if (!transfer(::recv, channel, &size, sizeof(size))) return std::nullopt;
  std::vector<uint8_t> bytes(size);
  if (!transfer(::recv, channel, bytes.data(), size)) return std::nullopt;
  return json::from_msgpack(bytes);
}

}  // namespace

bool send(int channel, const Request& request) { return send_document(channel, request); }

bool send(int channel, const Reply& reply) { return send_document(channel, reply); }

std::optional<Request> receive_request(int channel) {
  const std::optional<json> document = receive_document(channel);
  return document ? std::optional(document->get<Request>()) : std::nullopt;
}

std::optional<Reply> receive_reply(int channel) {
  const std::optional<json> document = receive_document(channel);
  return document ? std::optional(document->get<Reply>()) : std::nullopt;
}

}  // namespace tw::runner
