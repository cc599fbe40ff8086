#include "runner/toolchain/binary_cache.h"

#include <fmt/core.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "runner/toolchain/cache_folder.h"

namespace tw::toolchain {
namespace {

/// Part of every key, so that releases with other entries share a folder and never read each other's.
constexpr int kEntryVersion = 1;

/// An entry is this, the image, the PTX, the log, and last the checksum of its key and of all those.
struct EntryHeader {
  std::array<uint64_t, 3> sizes;
  int64_t registers;
  int64_t spill_bytes;
  int64_t stack_bytes;
  double seconds;
};

std::string digest(const std::string& bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string encode_entry(const std::string& key, const Binary& binary) {
  const EntryHeader header{{binary.image.size(), binary.ptx.size(), binary.log.size()},
                           binary.resources.registers,
                           binary.resources.spill_bytes,
                           binary.resources.stack_bytes,
                           binary.seconds};
  const std::string body =
      std::string(reinterpret_cast<const char*>(&header), sizeof(header)) + binary.image + binary.ptx + binary.log;
  return body + digest(key + body);
}

std::optional<Binary> decode_entry(const std::string& key, const std::string& entry) {
  if (entry.size() < sizeof(EntryHeader) + CacheFolder::kKeyLength) return std::nullopt;
  const std::string body = entry.substr(0, entry.size() - CacheFolder::kKeyLength);
  if (!entry.ends_with(digest(key + body))) return std::nullopt;
  EntryHeader header{};
  std::memcpy(&header, body.data(), sizeof(header));
  const auto [image, ptx, log] = header.sizes;
  return Binary{.image = body.substr(sizeof(header), image),
                .ptx = body.substr(sizeof(header) + image, ptx),
                .log = body.substr(sizeof(header) + image + ptx, log),
                .resources = {static_cast<int>(header.registers), header.spill_bytes, header.stack_bytes},
                .seconds = header.seconds};
}

class CachedToolchain final : public Toolchain {
 public:
  CachedToolchain(std::unique_ptr<Toolchain> builder, const CacheOptions& options)
      : builder_(std::move(builder)),
        fingerprint_(builder_->fingerprint()),
        folder_(options.folder, options.max_bytes) {}

  std::string identity() const override { return builder_->identity(); }
  std::string fingerprint() const override { return fingerprint_; }

  Binary build(const std::string& source) const override {
    const std::string key = key_of(source);
    if (std::optional<Binary> kept = decode_entry(key, folder_.get(key))) return std::move(*kept);
    Binary binary = builder_->build(source);
    folder_.put(key, encode_entry(key, binary));
    return binary;
  }

 private:
  std::string key_of(const std::string& source) const {
    // Debug information names the working folder, against which a debugger resolves relative paths.
    std::error_code unknown;
    const std::string working = has_line_directives(source) ? std::filesystem::current_path(unknown).string() : "";
    return digest(
        fmt::format("{} {} {} {} {}", kEntryVersion, geteuid(), digest(fingerprint_), digest(working), source));
  }

  std::unique_ptr<Toolchain> builder_;
  std::string fingerprint_;
  CacheFolder folder_;
};

}  // namespace

CacheOptions cache_options_from_environment() {
  constexpr double kDefaultMegabytes = 1000;
  constexpr double kMostMegabytes = 1e9;
  const auto path_in = [](const char* name) {
    const char* value = std::getenv(name);
    return std::filesystem::path(value != nullptr ? value : "");
  };
  const double megabytes = std::min(number_from_environment("TILEWRIGHT_CACHE_MB", kDefaultMegabytes), kMostMegabytes);
  std::filesystem::path folder = path_in("TILEWRIGHT_CACHE");
  if (folder.empty() && path_in("XDG_CACHE_HOME").is_absolute()) folder = path_in("XDG_CACHE_HOME") / "tilewright";
  if (folder.empty() && path_in("HOME").is_absolute()) folder = path_in("HOME") / ".cache/tilewright";
  return {folder, folder.empty() ? 0 : static_cast<int64_t>(megabytes * 1e6)};
}

std::unique_ptr<Toolchain> with_binary_cache(std::unique_ptr<Toolchain> toolchain, const CacheOptions& options) {
  if (options.max_bytes == 0) return toolchain;
  return std::make_unique<CachedToolchain>(std::move(toolchain), options);
}

}  // namespace tw::toolchain
