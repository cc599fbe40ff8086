#pragma once

#include <memory>
#include <string>

namespace tw::launch {

/// A library opened at run time.
class SharedLibrary {
 public:
  enum class Lifetime {
    Object,   ///< Unloaded with the last copy of this object.
    Process,  ///< Never unloaded, for libraries that start threads or register exit handlers.
  };

  /// `name` is a path, or a file name for the loader to search for. Throws Failure.
  SharedLibrary(const std::string& name, Lifetime lifetime);

  /// Throws Failure if the library has no such symbol.
  template <typename Pointer>
  Pointer function(const std::string& symbol) const {
    return reinterpret_cast<Pointer>(address(symbol));
  }

 private:
  void* address(const std::string& symbol) const;

  std::shared_ptr<void> handle_;
};

}  // namespace tw::launch

#define TW_STRINGIFY(text) #text

/// Declares a member that points to the function of that name in the member `library`. The name is macro-expanded
/// first: cuda.h renames cuMemAlloc to cuMemAlloc_v2, and the symbol with the plain name has an older signature.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define TW_IMPORT(name) decltype(&::name) name = library.function<decltype(&::name)>(TW_STRINGIFY(name))
