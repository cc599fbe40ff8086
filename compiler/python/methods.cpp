// The methods of the builtin types.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>

#include "compiler/python/builtins.h"
#include "compiler/python/containers.h"
#include "compiler/python/format.h"
#include "compiler/python/interpreter.h"
#include "compiler/python/operators.h"
#include "compiler/python/text_search.h"
#include "compiler/python/unicode.h"

namespace tw::python {
namespace {

constexpr const char* kSpaces = " \t\n\r\f\v";

const std::string& text(Call& c) { return c.py.to_text(c.callee.self, "self"); }
Sequence& list(Call& c) { return *c.callee.self.as<Sequence>(); }
Table& table(Call& c) { return *c.callee.self.as<Table>(); }

template <int (*kTest)(int)>
Value all_are(Call& c) {
  return !text(c).empty() && std::ranges::all_of(text(c), [](unsigned char letter) { return kTest(letter) != 0; });
}

template <int (*kChange)(int)>
Value change_case(Call& c) {
  std::string changed = text(c);
  for (char& letter : changed) letter = static_cast<char>(kChange(static_cast<unsigned char>(letter)));
  return c.py.string(std::move(changed));
}

template <bool kLeft, bool kRight>
Value strip(Call& c) {
  const std::string letters = c["chars"].is_none() ? kSpaces : c.text("chars");
  c.py.spend_on_search(text(c), letters);
  const std::vector<std::string_view> parts = characters(text(c));
  const auto kept = [&](std::string_view part) { return letters.find(part) == kNowhere; };
  const auto first = kLeft ? std::ranges::find_if(parts, kept) : parts.begin();
  const auto last = kRight ? std::find_if(parts.rbegin(), parts.rend(), kept).base() : parts.end();
  return c.py.string(first < last ? std::string(first->begin(), last[-1].end()) : "");
}

template <bool kAtStart>
Value has_affix(Call& c) {
  const Value affix = c["affix"];
  return std::ranges::any_of(affix.text() ? std::vector{affix} : items_of(c.py, affix), [&](Value choice) {
    const std::string& part = c.py.to_text(choice, c.role("affix"));
    return kAtStart ? text(c).starts_with(part) : text(c).ends_with(part);
  });
}

std::vector<Value> split(Call& c, std::string_view limit) {
  const bool at_spaces = c["sep"].is_none();
  const std::string separator = at_spaces ? " " : c.text("sep");
  if (separator.empty()) c.py.fail("the separator is empty");
  c.py.spend_on_search(text(c), separator);
  std::vector<Value> parts;
  std::string_view rest = text(c);
  for (const int64_t most = c.integer(limit, -1);;) {
    if (at_spaces) rest.remove_prefix(std::min(rest.find_first_not_of(kSpaces), rest.size()));
    if (at_spaces && rest.empty()) return parts;
    const size_t end = std::ssize(parts) == most ? kNowhere
                       : at_spaces               ? rest.find_first_of(kSpaces)
                                                 : rest.find(separator);
    parts.push_back(c.py.string(std::string(rest.substr(0, end))));
    if (end == kNowhere) return parts;
    rest.remove_prefix(end + separator.size());
  }
}

/// What stands around each match of `sep`. An empty one matches before every character, and at the end.
std::vector<Value> around_matches(Call& c, std::string_view limit) {
  if (!c.text("sep").empty()) return split(c, limit);
  std::vector<Value> parts;
  std::string_view rest = text(c);
  size_t size = 0;
  for (const int64_t most = c.integer(limit, -1); std::ssize(parts) != most && size <= rest.size();) {
    parts.push_back(c.py.string(std::string(rest.substr(0, size))));
    rest.remove_prefix(size);
    size = rest.empty() ? 1 : first_character(rest).value_or(Character{0, 1}).bytes;
  }
  parts.push_back(c.py.string(std::string(rest)));
  return parts;
}

Value join(Call& c, const std::string& separator, const std::vector<Value>& parts) {
  c.py.reserve(parts.size(), separator.size());
  std::string joined;
  for (const Value& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += c.py.to_text(part, "an item to join");
  }
  return c.py.string(std::move(joined));
}

Value find(Call& c) {
  c.py.spend_on_search(text(c), c.text("sub"));
  const size_t found = text(c).find(c.text("sub"));
  return found == kNowhere ? -1 : std::ssize(characters(std::string_view(text(c)).substr(0, found)));
}

constexpr Builtin kStringMethods[] = {
    {"count", "sep", [](Call& c) -> Value { return std::ssize(around_matches(c, "")) - 1; }},
    {"endswith", "affix", has_affix<false>},
    {"find", "sub", find},
    {"format", "*values **", [](Call& c) { return c.py.string(format_with_braces(c.py, text(c), c.rest)); }},
    {"isalpha", "", all_are<std::isalpha>},
    {"isdigit", "", all_are<std::isdigit>},
    {"join", "iterable", [](Call& c) { return join(c, text(c), items_of(c.py, c["iterable"])); }},
    {"lower", "", change_case<std::tolower>},
    {"lstrip", "chars?", strip<true, false>},
    {"removeprefix", "affix",
     [](Call& c) {
       return c.py.string(text(c).substr(text(c).starts_with(c.text("affix")) ? c.text("affix").size() : 0));
     }},
    {"replace", "sep new count?", [](Call& c) { return join(c, c.text("new"), around_matches(c, "count")); }},
    {"rstrip", "chars?", strip<false, true>},
    {"split", "sep? maxsplit?", [](Call& c) { return c.py.list(split(c, "maxsplit")); }},
    {"startswith", "affix", has_affix<true>},
    {"strip", "chars?", strip<true, true>},
    {"upper", "", change_case<std::toupper>},
};

uint64_t magnitude(Call& c) {
  const int64_t number = c.py.to_int(c.callee.self, "a number");
  return number < 0 ? -static_cast<uint64_t>(number) : number;
}

constexpr Builtin kIntMethods[] = {
    {"bit_count", "", [](Call& c) -> Value { return std::popcount(magnitude(c)); }},
    {"bit_length", "", [](Call& c) -> Value { return static_cast<int>(std::bit_width(magnitude(c))); }},
};

int64_t index_of(Call& c) {
  const auto& items = list(c).items;
  const auto found = std::ranges::find_if(items, [&](Value item) { return equal(c.py, item, c["value"]); });
  if (found == items.end()) c.py.fail(fmt::format("{} is not in the {}", repr(c.py, c["value"]), list(c).type_name()));
  return found - items.begin();
}

Value take(Call& c, size_t position) {
  auto& items = list(c).items;
  c.py.spend((items.size() - position) / 16);
  const Value taken = items[position];
  items.erase(items.begin() + static_cast<ptrdiff_t>(position));
  return taken;
}

void insert(Call& c) {
  auto& items = list(c).items;
  const int64_t position = Slice(c.integer("index"), {}, {}).positions(c.py, std::ssize(items)).start;
  c.py.spend((items.size() - position) / 16);
  list(c).append(c.py, c["value"]);
  std::rotate(items.begin() + position, items.end() - 1, items.end());
}

/// For a method that returns None.
template <void (*kRun)(Call&)>
Value procedure(Call& c) {
  kRun(c);
  return {};
}

void append(Call& c) { list(c).append(c.py, c["value"]); }
void clear(Call& c) { list(c).items.clear(); }
void extend(Call& c) { c.py.update(Operator::Add, c.callee.self, c["iterable"]); }
void remove(Call& c) { take(c, index_of(c)); }
void sort(Call& c) { list(c).items = sorted_by(c, items_of(c.py, c.callee.self)); }

void reverse(Call& c) {
  c.py.spend(list(c).items.size());
  std::ranges::reverse(list(c).items);
}

constexpr Builtin kSequenceMethods[] = {
    {"count", "value",
     [](Call& c) -> Value {
       return std::ranges::count_if(list(c).items, [&](Value item) { return equal(c.py, item, c["value"]); });
     }},
    {"index", "value", [](Call& c) -> Value { return index_of(c); }},
};

constexpr Builtin kListMethods[] = {
    {"append", "value", procedure<append>},
    {"clear", "", procedure<clear>},
    {"copy", "", [](Call& c) { return c.py.list(list(c).items); }},
    {"extend", "iterable", procedure<extend>},
    {"insert", "index value", procedure<insert>},
    {"pop", "index?", [](Call& c) { return take(c, position_in(c.py, c.integer("index", -1), list(c).items.size())); }},
    {"remove", "value", procedure<remove>},
    {"reverse", "", procedure<reverse>},
    {"sort", "* key? reverse?", procedure<sort>},
};

template <bool kWithKeys>
Value view(Call& c) {
  std::vector<Value> items;
  for (const auto& [key, value] : table(c).entries()) items.push_back(kWithKeys ? c.py.tuple({key, value}) : value);
  return c.py.list(std::move(items));
}

Value copy(Call& c) {
  auto* result = c.py.make<Table>(table(c).is_set());
  result->update(c.py, c.callee.self);
  return result;
}

Value pop(Call& c) {
  const auto value = table(c).find(c.py, c["key"]);
  if (value || (!c.has("default") && c.callee.name != "discard")) table(c).erase(c.py, c["key"]);
  return value.value_or(c["default"]);
}

Value set_default(Call& c) {
  const Value value = table(c).find(c.py, c["key"]).value_or(c["default"]);
  table(c).set_item(c.py, c["key"], value);
  return value;
}

void update(Call& c) {
  for (const Value source : c.rest.positional) table(c).update(c.py, source);
  for (const auto& [name, value] : c.rest.keywords) table(c).set_item(c.py, c.py.string(std::string(name)), value);
}

constexpr Builtin kDictMethods[] = {
    {"copy", "", copy},
    {"get", "key default?", [](Call& c) { return table(c).find(c.py, c["key"]).value_or(c["default"]); }},
    {"items", "", view<true>},
    {"keys", "", [](Call& c) { return c.py.list(items_of(c.py, c.callee.self)); }},
    {"pop", "key default?", pop},
    {"setdefault", "key default?", set_default},
    {"update", "*sources **", procedure<update>},
    {"values", "", view<false>},
};

constexpr Builtin kSetMethods[] = {
    {"add", "key", set_default},
    {"copy", "", copy},
    {"discard", "key", pop},
    {"remove", "key", pop},
    {"update", "*sources", procedure<update>},
};

}  // namespace

const Builtin* find_method(Value object, std::string_view name) {
  if (object.text()) return find_builtin(kStringMethods, name);
  if (object.integer()) return find_builtin(kIntMethods, name);
  if (const auto* sequence = object.as<Sequence>()) {
    const Builtin* method = find_builtin(kSequenceMethods, name);
    return method || sequence->is_tuple ? method : find_builtin(kListMethods, name);
  }
  const auto* entries = object.as<Table>();
  return !entries ? nullptr : entries->is_set() ? find_builtin(kSetMethods, name) : find_builtin(kDictMethods, name);
}

}  // namespace tw::python
