#include "runner/tensors/npy_header.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

namespace tw::tensors {
namespace {

/// Each method takes what it names from the front of the text, if it is there.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool word(std::string_view expected) {
    skip_space();
    if (!rest_.starts_with(expected)) return false;
    rest_.remove_prefix(expected.size());
    return true;
  }

  std::optional<std::string> string() {
    const char quote = word("'") ? '\'' : word("\"") ? '"' : '\0';
    const size_t length = rest_.find(quote);
    if (quote == '\0' || length == std::string_view::npos) return std::nullopt;
    std::string text(rest_.substr(0, length));
    rest_.remove_prefix(length + 1);
    if (!std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; })) return std::nullopt;
    return text;
  }

  std::optional<bool> boolean() {
    if (word("True")) return true;
    return word("False") ? std::optional(false) : std::nullopt;
  }

  std::optional<std::vector<int64_t>> sizes() {
    constexpr size_t kMaxRank = 64;
    if (!word("(")) return std::nullopt;
    std::vector<int64_t> sizes;
    while (!word(")")) {
      int64_t size = 0;
      const auto parsed = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (parsed.ec != std::errc() || size < 0 || sizes.size() == kMaxRank) return std::nullopt;
      rest_.remove_prefix(parsed.ptr - rest_.data());
      sizes.push_back(size);
      word("L");  // Python 2 wrote its long integers so.
      if (!word(",") && !rest_.starts_with(')')) return std::nullopt;
    }
    return sizes;
  }

  bool at_end() {
    skip_space();
    return rest_.empty();
  }

 private:
  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  std::string_view rest_;
};

}  // namespace

std::optional<NpyHeader> parse_npy_header(std::string_view text) {
  Scanner scanner(text);
  if (!scanner.word("{")) return std::nullopt;
  std::optional<std::string> descr;
  std::optional<bool> fortran_order;
  std::optional<std::vector<int64_t>> shape;
  constexpr int kKeys = 3;
  for (int n = 1; n <= kKeys; ++n) {
    const std::optional<std::string> key = scanner.string();
    if (!scanner.word(":")) return std::nullopt;
    if (key == "descr" && scanner.word("[")) return NpyHeader{.descr = "structured"};
    if (key == "descr") descr = scanner.string();
    if (key == "fortran_order") fortran_order = scanner.boolean();
    if (key == "shape") shape = scanner.sizes();
    if (!scanner.word(",") && n < kKeys) return std::nullopt;
  }
  if (!descr || !fortran_order || !shape || !scanner.word("}") || !scanner.at_end()) return std::nullopt;
  return NpyHeader{*descr, *fortran_order, *shape};
}

std::string to_string(const NpyHeader& header) {
  return fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}{}), }}", header.descr,
                     header.fortran_order ? "True" : "False", fmt::join(header.shape, ", "),
                     header.shape.size() == 1 ? "," : "");
}

std::optional<ir::Type> type_of_descr(std::string_view descr) {
  if (descr.find_first_of("<>|=") == 0) descr.remove_prefix(1);
  if (descr == "V2") return ir::kBFloat16;
  if (descr == "b1") return ir::kBool;
  if (descr.size() != 2) return std::nullopt;
  const std::string_view family = descr[0] == 'f' ? "float" : descr[0] == 'i' ? "int" : descr[0] == 'u' ? "uint" : "";
  return ir::parse_type(fmt::format("{}{}", family, (descr[1] - '0') * 8));
}

std::string descr_of(ir::Type type) {
  const char family = type.is_bool() ? 'b' : type.is_float() ? 'f' : type.code == ir::Type::Code::Int ? 'i' : 'u';
  return fmt::format("{}{}{}", type.bytes() == 1 ? '|' : '<', family, type.bytes());
}

}  // namespace tw::tensors
