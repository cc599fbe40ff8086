#include "results/unshared_vfs.h"

#include <sqlite3.h>

namespace tw::results {
namespace {

class UnsharedVfs : public sqlite3_vfs {
 public:
  UnsharedVfs() : usual_(sqlite3_vfs_find("unix")) {
    static_cast<sqlite3_vfs&>(*this) = *usual_;
    zName = "tilewright-unshared";
    xOpen = &open;
    sqlite3_vfs_register(this, 0);
  }

 private:
  static int open(sqlite3_vfs* vfs, const char* name, sqlite3_file* file, int flags, int* granted) {
    sqlite3_vfs* usual = static_cast<UnsharedVfs*>(vfs)->usual_;
    const int code = usual->xOpen(usual, name, file, flags, granted);
    if (code == SQLITE_OK && (flags & SQLITE_OPEN_MAIN_DB) != 0) {
      // This VFS gives every main file the same methods. Those of shared memory came with version 2.
      static const sqlite3_io_methods kMethods = [](sqlite3_io_methods methods) {
        methods.iVersion = 1;
        return methods;
      }(*file->pMethods);
      file->pMethods = &kMethods;
    }
    return code;
  }

  sqlite3_vfs* usual_;
};

}  // namespace

const char* unshared_vfs() {
  static UnsharedVfs registered;  // SQLite links it into its list.
  return registered.zName;
}

}  // namespace tw::results
