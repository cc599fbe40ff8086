#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "compiler/python/syntax.h"

namespace tw::python {

/// A parsed file, with what lazy evaluation must know of its top-level statements. It never changes.
struct ModuleCode {
  /// A statement that has to run before a name is read.
  struct Writer {
    enum class Effect : uint8_t {
      Reads,     ///< Reads a list or dict that a later statement changes.
      Mutates,   ///< Changes the list or dict in place.
      MayBind,   ///< May bind the name, or keep what it was.
      Replaces,  ///< Binds the name for certain.
    };

    size_t statement;
    Effect effect;
  };

  explicit ModuleCode(std::unique_ptr<const SyntaxTree> parsed);

  const std::vector<const Node*>& statements() const { return tree->root->children; }

  std::unique_ptr<const SyntaxTree> tree;
  std::unordered_map<std::string_view, std::vector<Writer>> writers;  ///< In order.
  std::vector<const Node*> star_imports;
};

/// The name that an Alias of an import statement binds.
std::string_view bound_name(const Node& alias);

/// The modules beside a file, each parsed once. It may be used from many threads.
class ModuleFiles {
 public:
  struct Found {
    const ModuleCode* code = nullptr;  ///< Null for a folder with no `__init__.py`.
    bool is_package = false;
  };

  /// What `path`, which has no suffix, names: a package, a `.py` file, a plain folder or nothing.
  std::optional<Found> find(const std::string& path);

  /// Every path that `find` has been given; nothing if it could not read or parse one.
  std::optional<std::vector<std::string>> paths_asked();

 private:
  std::mutex mutex_;
  bool failed_ = false;
  std::map<std::string, std::optional<Found>> found_;
  std::deque<ModuleCode> modules_;
};

}  // namespace tw::python
