#include "compiler/source/span.h"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <vector>

#include "compiler/source/error.h"

namespace tw {
namespace {

/// Innermost first.
std::vector<const Place*> frames_of(const Span& span) {
  std::vector<const Place*> frames;
  for (const Place* frame = span.get(); frame != nullptr; frame = frame->caller.get()) frames.push_back(frame);
  return frames;
}

}  // namespace

std::string_view SourceFile::line(int number) const {
  std::string_view rest = text;
  for (int skipped = 1; skipped < number; ++skipped) {
    const size_t end = rest.find_first_of("\r\n");
    if (end == std::string_view::npos) return {};
    rest.remove_prefix(end + (rest.substr(end).starts_with("\r\n") ? 2 : 1));
  }
  return rest.substr(0, rest.find_first_of("\r\n"));
}

std::shared_ptr<const SourceFile> read_source_file(const std::string& path) {
  constexpr size_t kMaxBytes = size_t{16} << 20;
  const auto unreadable = [&] {
    return Error({}, fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)));
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(path.c_str(), "rbe"), &std::fclose);
  if (!stream) throw unreadable();

  std::string text;
  std::array<char, 1 << 14> chunk{};
  while (const size_t size = std::fread(chunk.data(), 1, chunk.size(), stream.get())) {
    text.append(chunk.data(), size);
    if (text.size() > kMaxBytes) throw Error({}, fmt::format("{} is larger than the limit of 16 MiB", path));
  }
  if (std::ferror(stream.get()) != 0) throw unreadable();
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw Error({}, fmt::format("{} is saved as UTF-16", path), "save it as UTF-8");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return std::make_shared<const SourceFile>(SourceFile{path, std::move(text)});
}

Span make_span(std::shared_ptr<const SourceFile> file, int line, int column, std::string function, Span caller) {
  return std::make_shared<const Place>(Place{std::move(file), line, column, std::move(function), std::move(caller)});
}

Span called_from(const Span& span, const Span& call) {
  if (!span || !call) return span;
  Span result = call;
  const std::vector<const Place*> frames = frames_of(span);
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    result = make_span((*frame)->file, (*frame)->line, (*frame)->column, (*frame)->function, std::move(result));
  }
  return result;
}

std::string stack_text(const Span& span, size_t most_frames) {
  const std::vector<const Place*> frames = frames_of(span);
  std::string text;
  for (size_t left = frames.size(); left > 0; --left) {
    if (frames.size() > most_frames && frames.size() - left == most_frames / 2) {
      text += fmt::format("\n  and {} more frames", frames.size() - most_frames);
      left -= frames.size() - most_frames;
    }
    const Place& frame = *frames[left - 1];
    text += fmt::format("\n  at {}:{} in {}", frame.file->path, frame.line,
                        frame.function.empty() ? "<module>" : frame.function);
  }
  return text;
}

}  // namespace tw
