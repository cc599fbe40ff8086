#include "compiler/serial/outline.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "compiler/source/error.h"

namespace tw::serial {
namespace {

using Json = nlohmann::json;

constexpr size_t kMaxDepth = 32;
constexpr size_t kMaxValues = 3'000'000;
constexpr size_t kMaxItems = 500'000;

class Scanner final : public Json::json_sax_t {
 public:
  explicit Scanner(std::shared_ptr<const SourceFile> file) : file_(std::move(file)), stream_(file_->text) {}

  Outline run() {
    outline_.start = make_span(file_, 1, 1);
    // The library would take a zero byte for the end of the text.
    if (const size_t zero = file_->text.find('\0'); zero != std::string::npos) {
      throw Error(place_of(zero), "bad JSON: a zero byte", "save the file as UTF-8 text");
    }
    Json::sax_parse(stream_, this, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
    return std::move(outline_);
  }

  bool null() override { return count_value(); }
  bool boolean(bool /*value*/) override { return count_value(); }
  bool number_integer(int64_t /*value*/) override { return count_value(); }
  bool number_unsigned(uint64_t /*value*/) override { return count_value(); }
  bool number_float(double /*value*/, const std::string& /*spelling*/) override { return count_value(); }
  bool string(std::string& /*value*/) override { return count_value(); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_array(size_t /*size*/) override { return open(); }
  bool start_object(size_t /*size*/) override { return open(); }
  bool end_array() override { return close(); }
  bool end_object() override { return close(); }

  bool key(std::string& name) override {
    if (!keys_.back().insert(name).second) throw Error(here(), fmt::format("the key '{:.100}' is repeated", name));
    if (keys_.size() == 1) member_ = &(outline_.members[name] = {here()});
    return true;
  }

  bool parse_error(size_t /*bytes_read*/, const std::string& /*token*/, const Json::exception& error) override {
    std::string_view cause = error.what();
    const size_t dash = cause.find(" - ");
    cause.remove_prefix(dash != std::string::npos ? dash + 3 : cause.find("] ") + 2);
    throw Error(here(), fmt::format("bad JSON: {:.200}", cause.substr(0, cause.find("; last read"))));
  }

 private:
  /// The last character that the parser has read.
  Span here() {
    return place_of(std::max<std::streamoff>(stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in), 1) - 1);
  }

  Span place_of(size_t offset) {
    for (; counted_ < offset; ++counted_) {
      if (file_->text[counted_] != '\n') continue;
      ++line_;
      line_start_ = counted_ + 1;
    }
    return make_span(file_, line_, static_cast<int>(offset - line_start_) + 1);
  }

  bool count_value() {
    const bool is_item = keys_.size() == 2 && member_ != nullptr;
    if (++values_ > kMaxValues || (is_item && ++items_ > kMaxItems)) {
      throw Error(here(), fmt::format("the file is past the limit of {} nodes or {} values", kMaxItems, kMaxValues));
    }
    if (is_item) member_->items.push_back(here());
    return true;
  }

  bool open() {
    count_value();
    if (keys_.size() == kMaxDepth) throw Error(here(), fmt::format("nested deeper than the limit of {}", kMaxDepth));
    keys_.emplace_back();
    return true;
  }

  bool close() {
    keys_.pop_back();
    return true;
  }

  std::shared_ptr<const SourceFile> file_;
  std::istringstream stream_;
  Outline outline_;
  Outline::Member* member_ = nullptr;
  std::vector<std::set<std::string>> keys_;  ///< Of each open array and object.
  size_t values_ = 0;
  size_t items_ = 0;
  size_t counted_ = 0;  ///< How far lines have been counted.
  size_t line_start_ = 0;
  int line_ = 1;
};

}  // namespace

Outline outline_of(const std::shared_ptr<const SourceFile>& file) { return Scanner(file).run(); }

}  // namespace tw::serial
