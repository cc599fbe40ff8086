#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace tw {

/// A text that a user wrote: a kernel file, a job file or the value of a flag.
struct SourceFile {
  std::string path;
  std::string text;

  /// Line `number` (from 1) without its line break; empty if there is none.
  std::string_view line(int number) const;
};

/// Reads a file and drops a leading UTF-8 byte order mark. Throws Error if it cannot, or if it is over 16 MiB.
std::shared_ptr<const SourceFile> read_source_file(const std::string& path);

struct Place;

/// A place in a source file, with the macro calls that led there. Null where there is no such place.
using Span = std::shared_ptr<const Place>;

struct Place {
  std::shared_ptr<const SourceFile> file;
  int line = 0;          ///< From 1.
  int column = 0;        ///< From 1, in bytes.
  std::string function;  ///< The function that holds the place; empty at module level.
  Span caller;           ///< Where that function was called; null for the outermost frame.
};

Span make_span(std::shared_ptr<const SourceFile> file, int line, int column, std::string function = {},
               Span caller = {});

/// `span` with the frames of `call` around its outermost one. Null stays null.
Span called_from(const Span& span, const Span& call);

/// "\n  at FILE:LINE in FUNCTION" for each frame, outermost first. Past `most_frames`, the middle ones are left out.
std::string stack_text(const Span& span, size_t most_frames = std::string::npos);

}  // namespace tw
