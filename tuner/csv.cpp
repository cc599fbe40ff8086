#include "tuner/csv.h"

#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdio>
#include <cstring>
#include <utility>

#include "compiler/source/error.h"

namespace tw::tuner {
namespace {

std::string read_bytes(const std::string& path, size_t limit_mib) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(path.c_str(), "rbe"), &std::fclose);
  std::string bytes;
  std::array<char, 1 << 14> chunk{};
  while (const size_t size = stream ? std::fread(chunk.data(), 1, chunk.size(), stream.get()) : 0) {
    if (bytes.append(chunk.data(), size).size() <= limit_mib << 20) continue;
    throw Error({}, fmt::format("{} is larger than the limit of {} MiB", path, limit_mib));
  }
  if (stream && std::ferror(stream.get()) == 0) return bytes;
  throw Error({}, fmt::format("cannot read {}: {}", path, std::strerror(errno)));
}

std::string from_utf16(std::string bytes, const std::string& path) {
  std::string text(2 * bytes.size(), '\0');
  char* source = bytes.data();
  char* destination = text.data();
  size_t left = bytes.size();
  size_t room = text.size();
  if (iconv_t opened = iconv_open("UTF-8", "UTF-16"); reinterpret_cast<intptr_t>(opened) != -1) {
    const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
    iconv(converter.get(), &source, &left, &destination, &room);
  }
  if (left > 0) throw Error({}, fmt::format("cannot read {} as UTF-16", path), "save it as UTF-8");
  text.resize(text.size() - room);
  return text;
}

void unify_line_ends(std::string& text) {
  size_t kept = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\r' || text[at + 1] != '\n') text[kept++] = text[at] == '\r' ? '\n' : text[at];
  }
  text.resize(kept);
}

std::optional<char> declared_separator(std::string_view text) {
  if (text.starts_with('"')) text.remove_prefix(1);
  if (text.size() < 5 || lower_case(std::string(text.substr(0, 4))) != "sep=") return std::nullopt;
  return text[4];
}

std::string without_padding(std::string text) {
  for (size_t at = 0; (at = text.find("\xC2\xA0", at)) != std::string::npos;) text.replace(at, 2, " ");
  text.erase(text.find_last_not_of(" \t\n") + 1);
  return text.erase(0, text.find_first_not_of(" \t\n"));
}

}  // namespace

std::shared_ptr<const SourceFile> read_table_file(const std::string& path, size_t limit_mib) {
  std::string text = read_bytes(path, limit_mib);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) text = from_utf16(std::move(text), path);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  unify_line_ends(text);
  return std::make_shared<const SourceFile>(SourceFile{path, std::move(text)});
}

std::string csv_separators(std::string_view text) {
  const std::optional<char> declared = declared_separator(text);
  return declared ? std::string(1, *declared) : ",;\t|";
}

CsvRows::CsvRows(std::string_view text, char separator, Comments comments)
    : text_(text), separator_(separator), comments_(comments) {
  if (declared_separator(text)) at_ = std::min(text.find('\n'), text.size());
}

std::optional<CsvRow> CsvRows::next() {
  while (at_ < text_.size()) {
    if (comments_ == Comments::Skipped && text_[at_] == '#') at_ = std::min(text_.find('\n', at_), text_.size());
    CsvRow row = take_row();
    if (row.unclosed || std::ranges::any_of(row.cells, [](const auto& cell) { return !cell.empty(); })) return row;
  }
  return std::nullopt;
}

CsvRow CsvRows::take_row() {
  CsvRow row{.starts = {{line_, 1}}, .line = line_};
  std::string cell;
  bool is_blank = true;
  while (at_ < text_.size()) {
    const char letter = text_[at_++];
    if (letter == '\n') {
      ++line_;
      line_start_ = at_;
      if (!row.unclosed) break;
    }
    if (letter == '"' && row.unclosed && text_.substr(at_).starts_with('"')) {
      cell += text_[at_++];
    } else if (letter == '"' && (row.unclosed || is_blank)) {
      row.unclosed = !row.unclosed;
    } else if (letter == separator_ && !row.unclosed) {
      row.cells.push_back(without_padding(std::exchange(cell, {})));
      row.starts.push_back({line_, static_cast<int>(at_ - line_start_) + 1});
      is_blank = true;
    } else {
      cell += letter;
      is_blank = is_blank && letter == ' ';
    }
  }
  row.cells.push_back(without_padding(std::move(cell)));
  return row;
}

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return text;
}

}  // namespace tw::tuner
