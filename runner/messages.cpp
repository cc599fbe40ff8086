#include "runner/messages.h"

#include <sys/socket.h>

#include <cerrno>

#include "runner/encodings.h"

namespace tw::runner {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gpu, info, obstacle)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LibraryGemm, a, b, c, batch, m, n, k, a_transposed, b_transposed, accumulates,
                                   variant)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, kind, cache, device, source, ordinal, params, image, recipe, library, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reply, kind, message, hint, samples_us, untimed_us, conditions, counters, gpus,
                                   binary)

namespace {

using nlohmann::json;

using Wait = std::function<bool()>;

/// A kernel can damage its worker, so a size is believed only after the mark.
struct Frame {
  static constexpr uint32_t kMark = 0x7711'E3A9;
  uint32_t mark = 0;
  uint32_t size = 0;
};

/// Repeats a `send` or `recv` until it has moved all the bytes.
bool transfer(auto call, int channel, void* data, size_t size, const Wait& wait) {
  for (auto* next = static_cast<char*>(data); size > 0;) {
    const ssize_t count = call(channel, next, size, MSG_NOSIGNAL | (wait ? MSG_DONTWAIT : 0));
    if (count < 0 && (errno == EINTR || (errno == EAGAIN && wait && wait()))) continue;
    if (count <= 0) return false;
    next += count;
    size -= count;
  }
  return true;
}

// MessagePack's strings hold any bytes, as a binary's image needs.
bool send_document(int channel, const json& document, const Wait& wait) {
  std::vector<uint8_t> bytes = json::to_msgpack(document);
  Frame frame{Frame::kMark, static_cast<uint32_t>(bytes.size())};
  return transfer(::send, channel, &frame, sizeof(frame), wait) &&
         transfer(::send, channel, bytes.data(), frame.size, wait);
}

template <typename Message>
std::optional<Message> receive_message(int channel, const Wait& wait) {
  Frame frame;
  if (!transfer(::recv, channel, &frame, sizeof(frame), wait) || frame.mark != Frame::kMark) return std::nullopt;
  std::vector<uint8_t> bytes(frame.size);
  if (!transfer(::recv, channel, bytes.data(), frame.size, wait)) return std::nullopt;
  try {
    return json::from_msgpack(bytes).get<Message>();
  } catch (const json::exception&) {
    return std::nullopt;
  }
}

}  // namespace

bool send(int channel, const Request& request) { return send_document(channel, request, {}); }

bool send(int channel, const Request& request, const Wait& wait) { return send_document(channel, request, wait); }

bool send(int channel, const Reply& reply) { return send_document(channel, reply, {}); }

std::optional<Request> receive_request(int channel) { return receive_message<Request>(channel, {}); }

std::optional<Reply> receive_reply(int channel) { return receive_message<Reply>(channel, {}); }

std::optional<Reply> receive_reply(int channel, const Wait& wait) { return receive_message<Reply>(channel, wait); }

}  // namespace tw::runner
