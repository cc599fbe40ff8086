#include <fmt/format.h>
#include <fmt/printf.h>

#include <cstring>

#include "runner/emulator/instructions/sets.h"

// PTX Writer's Guide to Interoperability, "System Calls".
namespace tw::emulator {
namespace {

/// The memory that one lane sees.
struct Reader {
  Warp& warp;
  int lane;

  template <class T>
  T at(uint64_t address) const {
    T value;
    std::memcpy(&value, locate(warp, lane, Space::Generic, address, sizeof(T), sizeof(T)).data, sizeof(T));
    return value;
  }

  /// The next of some values that lie one after another, each aligned to its size.
  template <class T>
  T next(uint64_t& address) const {
    address += -address % sizeof(T) + sizeof(T);
    return at<T>(address - sizeof(T));
  }

  std::string string(uint64_t address) const {
    std::string text;
    while (const char letter = at<char>(address++)) text += letter;
    return text;
  }
};

std::string format_one(const std::string& form, const Reader& reader, uint64_t& values) {
  const char letter = form.back();
  if (letter == '%') return "%";
  if (letter == 's') return fmt::sprintf(form, reader.string(reader.next<uint64_t>(values)));
  if (letter == 'p') return fmt::format("{:#x}", reader.next<uint64_t>(values));
  if (std::strchr("aAeEfFgG", letter) != nullptr) return fmt::sprintf(form, reader.next<double>(values));
  return form.find('l') != std::string::npos ? fmt::sprintf(form, reader.next<int64_t>(values))
                                             : fmt::sprintf(form, reader.next<int32_t>(values));
}

std::string formatted(std::string_view format, const Reader& reader, uint64_t values) {
  std::string text;
  while (true) {
    const size_t start = format.find('%');
    const size_t last =
        start == std::string_view::npos ? start : format.find_first_not_of("-+ #0123456789.hl", start + 1);
    if (last == std::string_view::npos) return text.append(format);
    text += format.substr(0, start);
    try {
      text += format_one(std::string(format.substr(start, last + 1 - start)), reader, values);
    } catch (const fmt::format_error& error) {
      reader.warp.fail(Fault::Kind::Undefined, fmt::format("printf has a bad format: {}", error.what()), reader.lane);
    }
    format.remove_prefix(last + 1);
  }
}

}  // namespace

Action system_call(std::string_view name, const std::vector<Slot>& arguments) {
  const auto pointer = [=](const Reader& reader, size_t n) {
    return reader.at<uint64_t>(kLocalWindow + arguments[n].offset);
  };
  if (name == "vprintf" && arguments.size() == 2) {
    return [=](Warp& warp, Lanes lanes) {
      for (const int lane : Each{lanes}) {
        const Reader reader{warp, lane};
        const std::string text = formatted(reader.string(pointer(reader, 0)), reader, pointer(reader, 1));
        if (const auto& print = warp.cluster.grid.options.print) print(text);
      }
    };
  }
  if (name == "__assertfail" && arguments.size() == 5) {
    return [=](Warp& warp, Lanes lanes) {
      const Reader reader{warp, first_lane(lanes)};
      warp.fail(Fault::Kind::Assert,
                fmt::format("{}:{}: {}", reader.string(pointer(reader, 1)),
                            reader.at<uint32_t>(kLocalWindow + arguments[2].offset), reader.string(pointer(reader, 0))),
                reader.lane);
    };
  }
  return nullptr;
}

}  // namespace tw::emulator
