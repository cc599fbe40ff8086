#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tw::results {

/// The 128-bit xxHash of the bytes, in hex.
std::string hex_digest(std::string_view bytes);
/// That of a list of texts.
std::string hash_of(const std::vector<std::string>& parts);
/// The 64-bit XXH3.
uint64_t checksum_of(std::string_view bytes);

}  // namespace tw::results
