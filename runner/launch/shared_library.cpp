#include "runner/launch/shared_library.h"

#include <dlfcn.h>

#include "runner/launch/recipe.h"

namespace tw::launch {

SharedLibrary::SharedLibrary(const std::string& name, Lifetime lifetime) {
  void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL | (lifetime == Lifetime::Process ? RTLD_NODELETE : 0));
  if (handle == nullptr) throw Failure(dlerror());
  handle_.reset(handle, dlclose);
}

void* SharedLibrary::address(const std::string& symbol) const {
  void* found = dlsym(handle_.get(), symbol.c_str());
  if (found != nullptr) return found;
  const char* cause = dlerror();
  throw Failure(cause != nullptr ? cause : "undefined symbol: " + symbol);
}

}  // namespace tw::launch
