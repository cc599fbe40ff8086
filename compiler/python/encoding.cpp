#include "compiler/python/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include "compiler/python/text_search.h"

namespace tw::python {
namespace {

/// The name after `coding:` or `coding=` in a comment on the first two lines, in lower case and with hyphens.
std::string declared_encoding(const SourceFile& file) {
  for (const int number : {1, 2}) {
    std::string_view line = file.line(number);
    if (const size_t first = line.find_first_not_of(" \t\f"); first != kNowhere && line[first] != '#') break;
    const size_t mark = std::min(line.find("coding:"), line.find("coding="));
    if (mark == kNowhere) continue;
    line.remove_prefix(std::min(line.find_first_not_of(" \t", mark + 7), line.size()));
    std::string name;
    for (const unsigned char letter : line) {
      if (std::isalnum(letter) == 0 && letter != '-' && letter != '_' && letter != '.') break;
      name += letter == '_' ? '-' : static_cast<char>(std::tolower(letter));
    }
    return name;
  }
  return {};
}

std::optional<std::string> convert(std::string text, const std::string& encoding) {
  constexpr size_t kMostBytesPerByte = 4;
  std::string result(text.size() * kMostBytesPerByte, '\0');
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (converter == reinterpret_cast<iconv_t>(-1)) return std::nullopt;
  char* from = text.data();
  char* to = result.data();
  size_t unread = text.size();
  size_t room = result.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv(converter, nullptr, nullptr, &to, &room);
  iconv_close(converter);
  return unread == 0 ? std::optional(result.substr(0, result.size() - room)) : std::nullopt;
}

}  // namespace

std::shared_ptr<const SourceFile> decoded(std::shared_ptr<const SourceFile> file) {
  std::string name = declared_encoding(*file);
  if (name.empty() || name.starts_with("utf")) return file;
  // Emacs adds the kind of line end, as in "latin-1-unix".
  if (name.starts_with("latin-1-") || name.starts_with("iso-8859-1-") || name.starts_with("iso-latin-1")) {
    name = "latin1";
  }
  auto text = convert(file->text, name);
  if (!text && std::erase(name, '-') > 0 && !name.empty()) text = convert(file->text, name);
  return text ? std::make_shared<const SourceFile>(SourceFile{file->path, std::move(*text)}) : file;
}

}  // namespace tw::python
